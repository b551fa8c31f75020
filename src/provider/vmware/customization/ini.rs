//! The syntax of `cust.cfg`. No message quotes a line, since one holds root's password.

use std::cell::Cell;
use std::collections::BTreeMap;

use crate::base::{Position, Report, quote, text};

struct Setting {
    value: String,
    at: Position,
    taken: Cell<bool>,
}

#[derive(Default)]
pub struct Ini(BTreeMap<(String, String), Setting>);

impl Ini {
    pub fn parse(bytes: &[u8], report: &mut Report) -> Option<Self> {
        let text = text::read(bytes, report)?;
        let mut ini = Self::default();
        let mut section = String::new();
        for (index, line) in text.lines().map(str::trim).enumerate() {
            let at = Position::new(index + 1, 1);
            if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                section = name.trim().to_ascii_uppercase();
            } else if line.is_empty() || line.starts_with(['#', ';']) {
            } else if let Some((key, value)) = line.split_once('=').filter(|_| !section.is_empty()) {
                let setting = Setting { value: value.trim().to_owned(), at, taken: Cell::new(false) };
                ini.0.insert((section.clone(), key.trim().to_ascii_uppercase()), setting);
            } else {
                report.warn(at, "a line that is neither `[SECTION]` nor `KEY = value` was ignored");
            }
        }
        Some(ini)
    }

    /// A value that is not empty. Names are in either letter case.
    pub fn get(&self, section: &str, key: &str) -> Option<&str> {
        let setting = self.0.get(&(section.to_ascii_uppercase(), key.to_ascii_uppercase()))?;
        setting.taken.set(true);
        Some(setting.value.as_str()).filter(|value| !value.is_empty())
    }

    pub fn is_yes(&self, section: &str, key: &str) -> Option<bool> {
        crate::base::yaml::parse_boolean(self.get(section, key)?)
    }

    /// The values of `KEY|1`, `KEY|2` and so on, with their numbers.
    pub fn list(&self, section: &str, key: &str) -> impl Iterator<Item = (usize, &str)> {
        (1..).map_while(move |index| Some((index, self.get(section, &format!("{key}|{index}"))?)))
    }

    /// Warns about each setting that nobody asked for.
    pub fn finish(&self, report: &mut Report) {
        for ((section, key), setting) in &self.0 {
            if !setting.taken.get() && !setting.value.is_empty() {
                let name = quote(&format!("[{section}] {key}"));
                report.warn(setting.at, format!("{name} is not supported and was ignored"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_read_is_named_but_never_quoted() {
        let mut report = Report::new("cust.cfg");
        let ini = Ini::parse(
            b"[dns]\r\nNAMESERVER|1 = a\r\nNameServer|2=b\r\nhunter2\r\n-PASS = aGk=\r\n",
            &mut report,
        )
        .unwrap();
        assert_eq!(ini.list("DNS", "NAMESERVER").collect::<Vec<_>>(), [(1, "a"), (2, "b")]);
        ini.finish(&mut report);
        let messages: Vec<String> = report.problems().iter().map(ToString::to_string).collect();
        let expected = [
            "cust.cfg:4:1: a line that is neither `[SECTION]` nor `KEY = value` was ignored",
            "cust.cfg:5:1: `[DNS] -PASS` is not supported and was ignored",
        ];
        assert_eq!(messages, expected);
    }
}
