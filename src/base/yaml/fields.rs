//! Reads a mapping key by key, and names the keys that nobody asked for.

use super::{Entry, Node, find, same_key};
use crate::base::problem::closest;
use crate::base::{Report, quote};

/// How the warning about a key that nobody asked for ends.
pub const UNSUPPORTED: &str = "is not supported and was ignored";

pub struct Fields<'a> {
    entries: &'a [Entry],
    taken: Vec<bool>,
    asked: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    /// `None` unless the node is a mapping or null.
    pub fn of(node: &'a Node) -> Option<Self> {
        let entries = if node.is_null() { &[] } else { node.entries()? };
        Some(Self { entries, taken: vec![false; entries.len()], asked: Vec::new() })
    }

    pub fn empty() -> Self {
        Self { entries: &[], taken: Vec::new(), asked: Vec::new() }
    }

    /// Looks a key up as [`Node::get`] does, and counts it as handled.
    pub fn take(&mut self, key: &'static str) -> Option<&'a Node> {
        self.asked.push(key);
        let found = find(self.entries, key)?;
        // A second spelling with another value stays untaken, so it is reported.
        for (entry, taken) in self.entries.iter().zip(&mut self.taken) {
            *taken |= same_key(&entry.key, key) && entry.value == found.value;
        }
        Some(&found.value)
    }

    /// Counts keys that only describe as handled.
    pub fn ignore(&mut self, keys: &[&'static str]) {
        for key in keys {
            self.take(key);
        }
    }

    /// The members not taken so far, other than nulls.
    pub fn rest(&self) -> impl Iterator<Item = &'a Entry> {
        let untaken = self.entries.iter().zip(&self.taken).filter(|(_, taken)| !**taken);
        untaken.map(|(entry, _)| entry).filter(|entry| !entry.value.is_null())
    }

    /// Warns about each member not taken, by its key beneath `path` and never its value.
    pub fn finish(self, path: &str, report: &mut Report) {
        self.warn_of_the_rest(path, report, |_| true, |_| UNSUPPORTED);
    }

    /// As [`Self::finish`], for user-data, where a mistake in indentation can turn a secret into a key.
    pub fn finish_discreetly(self, path: &str, report: &mut Report) {
        self.finish_with_verdict(path, report, |_| UNSUPPORTED);
    }

    /// As that. `verdict` ends each warning, given the key's whole path.
    pub fn finish_with_verdict(self, path: &str, report: &mut Report, verdict: fn(&str) -> &'static str) {
        self.note_other_spellings(report);
        self.warn_of_the_rest(path, report, is_word, verdict);
    }

    /// cloud-init knows one spelling, so the same file may do less there.
    fn note_other_spellings(&self, report: &mut Report) {
        let taken = self.entries.iter().zip(&self.taken).filter(|(_, taken)| **taken);
        for (entry, _) in taken.filter(|(entry, _)| !self.asked.contains(&entry.key.as_str())) {
            if let Some(known) = self.asked.iter().find(|known| same_key(&entry.key, known)) {
                let message = format!("{} was taken for `{known}`", quote(&entry.key));
                report
                    .note(entry.position, message)
                    .hint("write it so, as cloud-init may ignore it otherwise");
            }
        }
    }

    fn warn_of_the_rest(
        self,
        path: &str,
        report: &mut Report,
        may_show: fn(&str) -> bool,
        verdict: fn(&str) -> &'static str,
    ) {
        for entry in self.rest() {
            let dot = if path.is_empty() { "" } else { "." };
            let name = format!("{path}{dot}{}", if may_show(&entry.key) { &entry.key } else { "..." });
            let problem = report.warn(entry.position, format!("{} {}", quote(&name), verdict(&name)));
            if let Some(known) = closest(&entry.key, self.asked.iter().copied()) {
                problem.hint(format!("did you mean `{known}`?"));
            }
        }
    }
}

/// Whether a key looks like a name, and so may be shown.
pub fn is_word(key: &str) -> bool {
    key.len() <= 40 && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn untaken_keys_are_named_with_a_likely_fix() {
        let mut report = Report::new("f");
        let node = crate::base::yaml::parse(b"Set_Name: a\nadresses: secret\nmtu:\n", &mut report).unwrap();
        let mut fields = Fields::of(&node).unwrap();
        assert_eq!(fields.take("set-name").unwrap().text(), Some("a"));
        assert_eq!(fields.take("addresses"), None);
        fields.finish("eth0", &mut report);
        let messages: Vec<_> = report.problems().iter().map(ToString::to_string).collect();
        assert_eq!(
            messages,
            ["f:2:1: `eth0.adresses` is not supported and was ignored; did you mean `addresses`?"]
        );
    }
}
