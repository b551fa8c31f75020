//! `keyboard`: the console's layout.

use anyhow::Result;

use super::commands::run_tool;
use super::{Inputs, Keys, Module, Step, line};
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::{Family, Target, units};

const WORK: Work = Work::new("keyboard", Frequency::UserData);
const DEBIAN_FILE: &str = "/etc/default/keyboard";
const DEBIAN_UNIT: &str = "console-setup.service";

/// The layout, model, variant and options. None has a character that a shell would read.
pub struct Keyboard(Option<[String; 4]>);

impl Module for Keyboard {
    const STEPS: &'static [Step] = &[
        Step::new("keyboard", Phase::Settings, 2, on_debian).modules(&["keyboard"]),
        // localed needs D-Bus, which may not be up before.
        Step::new("localectl", Phase::Packages, 2, elsewhere).modules(&["keyboard"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        Self(keys.section("keyboard", |keys| {
            let is_name =
                |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || ",:_-+()".contains(c));
            let [layout, model, variant, options] = ["layout", "model", "variant", "options"].map(|key| {
                keys.optional(key, "XKB names, with commas between", |node| line(node).filter(is_name))
            });
            let model = model.unwrap_or("pc105".into());
            Some([
                keys.required("layout", layout)?,
                model,
                variant.unwrap_or_default(),
                options.unwrap_or_default(),
            ])
        }))
    }
}

fn on_debian(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let given = inputs.config().keyboard.0.as_ref().filter(|_| inputs.distribution.family == Family::Debian);
    let Some([layout, model, variant, options]) = given else { return Ok(()) };
    plan.when_due(WORK.replacing(Target::file(DEBIAN_FILE)), |plan| {
        plan.summary.clone_from(layout);
        let text = format!(
            "XKBMODEL=\"{model}\"\nXKBLAYOUT=\"{layout}\"\nXKBVARIANT=\"{variant}\"\nXKBOPTIONS=\"{options}\"\n\
             BACKSPACE=\"guess\"\n"
        );
        Ok(vec![Action::write_unshown(DEBIAN_FILE, text, 0o644)])
    });
    if units::is_installed(&inputs.context.root, DEBIAN_UNIT) {
        inputs.activate(plan, &WORK, |_| {
            vec![Action::attempt(&["systemctl", "--no-block", "restart", DEBIAN_UNIT])]
        });
    }
    Ok(())
}

fn elsewhere(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    if let Some(names) =
        inputs.config().keyboard.0.as_ref().filter(|_| inputs.distribution.family != Family::Debian)
    {
        run_tool(
            inputs,
            plan,
            "localectl",
            format!("exec localectl -- set-x11-keymap '{}'\n", names.join("' '")),
        );
    }
    Ok(())
}
