//! Whatever PyYAML reads, Firstlight reads the same. It may read more.

use firstlight::base::yaml::{self, Value};
use firstlight::base::{Node, Report};
use serde_json::{Value as Json, json};

use crate::{assert_none, reference, samples};

const DOCUMENTS: [&str; 6] = [
    "runcmd:\n  - [su, -, core, -c, \"id\"]\n  - echo 'a' > /b # c\n",
    "users:\n- {name: a, groups: [b, c], sudo: ~}\n- name: 'd'\n  keys:\n    - e f\n",
    "a: &x {b: 1}\nc:\n  <<: *x\n  d: [*x, &y e, *y]\n",
    "a: |\n  b\n\n   c\nd: >-\n  e\n  f\n# g\nh: |2+\n   i\n\n",
    "---\na: \"b\n  c\\n\"\nd: e\n  f\ng: [\n  h,\n  i\n]\n...\n",
    "{\"a\": [1, {\"b\": null}], \"c\":\"d\"}",
];
const PIECES: [&str; 36] = [
    " ", " ", "  ", "\n", "\n", "\n  ", "\t", "-", "- ", ":", ": ", ",", ", ", "[", "]", "{", "}", "#", " #",
    "'", "\"", "\"q\"", "|", ">", "?", "&x ", "*x", "!!str ", "%", "@", "\\", "a", "b c", "é", "---", "=",
];

/// Scalars as text, as `reference.py` gives them.
fn tree(node: &Node) -> Json {
    match &node.value {
        Value::Null => Json::Null,
        Value::Scalar(text, _) => text.as_str().into(),
        Value::List(items) => items.iter().map(tree).collect(),
        Value::Map(entries) => entries.iter().map(|entry| (entry.key.clone(), tree(&entry.value))).collect(),
    }
}

fn ours(text: &str) -> Json {
    yaml::parse(text.as_bytes(), &mut Report::new("")).map_or(Json::Null, |node| json!([tree(&node)]))
}

fn differences(texts: &[String]) -> Vec<String> {
    let pairs = texts.iter().zip(reference("document", texts)).filter(|(_, theirs)| !theirs.is_null());
    let differing = pairs.filter(|(text, theirs)| ours(text) != *theirs && !is_named_below(text));
    differing.map(|(text, theirs)| format!("{text:?}: PyYAML {theirs}, ours {}", ours(text))).collect()
}

/// Whether the text has a `?` at the start of a word in brackets, or a `:` straight after a tag or anchor.
fn is_named_below(text: &str) -> bool {
    let bracketed = text.split_once(['[', '{']).unwrap_or_default().1;
    let has_question = bracketed.split([' ', '\n', ',', '[', '{']).any(|word| word.starts_with('?'));
    has_question || ["!!str :", "&x :", "&x:", "&y:"].iter().any(|start| bracketed.contains(start))
}

#[track_caller]
fn differs(text: &str, pyyaml: Json, firstlight: Json) {
    assert_eq!(
        (reference("document", &[text]).remove(0), ours(text)),
        (json!([pyyaml]), json!([firstlight]))
    );
}

#[test]
fn a_question_mark_in_brackets_is_text() {
    differs("[ls, ?a]", json!(["ls", {"a": null}]), json!(["ls", "?a"]));
}

#[test]
fn a_colon_makes_no_empty_key() {
    differs("[!!str :a]", json!([{"": "a"}]), json!([":a"]));
}

#[test]
fn unicode_line_breaks_are_text() {
    differs("a: 'b\u{85}c'", json!({"a": "b c"}), json!({"a": "b\u{85}c"}));
}

fn mutated(text: &str, rng: &mut fastrand::Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..rng.usize(1..4) {
        let at = text.floor_char_boundary(rng.usize(..=text.len()));
        let end = text.floor_char_boundary(at + rng.usize(..3));
        text.replace_range(at..end, if rng.u8(..4) == 0 { "" } else { PIECES[rng.usize(..PIECES.len())] });
    }
    text
}

fn rng() -> fastrand::Rng {
    fastrand::Rng::with_seed(std::env::var("FUZZ_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

#[test]
fn documents_and_their_mutations() {
    let (mut rng, mut texts) = (rng(), samples());
    // A few lines at a time, so that a difference is short enough to read.
    for sample in samples() {
        let lines: Vec<_> = sample.split_inclusive('\n').collect();
        texts.extend(lines.chunks(5).map(|lines| mutated(&lines.concat(), &mut rng)));
    }
    for document in DOCUMENTS {
        texts.push(document.to_owned());
        texts.extend((0..1500).map(|_| mutated(document, &mut rng)));
    }
    texts.push("k:\n> # a\n  b\n".to_owned());
    assert_none(differences(&texts));
}

#[test]
fn short_runs_of_syntax() {
    let (mut rng, mut texts) = (rng(), Vec::new());
    for (before, after) in
        [("k: ", "\n"), ("k: [", "]\n"), ("k: {", "}\n"), ("k:\n- ", "\nl: m"), ("k: |\n", "\nl: m")]
    {
        for _ in 0..3000 {
            let middle: String = (0..rng.usize(1..6)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
            texts.push([before, &middle, after].concat());
        }
    }
    assert_none(differences(&texts));
}
