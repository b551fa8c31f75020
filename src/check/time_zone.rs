//! Looks `timezone` up in the zone database of the machine that checks, which stands in for the guest's.

use crate::base::problem::closest;
use crate::base::{Problem, Report};
use crate::steps::timezone;
use crate::userdata::Part;

/// It lists the older names too, which some systems have no files for.
const DATABASE: &str = "/usr/share/zoneinfo/tzdata.zi";

pub fn check(part: &Part, unchecked: &mut Vec<String>) -> Option<Problem> {
    let node = part.node.get("timezone")?;
    let zone = timezone::name(node)?;
    let Ok(database) = std::fs::read_to_string(DATABASE) else {
        unchecked.push(format!("the time zone, as there is no {DATABASE}"));
        return None;
    };
    let names = database.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        ["Z", name, ..] | ["L", _, name] => Some(name),
        _ => None,
    });
    let wanted = zone.strip_prefix("posix/").or(zone.strip_prefix("right/")).unwrap_or(&zone);
    if names.clone().any(|name| name == wanted) {
        return None;
    }
    let mut report = Report::new(&part.file);
    let problem = report.error(node.position, "`timezone` is not a known time zone");
    let city = |name: &&str| name.rsplit('/').next().is_some_and(|city| city.eq_ignore_ascii_case(wanted));
    if let Some(meant) = names.clone().find(city).or_else(|| closest(wanted, names)) {
        problem.hint(format!("did you mean `{meant}`?"));
    }
    report.into_problems().pop()
}
