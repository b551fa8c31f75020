use super::*;

#[test]
fn the_later_part_chooses_the_rule() {
    let first = "{l: [1, 2], s: a, m: {x: 1}}";
    for (rule, expected) in [
        ("null", json!({"l": [3], "s": "b", "m": {"y": 2}})),
        (
            "'list(append)+dict(no_replace,recurse_list)+str()'",
            json!({"l": [1, 2, 3], "s": "a", "m": {"x": 1, "y": 2}}),
        ),
        (
            "[{name: list, settings: [prepend]}, {name: dict, settings: [recurse_array, recurse_str]}, [str, append]]",
            json!({"l": [3, 1, 2], "s": "ab", "m": {"x": 1, "y": 2}}),
        ),
        ("'dict(recurse_list)+list()'", json!({"l": [3, 2], "s": "a", "m": {"x": 1, "y": 2}})),
        ("'dict()+list(append)'", json!({"l": [1, 2], "s": "a", "m": {"x": 1, "y": 2}})),
    ] {
        let second = format!("{{l: [3], s: b, m: {{y: 2}}, merge_how: {rule}}}");
        let kind = "Content-Type: text/cloud-config";
        assert_eq!(expand_one(multipart(&[(kind, first), (kind, &second)])).clean_json(), expected, "{rule}");
    }
}

#[test]
fn a_header_can_give_the_rule_and_null_can_delete() {
    let header = "Merge-Type: dict(allow_delete,recurse_list)+list(append)";
    let message =
        multipart(&[("X: y", "#cloud-config\n{a: [1], b: 2}"), (header, "#cloud-config\n{a: [2], b: ~}")]);
    assert_eq!(expand_one(message).clean_json(), json!({"a": [1, 2]}));
}

#[test]
fn slips_in_a_rule_are_named() {
    let complaint = |rule: &str| expand_one(format!("#cloud-config\nmerge_how: {rule}")).only_complaint();
    assert!(complaint("dict()+list(apend)").ends_with("did you mean `append`?"));
    assert!(complaint("list(append)").contains("names no `dict` merger"));
    assert!(complaint("hunter2").contains("unknown merger"));
}

#[test]
fn layers_merge_mappings_and_replace_the_rest() {
    let baked = [
        document("cloud.cfg", "## template:jinja\nm: {image: {{ 1 }}}\ncleared: 1"),
        document("a.cfg", "m: {drop_in: 1}"),
    ];
    let layered = |user_data: &str| {
        let vendor_data = vec![document("vendor-data", "m: {vendor: 1}\nrun-cmd: [v, w]")];
        expand_all(&baked, &Instance { vendor_data, ..instance(user_data) }, false)
    };
    let all = layered("#cloud-config\nm: {user: 1}\nrun_cmd: [u]\ncleared:");
    let m = json!({"image": 1, "drop_in": 1, "vendor": 1, "user": 1});
    assert_eq!(all.clean_json(), json!({"m": m, "cleared": null, "run-cmd": ["u"]}));
    assert_eq!(all.parts.iter().map(|part| part.baked).collect::<Vec<_>>(), [true, true, false, false]);
    let without = layered("#cloud-config\nvendor_data: {enabled: false}");
    assert_eq!(without.clean_json(), json!({"m": {"image": 1, "drop_in": 1}, "cleared": 1}));
}
