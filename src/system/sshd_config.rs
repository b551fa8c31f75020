//! Reads the sshd settings that decide whether the owner can log in.

use super::files::Root;

const DEEPEST_INCLUDE: usize = 4;

/// The global settings, in the order in which sshd meets them.
pub struct SshdConfig {
    settings: Vec<(String, Vec<String>)>,
}

impl SshdConfig {
    pub fn of(root: &Root) -> Self {
        let mut config = Self { settings: Vec::new() };
        let paths = ["/etc/ssh/sshd_config", "/usr/etc/ssh/sshd_config"];
        if let Some(path) = paths.into_iter().find(|path| root.exists(path)) {
            config.read(root, path, 0);
        }
        config
    }

    /// The arguments of each line with this lower-case keyword. For most, sshd uses the first.
    pub fn values<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a [String]> {
        self.settings.iter().filter(move |(key, _)| key == keyword).map(|(_, values)| values.as_slice())
    }

    /// Whether `sshd_config.d` is included before the main file sets this lower-case keyword.
    pub fn reads_drop_ins_before(&self, keyword: &str) -> bool {
        let includes = |key: &str, values: &[String]| {
            key == "include"
                && values.iter().any(|value| value.trim_start_matches("/etc/ssh/") == "sshd_config.d/*.conf")
        };
        let first = self.settings.iter().find(|(key, values)| key == keyword || includes(key, values));
        first.is_some_and(|(key, _)| key != keyword)
    }

    /// A file of this user's own that sshd reads keys from, preferring the usual one.
    pub fn authorized_keys(&self, user: &str, home: &str) -> Option<String> {
        let home = home.trim_end_matches('/');
        let usual = format!("{home}/.ssh/authorized_keys");
        let Some(patterns) = self.values("authorizedkeysfile").next() else { return Some(usual) };
        let paths: Vec<String> = patterns
            .iter()
            .filter(|pattern| *pattern != "none")
            .map(|pattern| match pattern.strip_prefix("~/").unwrap_or(pattern) {
                absolute if absolute.starts_with('/') || absolute.starts_with("%h") => absolute.to_owned(),
                relative => format!("%h/{relative}"),
            })
            .filter(|pattern| pattern.contains("%h") || pattern.contains("%u"))
            .map(|pattern| pattern.replace("%h", home).replace("%u", user))
            .filter(|path| !path.contains(['%', '*']))
            .collect();
        if paths.contains(&usual) { Some(usual) } else { paths.into_iter().next() }
    }

    fn read(&mut self, root: &Root, path: &str, depth: usize) {
        for line in root.text(path).lines() {
            let mut words = line
                .split([' ', '\t', '='])
                .filter(|word| !word.is_empty())
                .take_while(|word| !word.starts_with('#'))
                .map(|word| word.trim_matches('"').to_owned());
            let Some(keyword) = words.next().map(|word| word.to_ascii_lowercase()) else { continue };
            let values: Vec<String> = words.collect();
            if keyword == "match" {
                break;
            }
            self.settings.push((keyword.clone(), values.clone()));
            if keyword == "include" && depth < DEEPEST_INCLUDE {
                for file in values.iter().flat_map(|pattern| expand(root, pattern)) {
                    self.read(root, &file, depth + 1);
                }
            }
        }
    }
}

/// Expands one `*` in the last name, which is all that distributions use.
fn expand(root: &Root, pattern: &str) -> Vec<String> {
    let pattern = if pattern.starts_with('/') { pattern.to_owned() } else { format!("/etc/ssh/{pattern}") };
    let parts = pattern.rsplit_once('/').and_then(|(dir, name)| Some((dir, name.split_once('*')?)));
    let Some((dir, (prefix, suffix))) = parts else { return vec![pattern] };
    let matches =
        |name: &String| !name.starts_with('.') && name.starts_with(prefix) && name.ends_with(suffix);
    root.list(dir).into_iter().filter(matches).map(|name| format!("{dir}/{name}")).collect()
}
