//! `byobu_by_default`.

use anyhow::Result;

use super::accounts::default_user;
use super::commands::{each_on_its_own, run_tool};
use super::packages::{has_program, install_unless_found};
use super::{Inputs, Keys, Module, Step, line};
use crate::plan::{Phase, Plan};
use crate::system::command::quote_word;

#[derive(Default)]
pub struct Byobu {
    enables: bool,
    for_default_user: bool,
    for_everyone: bool,
}

impl Module for Byobu {
    const STEPS: &'static [Step] =
        &[Step::new("byobu", Phase::Packages, 2, plan).modules(&["byobu"]).keys(&["byobu_by_default"])];

    fn read(keys: &mut Keys<'_>) -> Self {
        let choice = keys.optional(
            "byobu_by_default",
            "`enable` or `disable`, alone or with `-user` or `-system`",
            |node| {
                let (enables, for_default_user, for_everyone) = match line(node)?.as_str() {
                    "user" | "enable-user" => (true, true, true),
                    "system" | "enable-system" | "enable" => (true, false, true),
                    "disable-user" => (false, true, false),
                    "disable-system" => (false, false, true),
                    "disable" => (false, true, true),
                    _ => return None,
                };
                Some(Self { enables, for_default_user, for_everyone })
            },
        );
        choice.unwrap_or_default()
    }
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Byobu { enables, for_default_user, for_everyone } = inputs.config().byobu;
    if !(enables || ((for_default_user || for_everyone) && has_program(inputs, "byobu"))) {
        return Ok(());
    }
    install_unless_found(inputs, plan, "byobu", "byobu", "byobu");
    let verb = if enables { "install" } else { "uninstall" };
    let user = default_user(inputs).filter(|_| for_default_user);
    let lines = [
        user.map(|user| format!("runuser -l {} -c byobu-launcher-{verb}", quote_word(user.as_str()))),
        for_everyone.then(|| {
            format!("echo byobu byobu/launch-by-default boolean {enables} | debconf-set-selections && dpkg-reconfigure -f noninteractive byobu")
        }),
    ];
    run_tool(inputs, plan, "byobu", each_on_its_own(&Vec::from_iter(lines.into_iter().flatten())));
    Ok(())
}
