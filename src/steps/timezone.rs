//! `timezone`, or else the platform's.

use anyhow::{Result, ensure};

use super::reader::{is_boolean, is_number};
use super::{Inputs, Keys, Module, Step};
use crate::base::{Node, quote};
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::Target;

const FROM_USER_DATA: Work = Work::new("timezone", Frequency::UserData);
const FROM_PLATFORM: Work = Work::new("timezone", Frequency::Instance);

pub struct Timezone(Option<String>);

impl Module for Timezone {
    const STEPS: &'static [Step] = &[Step::new("timezone", Phase::Settings, 1, plan).modules(&["timezone"])];

    fn read(keys: &mut Keys<'_>) -> Self {
        Self(keys.optional("timezone", "a name such as `Europe/Oslo`", name))
    }
}

pub fn name(node: &Node) -> Option<String> {
    let text = node.text().filter(|_| !is_boolean(node) && !is_number(node));
    text.map(str::trim).filter(|zone| is_name(zone)).map(str::to_owned)
}

fn is_name(zone: &str) -> bool {
    !zone.is_empty() && zone.chars().all(|c| c.is_ascii_alphanumeric() || "/_+-".contains(c))
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let (zone, work, origin) = match (&inputs.config().timezone.0, &inputs.instance.timezone) {
        (Some(zone), _) => (zone, FROM_USER_DATA, "`timezone`".to_owned()),
        (None, Some(zone)) => (zone, FROM_PLATFORM.of(zone), quote(zone)),
        (None, None) => return Ok(()),
    };
    plan.when_due(work.replacing(Target::TimeZone), |plan| {
        let (root, file) = (&inputs.context.root, format!("/usr/share/zoneinfo/{zone}"));
        let is_file = root.metadata(&file).ok().flatten().is_some_and(|found| !found.is_dir);
        ensure!(is_name(zone) && is_file, "{origin} is not a time zone under /usr/share/zoneinfo");
        plan.summary.clone_from(zone);
        let mut actions = vec![Action::Link { place: "/etc/localtime".into(), target: format!("..{file}") }];
        if root.exists("/etc/timezone") {
            actions.push(Action::write("/etc/timezone", format!("{zone}\n"), 0o644));
        }
        Ok(actions)
    });
    Ok(())
}
