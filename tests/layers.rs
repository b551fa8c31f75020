//! Imports go one way.

use std::fs;
use std::path::{Path, PathBuf};

/// Top to bottom. A folder may use those after it.
const LAYERS: [&str; 17] = [
    "cli",
    "compat",
    "check",
    "run",
    "steps",
    "plan",
    "state",
    "userdata",
    "provider",
    "transport",
    "config",
    "system",
    "media",
    "instance",
    "network",
    "ssh",
    "base",
];

fn files(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// What `text` reaches outside `allowed`. `depth` is how many `super::` lead to the crate's root.
fn violations(text: &str, allowed: &[&str], depth: usize) -> Vec<String> {
    let (product, unit_tests) = text.split_once("mod tests {").unwrap_or((text, ""));
    let mut found = Vec::new();
    for (text, depth) in [(product, depth), (unit_tests, depth + 1)] {
        for line in text.replace(&"super::".repeat(depth), "crate::").lines() {
            for path in line.split("crate::").skip(1) {
                // A list that goes on over several lines has an empty name here, and is refused.
                let list = path.strip_prefix('{').map_or(vec![path], |list| list.split(", ").collect());
                let mut names =
                    list.iter().flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_').next());
                if names.any(|name| !allowed.contains(&name)) {
                    found.push(line.trim().to_owned());
                }
            }
        }
    }
    found
}

#[test]
fn no_folder_uses_one_above_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for path in files(&src) {
        let parts: Vec<&str> =
            path.strip_prefix(&src).unwrap().iter().map(|part| part.to_str().unwrap()).collect();
        if matches!(parts[..], ["lib.rs" | "main.rs"]) {
            continue;
        }
        let rank = LAYERS.iter().position(|layer| *layer == parts[0]);
        let allowed = &LAYERS[rank.unwrap_or_else(|| panic!("{} is in no layer", path.display()))..];
        let depth = parts.len() - usize::from(path.ends_with("mod.rs"));
        let lines = violations(&fs::read_to_string(&path).unwrap(), allowed, depth);
        found.extend(lines.iter().map(|line| format!("{}: {line}", parts.join("/"))));
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn each_way_of_reaching_up_is_seen() {
    for text in ["use crate::run::Run;", "use crate::{base, run};", "let a = super::super::run::b();"] {
        assert_eq!(violations(text, &["plan", "base"], 2).len(), 1, "{text}");
    }
    assert!(violations("use super::Plan;\nuse crate::base::text;", &["plan", "base"], 2).is_empty());
}

#[test]
fn the_manual_lists_the_layers_in_this_order() {
    let manual = include_str!("../docs/architecture.md");
    let listed = manual.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once("/` |")?.0));
    assert_eq!(listed.collect::<Vec<_>>(), LAYERS);
}
