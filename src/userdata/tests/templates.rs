use super::*;

fn render(body: &str) -> Expanded {
    let groups = json!({"compute": {"syslog-host": "10.0.0.9"}});
    let metadata = json!({
        "cluster-name": "demo",
        "password": "hunter2",
        "mixed": ["a", "it's", true, null, 1.5, {"k": 2}],
        "instance_data": {"v1": {"public_keys": ["k 1", "k 2"], "vendor_data": {"groups": groups}}},
    });
    expand_all(&[], &with_metadata(&format!("## template: jinja\n#!/bin/sh\n{body}"), metadata), false)
}

#[test]
fn values_print_as_in_python() {
    for (body, expected) in [
        ("{{ local_hostname }} {{ v1.instance_id }} {{ v1.region }}\n", "node27 i-1 None\n"),
        ("{{ ds.meta_data.hostname }} {{ ds.meta_data.local_hostname }}", "node27.example node27.example"),
        ("{{ ds.meta_data.cluster_name }} {{ ds.meta_data['cluster-name'] }}", "demo demo"),
        ("{{ ds.meta_data.mixed }}", r#"['a', "it's", True, None, 1.5, {'k': 2}]"#),
        ("{{ ds.meta_data.instance_data.v1.public_keys }}", "['k 1', 'k 2']"),
        ("{{ vendor_data.groups['compute'].syslog_host }}", "10.0.0.9"),
        ("{% for k, v in vendor_data.groups.compute.items() %}\n{{ k }}\n{% endfor %}\n", "syslog-host\n"),
        ("{{ ds.meta_data.hostname.split('.')[1].upper() }} {{ [1] | tojson }} {{ '<' }}", "EXAMPLE [1] <"),
        ("{{ x | default('d') }} {{ x is defined }}{% if x %}!{% endif %}", "d False"),
    ] {
        let expanded = render(body);
        assert_eq!(expanded.script_texts(), [format!("#!/bin/sh\n{expected}")], "{:?}", expanded.problems);
    }
}

#[test]
fn old_openchami_groups_and_its_header_work() {
    let text =
        "#template: jinja\n#cloud-config\na: {{ vendor_data.groups.g.k }}{{ vendor_data.groups.g.data.k }}";
    let instance = with_metadata(text, json!({"groups": {"g": {"data": {"k": "v"}}}}));
    assert_eq!(expand_all(&[], &instance, false).clean_json(), json!({"a": "vv"}));
}

#[test]
fn an_undefined_variable_is_named() {
    for (body, name) in [
        ("{{ ds.meta_data.nmae }}", "ds.meta_data.nmae"),
        ("{{ nope.deeper }}", "nope"),
        ("{% for k in nope %}{% endfor %}", "nope"),
        ("{{ nope | upper }}", "nope"),
        ("{{ nope | join(',') }}", "nope"),
        ("{{ nope | string }}", "nope"),
        ("{{ nope | tojson }}", "nope"),
        ("{{ 'a' ~ nope }}", "nope"),
        ("{{ nope.split('.') }}", "nope"),
    ] {
        let complaint = render(body).only_complaint();
        assert!(
            complaint.starts_with(&format!("user-data:3:1: the template variable `{name}` is")),
            "{complaint}"
        );
    }
}

#[test]
fn failures_quote_no_value_and_runaways_stop() {
    for body in [
        "{{ ds.meta_data.password | int }}{{ 1 + ds.meta_data.password }}",
        "{{ 'hunter2' hunter2 }}",
        "{{ 'x' * 10**9 }}",
        "{{ 'x' * 2 * 10**7 }}",
        "{{ [[1] * 10**8] }}",
        "{{ ([1] * 10**8) | tojson }}",
        "{{ [nope] }}",
        "{% set n = namespace() %}{% set n.s = n %}{{ n }}",
        "{% set n = namespace(s=1) %}{% for a in range(90000) %}{% set n.s = [n.s] %}{% endfor %}{{ n.s }}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "{% set n = namespace(s='x') %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    ] {
        let expanded = render(body);
        assert!(expanded.scripts.is_empty(), "{body}");
        expanded.only_complaint();
    }
}

#[test]
fn positions_are_those_of_the_template() {
    let text =
        "## template: jinja\n#cloud-config\n{% for n in range(5) %}\nk{{ n }}: 1\n{% endfor %}\n\nlast: 1\n";
    let merged = expand_one(text).merged;
    assert_eq!(["k0", "k4", "last"].map(|key| merged.get(key).unwrap().position.line), [4, 4, 7]);
}

#[test]
fn unknown_variables_become_placeholders() {
    let text = "## template: jinja\n#cloud-config\na: {{ ds.meta_data.name.split('.')[0] | lower }}\n\
        b: [{% for k in keys %}{{ k.x }}{% endfor %}]\nc: {{ range(2) | list }}";
    let expanded = expand_all(&[], &instance(text), true);
    assert_eq!(expanded.clean_json(), json!({"a": "known-at-boot", "b": ["known-at-boot"], "c": [0, 1]}));
    let lines: Vec<_> = expanded.problems.iter().map(|note| note.position.unwrap().line).collect();
    assert_eq!(lines, [3, 4]);
}

#[test]
fn filling_fails_on_an_undefined_name() {
    let fill =
        |source| crate::userdata::template::fill(source, [("a".into(), json!(1))].into_iter().collect());
    assert_eq!(fill("{{ a }}\n").as_deref(), Some("1\n"));
    assert_eq!(fill("{{ b }}\n"), None);
}
