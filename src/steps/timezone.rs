//! `timezone`, or else the platform's.

use anyhow::{Result, ensure};

use super::{Inputs, Keys, Module, Step};
use crate::plan::{Action, Phase, Plan};

pub struct Timezone(Option<String>);

impl Module for Timezone {
    const STEPS: &'static [Step] = &[Step { name: "timezone", phase: Phase::Settings, plan }];

    fn read(keys: &mut Keys<'_>) -> Self {
        Self(keys.value("timezone", "a name such as `Europe/Oslo`", |node| {
            node.text().map(str::trim).filter(|zone| is_name(zone)).map(str::to_owned)
        }))
    }
}

fn is_name(zone: &str) -> bool {
    !zone.is_empty() && zone.chars().all(|c| c.is_ascii_alphanumeric() || "/_+-".contains(c))
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let (zone, work, origin) = match (&inputs.config().timezone.0, &inputs.instance.timezone) {
        (Some(zone), _) if inputs.is_due("timezone") => {
            (zone, "timezone".to_owned(), "`timezone`".to_owned())
        }
        (None, Some(zone)) => (zone, format!("timezone:{zone}"), crate::base::text::quote(zone)),
        _ => return Ok(()),
    };
    if inputs.is_done(&work) {
        return Ok(());
    }
    let root = &inputs.context.root;
    let file = format!("/usr/share/zoneinfo/{zone}");
    let is_zone =
        is_name(zone) && root.metadata(&file).is_ok_and(|found| found.is_some_and(|found| !found.is_dir));
    ensure!(is_zone, "{origin} is not a time zone under /usr/share/zoneinfo");
    plan.summary.clone_from(zone);
    let link = Action::Link { place: "/etc/localtime".into(), target: format!("..{file}") };
    let name =
        root.exists("/etc/timezone").then(|| Action::write("/etc/timezone", format!("{zone}\n"), 0o644));
    plan.once(work, [link].into_iter().chain(name));
    Ok(())
}
