//! The time zone, once for each instance and name.

use anyhow::{Result, ensure};

use super::{Action, Inputs, Plan, Step};
use crate::text::quote;

pub const STEP: Step = Step { name: "timezone", plan };

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Some(zone) = &inputs.instance.timezone else { return Ok(()) };
    let root = &inputs.context.root;
    let work = format!("timezone:{zone}");
    if inputs.is_done(&work) {
        return Ok(());
    }
    let file = format!("/usr/share/zoneinfo/{zone}");
    let is_name = zone.chars().all(|c| c.is_ascii_alphanumeric() || "/_+-".contains(c));
    let is_zone = is_name && root.metadata(&file).is_ok_and(|found| found.is_some_and(|found| !found.is_dir));
    ensure!(is_zone, "{} is not a time zone under /usr/share/zoneinfo", quote(zone));
    plan.summary.clone_from(zone);
    let link = Action::Link { place: "/etc/localtime".into(), target: format!("..{file}") };
    let name =
        root.exists("/etc/timezone").then(|| Action::write("/etc/timezone", format!("{zone}\n"), 0o644));
    plan.once(work, [link].into_iter().chain(name));
    Ok(())
}
