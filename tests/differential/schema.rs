//! `check` finds an error where cloud-init's schema does, but for the differences named here.

use crate::support::scratch::Scratch;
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

fn passes_check(text: &str) -> bool {
    let scratch = Scratch::new();
    let seed = scratch.seed(&[("user-data", text)]);
    scratch.run(&["check", &format!("{seed}/user-data")]).code == 0
}

#[test]
fn each_line_of_the_list() {
    let texts: Vec<_> = DOCUMENTS.lines().map(|line| format!("#cloud-config\n{line}\n")).collect();
    let mut differences = Vec::new();
    for ((line, text), is_valid) in DOCUMENTS.lines().zip(&texts).zip(reference("is_valid", &texts)) {
        let is_named = DIFFERENCES.iter().any(|(named, _)| *named == line);
        if (is_valid != passes_check(text)) != is_named {
            differences.push(format!("{line}: valid by the schema: {is_valid}; named: {is_named}"));
        }
    }
    assert_none(differences);
}
