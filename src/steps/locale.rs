//! `locale` and `locale_configfile`.

use anyhow::Result;

use super::commands::run_tool;
use super::packages::{has_program, install_unless_found};
use super::{Inputs, Keys, Module, Step, line};
use crate::base::join_lines;
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::{Family, Target};

const WORK: Work = Work::new("locale", Frequency::UserData);
const SELECTION: &str = "/etc/locale.gen";

pub struct Locale {
    name: Option<String>,
    file: Option<String>,
}

impl Module for Locale {
    // Compiling a locale takes seconds, for which sshd does not wait.
    const STEPS: &'static [Step] = &[
        Step::new("locale", Phase::Settings, 2, choose).modules(&["locale"]).keys(&["locale_configfile"]),
        Step::new("locale-install", Phase::Packages, 2, install).modules(&["locale"]),
        Step::new("locale-gen", Phase::Packages, 2, generate).modules(&["locale"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        let is_name = |name: &String| {
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.@-".contains(c))
        };
        // Either boolean leaves the image's.
        let name = keys.optional("locale", "a name such as `en_GB.UTF-8`", |node| match node.boolean() {
            Some(_) => Some(None),
            None => line(node).filter(is_name).map(Some),
        });
        Self { name: name.flatten(), file: keys.path("locale_configfile") }
    }
}

fn choose(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Locale { name: Some(name), file } = &inputs.config().locale else { return Ok(()) };
    let usual =
        if inputs.distribution.family == Family::Debian { "/etc/default/locale" } else { "/etc/locale.conf" };
    let file = file.as_deref().unwrap_or(usual);
    plan.when_due(WORK.replacing(Target::file(file)), |plan| {
        plan.summary.clone_from(name);
        let others =
            |old: &str| join_lines(old.lines().filter(|line| !line.trim_start().starts_with("LANG=")));
        Ok(vec![Action::edit(&inputs.context.root, file, |old| format!("{}LANG={name}\n", others(old)))?])
    });
    Ok(())
}

/// The locale, if this is a system that compiles its own and has yet to compile this one.
fn uncompiled<'a>(inputs: &'a Inputs<'_>) -> Option<&'a str> {
    let (root, name) = (&inputs.context.root, inputs.config().locale.name.as_deref()?);
    let is_built_in = matches!(name.split('.').next(), Some("C" | "POSIX"));
    let compiles = inputs.distribution.family == Family::Debian || root.exists(SELECTION);
    let is_shipped = || root.list("/usr/lib/locale").iter().any(|shipped| is_same(shipped, name));
    (!is_built_in && compiles && inputs.engine.is_due(&WORK.of("selected")) && !is_shipped()).then_some(name)
}

/// `en_GB.utf8` is `en_GB.UTF-8`.
fn is_same(one: &str, other: &str) -> bool {
    one.replace('-', "").eq_ignore_ascii_case(&other.replace('-', ""))
}

fn install(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    if uncompiled(inputs).is_some() && has_program(inputs, "apt-get") {
        install_unless_found(inputs, plan, "locale", "locales", "locale-gen");
    }
    Ok(())
}

fn generate(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    if let Some(name) = uncompiled(inputs).filter(|_| root.exists(SELECTION)) {
        plan.try_task(Action::edit(root, SELECTION, |old| select(old, name)).map(|edit| vec![edit]));
        run_tool(inputs, plan, "locale-gen", "exec locale-gen --keep-existing\n".into());
        if root.is_live() {
            plan.once(WORK.of("selected"), []);
        }
    }
    Ok(())
}

/// The file lists every locale with its character set, most of them as comments.
fn select(selection: &str, name: &str) -> String {
    let entry = |line: &str| match line.trim_start_matches('#').split_whitespace().collect::<Vec<_>>()[..] {
        [locale, charset] if is_same(locale, name) => Some(format!("{locale} {charset}")),
        _ => None,
    };
    let text = join_lines(selection.lines().map(|line| entry(line).unwrap_or_else(|| line.to_owned())));
    if selection.lines().any(|line| entry(line).is_some()) {
        return text;
    }
    let charset = name.split_once('.').and_then(|(_, rest)| rest.split('@').next()).unwrap_or("ISO-8859-1");
    format!("{text}{name} {}\n", if is_same(charset, "UTF-8") { "UTF-8" } else { charset })
}
