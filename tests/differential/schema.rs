//! `check` finds an error where cloud-init's schema does, but for the differences named here.

use crate::support::scratch::Scratch;
use crate::support::tools;
use crate::{assert_none, reference};

const DOCUMENTS: &str = include_str!("schema.txt");

/// Each with its reason. One that stops being a difference fails the test too.
const DIFFERENCES: &[(&str, &str)] = &[
    ("runcmd: a", "one value is a list of one"),
    ("packages: curl", "one value is a list of one"),
    ("package_update: 'true'", "a boolean may be quoted"),
    ("RunCmd: [a]", "another spelling is taken, with a note"),
    ("no_such_key: 1", "an unknown key is a warning"),
    ("chef: 5", "a key that is not applied is a warning, whatever it holds"),
    ("write_files: [{path: /a, encoding: rot13}]", "an unknown encoding is a warning"),
];

/// How those lines start on which the schema of Debian 12's cloud-init and that of Debian 13's disagree.
const ONLY_FOR_THE_NEWER: &[&str] = &[
    "RunCmd: ",
    "no_such_key: ",
    "locale: true",
    "locale: false",
    "packages: [curl, {apt: ",
    "packages: [{snap: ",
    "write_files: [{path: /a, source: {uri: 'http://a', headers: ",
    "rsyslog: {remotes: {a: '@@b:514'}, configs: ",
];

fn passes_check(text: &str) -> bool {
    let scratch = Scratch::new();
    let seed = scratch.seed(&[("user-data", text)]);
    scratch.run(&["check", &format!("{seed}/user-data")]).code == 0
}

#[test]
fn each_line_of_the_list() {
    let texts: Vec<_> = DOCUMENTS.lines().map(|line| format!("#cloud-config\n{line}\n")).collect();
    let is_older = reference("is_valid", &["no_such_key: 1"]) == [true];
    if is_older {
        tools::skip("some lines need a newer cloud-init: benches/cloud-init PACKAGE.deb");
    }
    let mut differences = Vec::new();
    for ((line, text), is_valid) in DOCUMENTS.lines().zip(&texts).zip(reference("is_valid", &texts)) {
        let is_named = DIFFERENCES.iter().any(|(named, _)| *named == line);
        let is_comparable = !is_older || !ONLY_FOR_THE_NEWER.iter().any(|start| line.starts_with(start));
        if is_comparable && (is_valid != passes_check(text)) != is_named {
            differences.push(format!("{line}: valid by the schema: {is_valid}; named: {is_named}"));
        }
    }
    assert_none(differences);
}
