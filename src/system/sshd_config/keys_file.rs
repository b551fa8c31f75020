//! Where sshd looks for one user's keys.

use std::path::Path;

use super::criteria::{self, Applies, Login};
use super::{Setting, SshdConfig};

const USUAL: &str = ".ssh/authorized_keys";

pub enum KeysFile {
    Read(String),
    /// A `Match` block sends some connections elsewhere.
    SometimesRead(String),
    /// sshd reads no file of the user's own. This is the usual one.
    Unread(String),
}

impl SshdConfig {
    /// A key in a file that other accounts share would open those too, so such a file is never chosen.
    pub fn authorized_keys(&self, login: &Login) -> KeysFile {
        let usual = normal(&format!("{}/{USUAL}", login.home));
        let mut lines = self.settings.iter().filter(|it| it.keyword == "authorizedkeysfile");
        let global = lines.clone().find(|it| it.criteria.is_none());
        // The first block that applies wins, even over a global line before it.
        let mut sometimes = Vec::new();
        let certain = lines.find(|line| match line.criteria.as_ref().map(|it| self.applies(it, login)) {
            Some(Applies::Sometimes) => {
                sometimes.push(own_files(line, login));
                false
            }
            applies => applies == Some(Applies::Always),
        });
        let mut files = certain.or(global).map_or_else(|| vec![usual.clone()], |line| own_files(line, login));
        files.sort_by_key(|file| *file != usual);
        if let Some(file) = files.iter().find(|file| sometimes.iter().all(|others| others.contains(file))) {
            return KeysFile::Read(file.clone());
        }
        files
            .into_iter()
            .chain(sometimes.concat())
            .next()
            .map_or(KeysFile::Unread(usual), KeysFile::SometimesRead)
    }
}

fn own_files(line: &Setting, login: &Login) -> Vec<String> {
    let is_for_one = line.criteria.as_ref().is_some_and(|it| criteria::name_only(it, login));
    let home = normal(&login.home);
    let own = |pattern: &String| {
        let (path, tokens) = expand(pattern, login)?;
        let is_own = tokens.contains(['u', 'U'])
            || Path::new(&path).starts_with(&home)
            || (tokens.contains('h') && path.contains(&home));
        (is_own || is_for_one).then_some(path)
    };
    let patterns = line.values.iter().filter(|pattern| !pattern.eq_ignore_ascii_case("none"));
    let mut files: Vec<String> = patterns.filter_map(own).filter(|path| !path.contains(['?', '['])).collect();
    // Only OpenSSH 10 and later take wildcards here.
    files.sort_by_key(|path| path.contains('*'));
    files.into_iter().map(|path| path.replace('*', "firstlight")).collect()
}

/// The path, and the letters of the tokens that were in it.
fn expand(pattern: &str, login: &Login) -> Option<(String, String)> {
    // sshd fills in `~` as it starts, so that is root's home whoever logs in.
    let (mut path, mut rest) = match pattern.strip_prefix('~') {
        Some(rest) => ("/root/".to_owned(), rest.strip_prefix('/')?.chars()),
        None => (String::new(), pattern.chars()),
    };
    let mut tokens = String::new();
    while let Some(c) = rest.next() {
        if c != '%' {
            path.push(c);
            continue;
        }
        let token = rest.next()?;
        tokens.push(token);
        path += &match token {
            '%' => "%".to_owned(),
            'h' => login.home.clone(),
            'u' => login.name.clone(),
            'U' => login.uid?.to_string(),
            _ => return None,
        };
    }
    let folder = if path.starts_with('/') { "" } else { &login.home };
    Some((normal(&format!("{folder}/{path}")), tokens))
}

/// Without `.` and `..`, by which a path could seem to be inside a home.
fn normal(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop(),
            name => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}
