//! Merges cloud-config: layers by priority, and the parts of one layer as `merge_how` says.

use std::collections::HashMap;

use crate::base::problem::closest;
use crate::base::yaml::{Entry, Value};
use crate::base::{Node, Position, Report};

/// Where a merged mapping has each key, kept from part to part so that a part costs only its own size.
#[derive(Default)]
pub struct Index {
    places: HashMap<String, usize>,
    /// How many entries `places` covers.
    covered: usize,
    /// For the mappings and lists within, by their place.
    inner: HashMap<usize, Index>,
}

/// Puts a higher layer over a lower one. Mappings merge; anything else is replaced.
pub fn overlay(lower: &mut Node, index: &mut Index, higher: Node) {
    fn over(lower: &mut Node, index: &mut Index, higher: Node, level: Level) {
        match (&mut lower.value, higher.value) {
            (Value::Map(old), Value::Map(new)) => {
                merge_entries(old, index, new, level, &|old, index, new| {
                    over(old, index, new, Level::Nested)
                });
            }
            (_, value) => replace(lower, index, Node { value, ..higher }),
        }
    }
    if !higher.is_null() {
        over(lower, index, higher, Level::Top);
    }
}

fn replace(old: &mut Node, index: &mut Index, new: Node) {
    (*old, *index) = (new, Index::default());
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    /// Keys are the schema's: their spelling is free, and a null that replaces nothing is absent.
    Top,
    /// Keys may be data.
    Nested,
}

fn merge_entries(
    old: &mut Vec<Entry>,
    index: &mut Index,
    new: Vec<Entry>,
    level: Level,
    both: &dyn Fn(&mut Node, &mut Index, Node),
) {
    let fold = |key: &str| match level {
        Level::Top => key.to_ascii_lowercase().replace('-', "_"),
        Level::Nested => key.to_owned(),
    };
    index.places.extend(old.iter().enumerate().skip(index.covered).map(|(at, old)| (fold(&old.key), at)));
    index.covered = old.len();
    for entry in new {
        match index.places.get(&fold(&entry.key)) {
            Some(&at) if old[at].value.is_null() && level == Level::Top => old[at] = entry,
            Some(&at) => both(&mut old[at].value, index.inner.entry(at).or_default(), entry.value),
            None => old.push(entry),
        }
    }
}

/// Each merger with its own settings, and those for what it holds.
const MERGERS: [(&str, [&[&str]; 2]); 3] = [
    ("dict", [&["replace", "no_replace", "allow_delete"], RECURSION]),
    ("list", [&["append", "prepend", "replace", "no_replace"], RECURSION]),
    ("str", [&["append", "replace", "no_replace"], &[]]),
];
const RECURSION: &[&str] = &["recurse_dict", "recurse_list", "recurse_array", "recurse_str"];

/// The mergers that a part names. Where it names one twice, the first counts.
#[derive(Default)]
pub struct Rule(Vec<(&'static str, Settings)>);

struct Settings(Vec<&'static str>);

impl Settings {
    fn has(&self, setting: &str) -> bool {
        self.0.contains(&setting)
    }

    fn descends_into(&self, node: &Node) -> bool {
        match node.value {
            Value::Map(_) => self.has("recurse_dict"),
            Value::List(_) => self.has("recurse_list") || self.has("recurse_array"),
            Value::Scalar(..) => self.has("recurse_str"),
            Value::Null => false,
        }
    }
}

impl Rule {
    /// For a part that names none: each top-level key replaces the earlier one.
    pub fn usual() -> Self {
        Self(vec![("dict", Settings(vec!["replace"]))])
    }

    /// Reads `list(append)+dict()`, or the same as a list. `None` if no merger is named.
    pub fn read<'n>(given: impl IntoIterator<Item = &'n Node>, report: &mut Report) -> Option<Self> {
        let (mut rule, mut at) = (Self::default(), None);
        for item in given.into_iter().flat_map(Node::items) {
            at.get_or_insert(item.position);
            let word = |node: &'n Node| node.text().unwrap_or(node.kind());
            match &item.value {
                Value::Scalar(text, _) => {
                    for merger in text.split('+').filter(|merger| !merger.trim().is_empty()) {
                        rule.add(merger.split(['(', ',', ')']), item.position, report);
                    }
                }
                Value::List(words) => rule.add(words.iter().map(word), item.position, report),
                _ => {
                    let Some(mut fields) = crate::base::Fields::of(item) else { continue };
                    let name = fields.take("name").map_or("", word);
                    let settings = fields.take("settings").into_iter().flat_map(Node::items).map(word);
                    rule.add(std::iter::once(name).chain(settings), item.position, report);
                    fields.finish_discreetly("merge_how", report);
                }
            }
        }
        if !rule.0.is_empty() && rule.settings("dict").is_none() {
            report
                .warn(at, "`merge_how` names no `dict` merger, for which cloud-init drops the whole part")
                .hint("add `dict(no_replace,recurse_list)`, which was assumed");
            rule.0.push(("dict", Settings(vec!["recurse_list"])));
        }
        Some(rule).filter(|rule| !rule.0.is_empty())
    }

    /// Takes a merger's name and then its settings.
    fn add<'w>(&mut self, words: impl Iterator<Item = &'w str>, at: Position, report: &mut Report) {
        let mut words = words.map(|word| word.trim().to_ascii_lowercase().replace('-', "_"));
        let name = words.next().unwrap_or_default();
        let Some(&(name, known)) = MERGERS.iter().find(|(known, _)| *known == name) else {
            report.warn(at, "`merge_how` names an unknown merger").hint("use `dict`, `list` or `str`");
            return;
        };
        let known = known.concat();
        let mut settings = Vec::new();
        for word in words.filter(|word| !word.is_empty()) {
            match known.iter().find(|known| **known == word) {
                Some(setting) => settings.push(*setting),
                None => report.warn(at, format!("`merge_how` gives `{name}` an unknown setting")).hint(
                    match closest(&word, known.iter().copied()) {
                        Some(meant) => format!("did you mean `{meant}`?"),
                        None => format!("use one of {}", known.join(", ")),
                    },
                ),
            }
        }
        if self.settings(name).is_none() {
            self.0.push((name, Settings(settings)));
        }
    }

    fn settings(&self, merger: &str) -> Option<&Settings> {
        self.0.iter().find(|(name, _)| *name == merger).map(|(_, settings)| settings)
    }

    /// Merges a part into what the earlier parts gave.
    pub fn merge(&self, earlier: &mut Node, index: &mut Index, part: Node) {
        if earlier.is_null() {
            *earlier = part;
        } else {
            self.merge_at(earlier, index, part, Level::Top);
        }
    }

    /// The earlier value's type chooses the merger. Without one, that value stays.
    fn merge_at(&self, earlier: &mut Node, index: &mut Index, new: Node, level: Level) {
        let merger = match earlier.value {
            Value::Map(_) => "dict",
            Value::List(_) => "list",
            Value::Scalar(..) => "str",
            Value::Null => return,
        };
        let Some(settings) = self.settings(merger) else { return };
        match (&mut earlier.value, new.value) {
            (Value::Map(old), Value::Map(new)) => self.merge_maps(old, index, new, settings, level),
            (Value::Map(_), _) => {}
            (Value::List(old), Value::List(new)) => self.merge_lists(old, index, new, settings),
            (Value::List(_), _) if ["append", "prepend", "no_replace"].iter().any(|it| settings.has(it)) => {}
            (Value::Scalar(old, _), Value::Scalar(new, _)) if settings.has("append") => *old += &new,
            (_, value) => replace(earlier, index, Node { value, ..new }),
        }
    }

    fn merge_maps(
        &self,
        old: &mut Vec<Entry>,
        index: &mut Index,
        mut new: Vec<Entry>,
        settings: &Settings,
        level: Level,
    ) {
        if settings.has("allow_delete") {
            let nulls = new.extract_if(.., |entry| entry.value.is_null());
            let deleted: std::collections::HashSet<String> = nulls.map(|entry| entry.key).collect();
            if !deleted.is_empty() {
                old.retain(|entry| !deleted.contains(&entry.key));
                *index = Index::default();
            }
        }
        merge_entries(old, index, new, level, &|old, index, new| {
            if settings.has("replace") {
                replace(old, index, new);
            } else if new.entries().is_some() || settings.descends_into(&new) {
                self.merge_at(old, index, new, Level::Nested);
            }
        });
    }

    fn merge_lists(&self, old: &mut Vec<Node>, index: &mut Index, new: Vec<Node>, settings: &Settings) {
        if settings.has("append") {
            old.extend(new);
        } else if settings.has("prepend") {
            old.splice(..0, new);
            *index = Index::default();
        } else if settings.has("replace") || !settings.has("no_replace") {
            for (at, (old, new)) in old.iter_mut().zip(new).enumerate() {
                let index = index.inner.entry(at).or_default();
                if settings.descends_into(&new) {
                    self.merge_at(old, index, new, Level::Nested);
                } else {
                    replace(old, index, new);
                }
            }
        }
    }
}
