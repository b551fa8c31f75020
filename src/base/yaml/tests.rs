use super::*;
use crate::base::Report;

fn read(text: &str) -> (Option<Node>, Vec<String>) {
    let mut report = Report::new("f");
    let node = parse(text.as_bytes(), &mut report);
    (node, report.problems().iter().map(ToString::to_string).collect())
}

fn clean(text: &str) -> Node {
    let (node, problems) = read(text);
    assert_eq!(problems, [""; 0]);
    node.unwrap()
}

#[test]
fn scalars_keep_their_text() {
    for text in ["52:54:00:12:07:33", "0644", "1.10", "no", "12e4567", "2024-01-01"] {
        assert_eq!(clean(&format!("a: {text}")).get("a").unwrap().text(), Some(text));
    }
}

#[test]
fn json_is_read_with_tabs_and_its_own_escapes() {
    let node = clean("{\n\t\"a\":\t\"x\\/\\ud83d\\ude00\",\n\t\"b\":null}");
    assert_eq!(node.get("a").unwrap().text(), Some("x/😀"));
    assert_eq!(node.get("b"), None);
}

#[test]
fn empty_files_are_null() {
    for text in ["", "\n", "# only a comment", "---\n"] {
        assert!(clean(text).is_null(), "{text:?}");
    }
}

#[test]
fn own_keys_beat_merged_ones() {
    let node = clean("base: &b {x: 1, y: 2}\nchild: {y: 3, <<: *b}");
    assert_eq!(node.get("child"), Some(&clean("{y: 3, x: 1}")));
}

#[test]
fn the_last_of_a_repeated_key_wins_with_a_warning() {
    let (node, problems) = read("a: 1\nb: 2\na: 3\nb: 2\n");
    assert_eq!(node.unwrap().get("a").unwrap().integer(), Some(3));
    assert_eq!(problems, ["f:3:1: `a` is repeated; its value on line 1 was ignored"]);
}

#[test]
fn a_syntax_error_gives_a_position_and_no_value() {
    let (node, problems) = read("a: 1\npassword: \"hunter2\n");
    assert!(node.is_none());
    assert!(problems[0].starts_with("f:2:11: not valid YAML"), "{problems:?}");
    assert!(!problems[0].contains("hunter2"));
}

#[test]
fn bombs_are_refused_by_name() {
    let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
    let mut tower = "a0: &a0 [x]\n".to_owned();
    for n in 1..200 {
        bomb += &format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
        tower += &format!("a{n}: &a{n} [*a{}]\n", n - 1);
    }
    assert!(read(&bomb).1[0].contains("limit of 1000000 values"));
    assert!(read(&tower).1[0].contains("limit of 128"));
    assert!(read(&"- ".repeat(200)).1[0].contains("limit of 128"));
    assert!(read(&"[".repeat(100_000)).1[0].contains("limit of 128"));
    assert!(read("&a [*a]").1[0].contains("alias"));
}
