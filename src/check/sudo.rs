//! Shows each sudo rule to the `visudo` of the machine that checks, which stands in for the guest's.

use crate::base::{Node, Problem, Report};
use crate::system::visudo;
use crate::userdata::Part;
use crate::userdata::template::PLACEHOLDER;

pub fn check(part: &Part, unchecked: &mut Vec<String>) -> Vec<Problem> {
    let top = &part.node;
    let by_name = top.get("users").and_then(Node::entries).unwrap_or_default();
    let accounts = ["users", "user", "system_info.default_user"].into_iter().flat_map(|it| top.items_at(it));
    let accounts = accounts.chain(by_name.iter().map(|entry| &entry.value));
    let mut report = Report::new(&part.file);
    for item in accounts.flat_map(|account| account.items_at("sudo")) {
        let lines = (1..).zip(item.text().unwrap_or_default().lines().map(str::trim));
        // The reader of the key reports what does not even look like a rule.
        let rules = lines.filter(|(_, line)| visudo::looks_like_a_rule(line) && !line.contains(PLACEHOLDER));
        for (number, rule) in rules {
            match visudo::accepts(rule) {
                Some(true) => {}
                Some(false) => {
                    _ = report.error(item.position, format!("sudo cannot parse line {number} of this value"))
                }
                None => {
                    unchecked.push(format!("the sudo rules in {}, as there is no `visudo`", part.file));
                    return Vec::new();
                }
            }
        }
    }
    report.into_problems()
}
