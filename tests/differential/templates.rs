//! Templates give what cloud-init's Jinja2 gives, but for the differences named here.

use serde_json::{Value as Json, json};

use crate::support::scratch::Scratch;
use crate::{assert_none, reference};

fn meta_data() -> Json {
    let users = json!([{"name": "b", "team": "x", "admin": true}, {"name": "a", "team": "x"}]);
    json!({"instance-id": "one", "name": "n1.example", "dashed-key": 1, "list": ["a", "b"], "users": users})
}

const SHORT_NAME: &str = "{% set m = ds.meta_data %}";

fn ours(template: &str) -> Option<String> {
    let file = "#cloud-config\nwrite_files: [{path: /out, content: {{ out | tojson }} }]";
    let user_data = format!("## template: jinja\n{SHORT_NAME}{{% set out %}}{template}{{% endset %}}{file}");
    let scratch = Scratch::new();
    let seed = scratch.seed(&[("meta-data", &meta_data().to_string()), ("user-data", &user_data)]);
    scratch.run(&["apply", "--seed", &seed]);
    scratch.has("out").then(|| scratch.read("out"))
}

fn theirs(templates: &[&str]) -> Vec<Option<String>> {
    let job =
        |template: &&str| json!({"source": format!("{SHORT_NAME}{template}"), "meta_data": meta_data()});
    let jobs: Vec<_> = templates.iter().map(job).collect();
    reference("template", &jobs).iter().map(|text| text.as_str().map(str::to_owned)).collect()
}

#[test]
fn each_line_of_the_list() {
    let templates: Vec<_> = include_str!("templates.txt").lines().collect();
    let compared =
        templates.iter().zip(theirs(&templates)).map(|(template, theirs)| (template, theirs, ours(template)));
    let differing = compared.filter(|(_, theirs, ours)| theirs.is_none() || theirs != ours);
    assert_none(
        differing
            .map(|(template, theirs, ours)| format!("{template}\n  Jinja2 {theirs:?}\n  ours   {ours:?}"))
            .collect(),
    );
}

#[track_caller]
fn differs(template: &str, jinja2: &str, firstlight: Option<&str>) {
    assert_eq!(theirs(&[template])[0].as_deref(), Some(jinja2));
    assert_eq!(ours(template).as_deref(), firstlight);
}

#[test]
fn printing_or_looping_over_a_missing_key_is_an_error() {
    differs("{{ m.role }}", "CI_MISSING_JINJA_VAR/role", None);
    differs("{% for a in m.roles %}{% endfor %}.", ".", None);
}

#[test]
fn a_loop_sees_a_key_with_a_dash_once() {
    differs("{{ m | select('in', ['dashed-key', 'dashed_key']) | list | length }}", "2", Some("1"));
}

#[test]
fn the_same_values_are_laid_out_otherwise() {
    differs("{{ 'é' | tojson }}", r#""\u00e9""#, Some(r#""é""#));
    differs("{{ [1] | pprint }}", "[1]", Some("[\n    1,\n]"));
}

#[test]
fn what_serves_web_pages_or_python_itself_is_an_error() {
    differs("{{ 'a' | urlize }}", "a", None);
    differs("{{ lipsum(1) is string }}", "True", None);
    differs("{% block a %}b{% endblock %}", "b", None);
    differs("{{ '%r' % 'a' }}", "'a'", None);
    differs("{{ 'a'.encode() }}", "b'a'", None);
}
