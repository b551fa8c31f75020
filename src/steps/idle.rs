//! Values of unsupported keys that ask for nothing, so that to ignore them loses nothing.

use super::reader::is_blank;
use crate::base::Node;
use crate::base::yaml::same_key;
use Idle::{Any, Empty, Is, OneOf, SwitchedOff};

pub enum Idle {
    /// It only describes, or tunes something that does not happen.
    Any,
    /// Empty text, an empty list or an empty mapping.
    Empty,
    Is(bool),
    /// One of these words, or a list of them.
    OneOf(&'static [&'static str]),
    /// A mapping in which this member is false.
    SwitchedOff(&'static str),
}

/// A mapping is also idle if it has members, and all of them are.
pub const TOP_LEVEL: &[(&str, Idle)] = &[
    ("apk_repos.preserve_repositories", Is(true)),
    ("disable_ec2_metadata", Is(false)),
    ("drivers", Empty),
    ("drivers.nvidia", SwitchedOff("license-accepted")),
    ("grub_dpkg", Empty),
    ("grub_dpkg", SwitchedOff("enabled")),
    ("migrate", Any),
    ("reporting", Empty),
    ("ssh_publish_hostkeys", Empty),
    ("ssh_publish_hostkeys", SwitchedOff("enabled")),
    ("ssh_publish_hostkeys.blacklist", Any),
    ("ubuntu_advantage.features.disable_auto_attach", Is(true)),
    ("ubuntu_pro.features.disable_auto_attach", Is(true)),
    ("updates", Empty),
    ("updates.network.when", OneOf(&["boot-new-instance"])),
    ("version", OneOf(&["v1"])),
];

pub fn asks_nothing(table: &[(&str, Idle)], path: &str, node: &Node) -> bool {
    let members = node.entries().filter(|members| !members.is_empty());
    node.is_null()
        || table.iter().any(|(known, idle)| same_key(path, known) && idle.holds(node))
        || members.is_some_and(|members| {
            members.iter().all(|member| asks_nothing(table, &format!("{path}.{}", member.key), &member.value))
        })
}

impl Idle {
    fn holds(&self, node: &Node) -> bool {
        match self {
            Any => true,
            Empty => {
                is_blank(node)
                    || node.list().is_some_and(<[_]>::is_empty)
                    || node.entries().is_some_and(<[_]>::is_empty)
            }
            Is(value) => node.boolean() == Some(*value),
            OneOf(words) => node.items().all(|item| item.text().is_some_and(|text| words.contains(&text))),
            SwitchedOff(switch) => node.get(switch).and_then(Node::boolean) == Some(false),
        }
    }
}
