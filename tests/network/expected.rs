//! Each folder in `cases` holds an `input` and everything that comes of it.
//!
//! With `UPDATE_EXPECTED=1`, the expected files are rewritten for review instead of compared.

use std::fs;
use std::path::{Path, PathBuf};

use firstlight::network::Network;
use firstlight::network::render::{ALL, MARKER};
use firstlight::problem::Report;

use crate::support::convert;

pub fn cases() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/network/cases");
    let mut cases: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    cases.sort();
    assert!(!cases.is_empty());
    cases
}

fn prepared(case: &Path) -> Network {
    let outcome = convert(fs::read(case.join("input")).unwrap());
    outcome.network.unwrap_or_else(|| panic!("{}: {:#?}", case.display(), outcome.problems))
}

pub fn compare(path: PathBuf, actual: &str) {
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        fs::write(&path, actual).unwrap();
    }
    let expected = fs::read_to_string(&path).unwrap();
    let diff = similar::TextDiff::from_lines(expected.as_str(), actual);
    assert!(expected == actual, "{}:\n{}", path.display(), diff.unified_diff());
}

#[test]
fn every_backend_writes_the_expected_files() {
    for case in cases() {
        for renderer in ALL {
            let mut text = String::new();
            for file in renderer.render(&prepared(&case), &mut Report::new("in")) {
                assert!(file.contents.lines().next().unwrap().contains(MARKER));
                text += &format!("==> {} ({:o})\n{}", file.path, file.mode, file.contents);
            }
            compare(case.join(format!("{}.txt", renderer.name)), &text);
        }
    }
}

#[test]
fn the_summary_and_the_problems_are_as_expected() {
    for case in cases() {
        let mut lines = prepared(&case).summary();
        let problems = convert(fs::read(case.join("input")).unwrap()).problems;
        lines.extend(problems.iter().map(|problem| format!("{:?}: {problem}", problem.severity)));
        compare(case.join("report.txt"), &(lines.join("\n") + "\n"));
    }
}

#[test]
fn the_json_is_as_expected_and_reads_back() {
    for case in cases() {
        let network = prepared(&case);
        let json = serde_json::to_string_pretty(&network).unwrap() + "\n";
        compare(case.join("model.json"), &json);
        assert_eq!(serde_json::from_str::<Network>(&json).unwrap(), network);
    }
}

#[test]
fn preparing_again_changes_nothing() {
    for case in cases() {
        let network = prepared(&case);
        assert_eq!(firstlight::network::prepare(network.clone(), &[], &mut Report::new("in")), Some(network));
    }
}
