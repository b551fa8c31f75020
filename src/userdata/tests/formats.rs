use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;

#[test]
fn every_saved_and_packed_form_gives_the_same() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = |text: &str| -> [Vec<u8>; 8] {
        [
            text.into(),
            format!("\u{feff}{text}").into(),
            format!("\n \n{text}").into(),
            text.replace('\n', "\r\n").into(),
            utf16(&text.replace('\n', "\r\n")),
            gzip(text),
            gzip(gzip(text)),
            (STANDARD.encode(gzip(text)) + "\n").into(),
        ]
    };
    let message = multipart(&[("Content-Type: text/cloud-config", "a: é")]);
    for text in ["#cloud-config\na: é\n", "## template: jinja\n#Cloud-Config\na: {{ 'é' }}\n", &message] {
        forms(text).iter().for_each(|form| assert_eq!(expand_one(form).clean_json(), json!({"a": "é"})));
    }
    for form in forms("#!/bin/sh\necho é\n") {
        assert_eq!(expand_one(form).script_texts(), ["#!/bin/sh\necho é\n"]);
    }
}

#[test]
fn empty_forms_and_ignition_are_clean() {
    for text in ["#cloud-config", "{}", "# none\n", "#include\n", r#"{"ignition": {"version": "3.4.0"}}"#] {
        assert_eq!(expand_one(text).clean_json(), Json::Null, "{text}");
    }
    assert_eq!(expand_one("#cloud-config\n{}").clean_json(), json!({}));
}

#[test]
fn a_script_with_a_binary_tail_stays_as_it_is() {
    let script = b"#!/bin/sh\nexit\n\xff\r\n\0";
    assert_eq!(expand_one(script).scripts[0].bytes.expose(), script);
}

#[test]
fn what_is_not_used_is_named_with_a_fix() {
    for (text, expected) in [
        (
            "password: hunter2",
            "user-data:1:1: this is in no known format, and was ignored; add `#cloud-config`",
        ),
        ("# cloud-config\na: 1", "write the first line as `#cloud-config`"),
        ("---\n#cloud-config\na: 1", "move `#cloud-config` to the first line"),
        (&STANDARD.encode("#cloud-config\na: 1"), "it is base64"),
        ("#cloud-config\n## template: jinja\na: '{{ b }}'", "2:1: `## template: jinja` has no effect"),
        ("#cloud-config\n- hunter2", "must be a mapping"),
        ("#cloud-config\npassword: *hunter2", "not valid YAML"),
        ("#part-handler\n", "not supported"),
        (&multipart(&[("Content-Type: text/cloudconfig", "a: 1")]), "5:1: this part has an unknown type"),
    ] {
        let complaint = expand_one(text).only_complaint();
        assert!(complaint.contains(expected), "{complaint}");
    }
}

#[test]
fn scripts_get_safe_names_and_their_order() {
    let named =
        |name: &str| format!("Content-Type: text/x-shellscript\nContent-Disposition: a; filename=\"{name}\"");
    let mut instance = instance(multipart(&[
        (&named("z"), "#!/bin/sh\n1"),
        (&named("../a b"), "#!/bin/sh\n2"),
        (&named("z"), "#!/bin/sh\n3"),
        ("Content-Type: text/x-shellscript-per-boot", "4"),
        ("Content-Type: text/plain", "#cloud-boothook\n#!/bin/bash\n5"),
        ("Content-Type: text/x-shellscript-per-once\nContent-Transfer-Encoding: base64", "Ng=="),
    ]));
    instance.vendor_data.push(document("vendor-data", "#!/bin/sh\n7"));
    let expanded = expand_all(&[], &instance, false);
    let names: Vec<_> = expanded.scripts.iter().map(|script| script.name.as_str()).collect();
    assert_eq!(names, ["vendor-part-001", "part-005", "part-006", "part-004", "_a_b", "z", "z-2"]);
    assert_eq!(expanded.script_texts()[1..4], ["#!/bin/bash\n5", "#!/bin/sh\n6", "#!/bin/sh\n4"]);
    assert_eq!(expanded.scripts[1].kind, ScriptKind::Boothook);
}

#[test]
fn a_message_cut_anywhere_is_never_taken_for_whole() {
    let whole =
        multipart(&[("Content-Type: text/cloud-config", "a: 1"), ("X: y", "#!/bin/sh\nrm -r /tmp/x")]);
    for end in 1..whole.trim_end().len() {
        assert!(!expand_one(&whole[..end]).problems.is_empty(), "{end}");
    }
}

#[test]
fn a_part_keeps_the_lines_of_the_file_and_fails_alone() {
    let kind = "Content-Type: text/cloud-config";
    let expanded = expand_one(multipart(&[(kind, "a: 1"), (kind, "b: 1\nc: \"hunter2")]));
    assert!(expanded.only_complaint().starts_with("user-data:12:4: "), "{:?}", expanded.problems);
    assert_eq!(expanded.merged.get("a").unwrap().position.line, 7);
}

#[test]
fn an_archive_holds_typed_and_untyped_items() {
    let expanded = expand_one(
        "#cloud-config-archive\n- 'a: 1'\n- {type: text/cloud-boothook, content: b}\n\
         - {content: '#!/bin/sh', filename: c}",
    );
    assert_eq!(expanded.clean_json(), json!({"a": 1}));
    assert_eq!(expanded.script_texts(), ["#!/bin/sh\nb", "#!/bin/sh"]);
}

#[test]
fn bombs_are_refused_by_name() {
    let onion = (0..50).fold(b"#cloud-config".to_vec(), |inner, _| gzip(inner));
    for (bytes, limit) in [
        (gzip(vec![b'#'; 1 << 20]).repeat(17), "limit of 16 MiB"),
        (onion, "limit of 40 wrappers"),
        (multipart(&[("X: y", "#!/bin/sh"); 2000]).into(), "limit of 1024 parts"),
    ] {
        assert!(expand_one(bytes).only_complaint().contains(limit), "{limit}");
    }
}

#[test]
fn coreos_addresses_replace_only_what_is_no_shell_variable() {
    let expand =
        |text: &str| expand_all(&[], &with_metadata(text, json!({"local-ipv4": "192.0.2.1"})), false);
    let coreos = expand("#cloud-config\ncoreos: {}\na: $private_ipv4:1 \\$private_ipv4 <$public_ipv4>");
    assert_eq!(coreos.merged.to_json()["a"], "192.0.2.1:1 $private_ipv4 <>");
    assert!(coreos.only_complaint().contains("3:1: the platform gives no `$public_ipv4`"));
    for (given, expected) in [
        ("$private_ipv4 $private_ipv4_b $public_ipv4", "192.0.2.1 $private_ipv4_b $public_ipv4"),
        ("private_ipv4=1; echo $private_ipv4", "private_ipv4=1; echo $private_ipv4"),
        ("read private_ipv4; echo $private_ipv4", "read private_ipv4; echo $private_ipv4"),
    ] {
        assert_eq!(expand(&format!("#cloud-config\na: {given}")).clean_json()["a"], expected);
    }
    assert_eq!(expand("#!/bin/sh\n$private_ipv4").script_texts(), ["#!/bin/sh\n$private_ipv4"]);

    let address = json!({"privateIpAddress": "10.0.0.4", "publicIpAddress": ""});
    let azure =
        with_metadata("", json!({"imds": {"network": {"interface": [{"ipv4": {"ipAddress": [address]}}]}}}));
    assert_eq!(coreos::addresses(&azure), [("COREOS_PRIVATE_IPV4", "10.0.0.4".to_owned())]);
}
