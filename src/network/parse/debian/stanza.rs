//! Cuts an `interfaces` file into stanzas, whose options read like any other mapping.

use std::collections::{HashMap, HashSet};

use crate::base::yaml::{Entry, Value};
use crate::base::{Node, Position, Report, limits, quote};
use crate::network::parse::section::text_at;

#[derive(Default)]
pub struct File {
    pub stanzas: Vec<Stanza>,
    /// The names on `auto` lines.
    pub auto: HashSet<String>,
    /// The names on `allow-hotplug` lines.
    pub hotplug: HashSet<String>,
}

/// `iface NAME FAMILY METHOD`, and the lines under it.
pub struct Stanza {
    pub name: String,
    pub family: String,
    pub method: String,
    /// A mapping, in which an option that is repeated has a list.
    pub options: Node,
}

/// The words that only occur outside a stanza.
pub fn is_keyword(word: &str) -> bool {
    matches!(word, "iface" | "auto" | "mapping" | "rename" | "source" | "source-directory")
        || word.starts_with("allow-")
}

pub fn split(text: &str, report: &mut Report) -> File {
    let mut file = File::default();
    // Where each option of the open stanza is, or `None` between stanzas.
    let mut open: Option<HashMap<String, usize>> = None;
    for (count, (position, line)) in logical_lines(text).enumerate() {
        if count == limits::VALUES {
            report.error(position, format!("more than the limit of {} lines", limits::VALUES));
            break;
        }
        let (key, rest) = line.split_once([' ', '\t']).unwrap_or((&line, ""));
        if is_keyword(key) {
            open = None;
        }
        let words = rest.split_whitespace().map(str::to_owned);
        match (key, open.as_mut().zip(file.stanzas.last_mut())) {
            (_, Some((index, stanza))) => stanza.add(index, key, text_at(rest.trim(), position)),
            ("auto" | "allow-auto", _) => file.auto.extend(words),
            ("allow-hotplug", _) => file.hotplug.extend(words),
            ("iface", _) => match <[String; 3]>::try_from(words.collect::<Vec<_>>()) {
                Ok([name, family, method]) => {
                    let options = Node { value: Value::Map(Vec::new()), position };
                    file.stanzas.push(Stanza { name, family, method, options });
                    open = Some(HashMap::new());
                }
                Err(_) => {
                    report
                        .error(position, format!("{} does not start a stanza", quote(&line)))
                        .hint("expected `iface NAME FAMILY METHOD`");
                }
            },
            _ => {
                report.warn(position, format!("{} is not supported and was ignored", quote(key)));
            }
        }
    }
    file
}

impl Stanza {
    fn add(&mut self, index: &mut HashMap<String, usize>, key: &str, value: Node) {
        let Value::Map(entries) = &mut self.options.value else { return };
        let at = *index.entry(key.replace('_', "-")).or_insert(entries.len());
        match entries.get_mut(at).map(|entry| &mut entry.value) {
            None => entries.push(Entry { key: key.to_owned(), position: value.position, value }),
            Some(Node { value: Value::List(items), .. }) => items.push(value),
            Some(first) => first.value = Value::List(vec![first.clone(), value]),
        }
    }
}

/// Lines without comments and blanks, each joined to the next if it ends in a backslash.
fn logical_lines(text: &str) -> impl Iterator<Item = (Position, String)> {
    let mut lines = text.lines().enumerate();
    std::iter::from_fn(move || {
        let (number, first) = lines.find(|(_, line)| is_content(line))?;
        let indent = first.len() - first.trim_start().len();
        let mut line = first.trim().to_owned();
        while line.ends_with('\\') {
            line.pop();
            line.push_str(lines.next().map_or("", |(_, next)| next.trim_end()));
        }
        Some((Position::new(number + 1, indent + 1), line))
    })
}

pub fn is_content(line: &str) -> bool {
    !matches!(line.trim_start().chars().next(), None | Some('#'))
}
