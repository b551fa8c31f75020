//! Reads the sshd settings that decide whether the owner can log in, as sshd itself does.

mod criteria;
mod keys_file;
mod pattern;

use std::rc::Rc;

pub use criteria::Login;
pub use keys_file::KeysFile;

use super::files::Root;

const DEEPEST_INCLUDE: usize = 16;
/// A file that includes its own folder would else be read without end.
const MOST_FILES: usize = 1024;

/// The settings, in the order in which sshd meets them.
pub struct SshdConfig {
    settings: Vec<Setting>,
    files_read: usize,
}

struct Setting {
    /// In lower case.
    keyword: String,
    values: Vec<String>,
    /// The words of its `Match` line, after those of the blocks that include its file. `None` outside any block.
    criteria: Option<Rc<[String]>>,
}

impl SshdConfig {
    pub fn of(root: &Root) -> Self {
        let mut config = Self { settings: Vec::new(), files_read: 0 };
        let paths = ["/etc/ssh/sshd_config", "/usr/etc/ssh/sshd_config"];
        if let Some(path) = paths.into_iter().find(|path| root.exists(path)) {
            config.read(root, path, None, 0);
        }
        config
    }

    /// The arguments of each global line with this lower-case keyword. For most, sshd uses the first.
    pub fn values<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a [String]> {
        self.global().filter(move |it| it.keyword == keyword).map(|it| it.values.as_slice())
    }

    /// Whether `sshd_config.d` is included before the main file sets this lower-case keyword.
    pub fn reads_drop_ins_before(&self, keyword: &str) -> bool {
        let includes = |it: &Setting| {
            it.keyword == "include"
                && it
                    .values
                    .iter()
                    .any(|value| value.trim_start_matches("/etc/ssh/") == "sshd_config.d/*.conf")
        };
        self.global().find(|it| it.keyword == keyword || includes(it)).is_some_and(includes)
    }

    /// What follows `Match all` is global too.
    fn global(&self) -> impl Iterator<Item = &Setting> {
        let is_all = |word: &String| word.eq_ignore_ascii_case("all");
        self.settings.iter().filter(move |it| it.criteria.iter().all(|words| words.iter().all(is_all)))
    }

    /// A block lasts until the next one, or the end of its own file.
    fn read(&mut self, root: &Root, path: &str, outer: Option<&Rc<[String]>>, depth: usize) {
        if depth > DEEPEST_INCLUDE || self.files_read >= MOST_FILES {
            return;
        }
        self.files_read += 1;
        let mut criteria = outer.cloned();
        for (keyword, values) in root.text(path).lines().filter_map(split) {
            if keyword == "match" {
                criteria =
                    Some(outer.into_iter().flat_map(|words| words.iter().cloned()).chain(values).collect());
                continue;
            }
            let includes = if keyword == "include" { values.clone() } else { Vec::new() };
            self.settings.push(Setting { keyword, values, criteria: criteria.clone() });
            for include in includes {
                let folder = if include.starts_with('/') { "" } else { "/etc/ssh/" };
                for file in pattern::files(root, &format!("{folder}{include}")) {
                    self.read(root, &file, criteria.as_ref(), depth + 1);
                }
            }
        }
    }
}

/// A line's keyword, in lower case, and its arguments. Only the keyword may end in `=`.
fn split(line: &str) -> Option<(String, Vec<String>)> {
    let (keyword, rest) =
        Some(line.trim()).filter(|line| !line.starts_with('#'))?.split_once([' ', '\t', '='])?;
    let rest = rest.trim_start();
    Some((keyword.trim_matches('"').to_ascii_lowercase(), words(rest.strip_prefix('=').unwrap_or(rest))))
}

fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('#', None) if word.is_none() => break,
            (' ' | '\t', None) => words.extend(word.take()),
            ('"' | '\'', None) => (quote, word) = (Some(c), Some(word.unwrap_or_default())),
            _ if quote == Some(c) => quote = None,
            ('\\', _) => {
                let escaped =
                    chars.next_if(|next| "\"'\\".contains(*next) || (*next == ' ' && quote.is_none()));
                word.get_or_insert_default().push(escaped.unwrap_or(c));
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}
