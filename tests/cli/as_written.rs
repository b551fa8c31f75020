//! Input that was written for PyYAML, Jinja2 and Python's `email`, and slips that they let pass.

use crate::meta_data;
use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Scratch};

const NO_VALUE: &str = "a key with no value";

fn file(content: &str) -> String {
    format!("#cloud-config\nwrite_files:\n- path: /out\n  content: {content}\n")
}

fn seed_with(scratch: &Scratch, name: &str, bytes: &[u8]) -> String {
    let seed = scratch.seed(&[("meta-data", "instance-id: one\n"), ("user-data", "")]);
    std::fs::write(format!("{seed}/{name}"), bytes).unwrap();
    seed
}

fn archive(parts: impl Iterator<Item = String>) -> String {
    format!("#cloud-config-archive\n{}", serde_json::json!(parts.collect::<Vec<_>>()))
}

#[test]
fn a_slip_in_braces_is_named_without_its_text() {
    for body in [
        "write_files: [{path: /k, permissions:'0600'}]",
        "users: [{name: ann, groups: adm, sudo}]",
        "users: [{name: ann, plain_text_passwd: ab,hunter2}]",
    ] {
        Scratch::new().cloud_config(body).says("user-data:2:").says(NO_VALUE).hides("hunter2");
    }
    let scratch = Scratch::new();
    scratch
        .apply(&scratch.nocloud("instance-id: a", "version: 2\nethernets:\n  eth0: {dhcp4:true}"))
        .says(NO_VALUE);
    scratch.apply(&scratch.nocloud("{instance-id: b, local-hostname:web1}", "")).says(NO_VALUE);
    Scratch::new().cloud_config("write_files: [{path: /k, owner: , append: null, \"defer\" :}]").clean();
}

#[test]
fn a_tag_is_named_without_its_text() {
    for text in
        ["#cloud-config\npassword: !hunter2", &file("!hunter2 a.txt"), &file("!!hunter2 a"), &file("! a")]
    {
        Scratch::new().apply_user_data("one", &[], text).says("is a YAML tag").hides("hunter2");
    }
    Scratch::new().apply_user_data("one", &[], &file("!!str 1")).clean();
}

#[test]
fn a_byte_that_is_not_utf_8_costs_no_other_value() {
    let (scratch, head) =
        (Scratch::new(), format!("instance-id: a\nlocal-hostname: web1\npublic-keys: {KEY_A} Jos"));
    let seed = seed_with(&scratch, "meta-data", &[head.as_bytes(), b"\xe9@PC\n"].concat());
    scratch.apply(&seed).exits(0).says("meta-data:3:").says("not UTF-8");
    assert!(scratch.read(AUTHORIZED_KEYS).contains(KEY_A));
    assert_eq!(scratch.read("etc/hostname"), "web1\n");

    let scratch = Scratch::new();
    let seed = seed_with(&scratch, "user-data", &[file("a").as_bytes(), b"password: hunter2\xe9\n"].concat());
    scratch.apply(&seed).says("user-data:5:18: a byte that is not UTF-8").hides("hunter2");
    assert_eq!(scratch.read("out"), "a");
}

#[test]
fn a_no_break_space_is_named() {
    for (body, at) in [
        ("hostname:\u{a0}a\ntimezone: UTC", "2:10"),
        ("timezone: UTC\nhostname:\u{a0}a\n", "3:10"),
        ("users:\n- name:\u{a0}a", "3:3"),
        ("chpasswd:\n\u{a0}\u{a0}expire: false", "3:1"),
    ] {
        Scratch::new().cloud_config(body).says(&format!("user-data:{at}: ")).says("no-break space");
    }
    Scratch::new().apply_user_data("one", &[], &file("10\u{a0}km")).clean();
}

#[test]
fn meta_data_nested_to_the_limit_is_stored_and_read_back() {
    let (scratch, deep) = (Scratch::new(), "[".repeat(127) + &"]".repeat(127));
    let template = format!("## template: jinja\n{}", file("n{{ ds.meta_data.a | length }}"));
    let seed =
        scratch.seed(&[("meta-data", &format!("instance-id: a\na: {deep}")), ("user-data", &template)]);
    scratch.apply(&seed).clean();
    scratch.reboot().apply(&seed).clean();
    assert_eq!(scratch.read("out"), "n1");
}

#[test]
fn parts_share_one_budget_and_plain_parts_outlive_it() {
    let levels: String =
        (0..5).map(|n| format!("a{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n},").repeat(10))).collect();
    let aliases = format!("#cloud-config\na0: &a0 x\n{levels}");
    let work = "## template: jinja\n#cloud-config\n{% for a in range(90000) %}{% endfor %}";
    for (greedy, limit) in [(&*aliases, "in all parts together"), (work, "limit")] {
        let (scratch, parts) =
            (Scratch::new(), std::iter::repeat_n(greedy.to_owned(), 20).chain([file("a")]));
        scratch.apply_user_data("one", &[KEY_A], &archive(parts)).exits(1).says(limit);
        assert!(scratch.has(AUTHORIZED_KEYS));
        assert_eq!(scratch.read("out"), "a");
    }
}

#[test]
fn yaml_that_only_pyyaml_reads() {
    for body in [
        "runcmd: [[su, -, core, -c, id], [cat, -]]",
        "runcmd: [a]#comment",
        "{runcmd:[a]}",
        "final_message:\n|\n  a",
        "final_message: |2\n # a\n",
        "final_message: &k hostname\n*k: a",
    ] {
        Scratch::new().cloud_config(body).clean();
    }
    let scratch = Scratch::new();
    scratch.apply_user_data("one", &[], &(file("'[a, -, b]'") + "runcmd: [[su, -]]")).clean();
    assert_eq!(scratch.read("out"), "[a, -, b]");
}

#[test]
fn an_unquoted_key_whose_comment_holds_a_colon() {
    for comment in ["work: laptop", "a: b: c", "old:"] {
        let scratch = Scratch::new();
        let meta_data = format!("instance-id: a\npublic-keys:\n  - {KEY_A} {comment}\n");
        let user_data = format!("#cloud-config\nssh_authorized_keys:\n  - {KEY_B} {comment}\n");
        scratch.apply(&scratch.seed(&[("meta-data", &meta_data), ("user-data", &user_data)])).clean();
        for key in [KEY_A, KEY_B] {
            assert!(scratch.read(AUTHORIZED_KEYS).contains(&format!("{key} {comment}\n")));
        }
    }
}

#[test]
fn mime_typed_by_hand() {
    let (head, kind, part) =
        ("Content-Type: multipart/mixed; boundary=B\n", "Content-Type: text/cloud-config\n", file("a"));
    for body in [
        format!("--B\n{kind}\n{part}--B--\n"),
        format!("\n--B\n{kind}{part}--B--"),
        format!("\n--B \n{part}"),
    ] {
        let scratch = Scratch::new();
        scratch.apply_user_data("one", &[], &format!("{head}{body}")).clean();
        assert_eq!(scratch.read("out"), "a");
    }
    let scratch = Scratch::new();
    let seed = seed_with(&scratch, "user-data", format!("{head}\n--B\n{kind}\n{part}").as_bytes());
    scratch.run(&["apply", "-v", "--seed", &seed]).clean().says("no closing boundary");
    Scratch::new()
        .apply_user_data("one", &[], &format!("{head}\n--C\n{part}--C--"))
        .exits(1)
        .says("has no parts");
    Scratch::new()
        .apply_user_data("one", &[], &format!("{head}\n--B\n--B--\n{part}"))
        .says("outside the message's");
}

#[test]
fn jinja_as_python_runs_it() {
    for (template, expected) in [
        ("{% set l = [] %}{% do l.append('a') %}{{ l | join }}", "a"),
        (
            "{% set d = {'z': []} %}{% do d.update(a=1) %}{% do d.z.extend('xy') %}{{ d }}",
            "{'z': ['x', 'y'], 'a': 1}",
        ),
        ("{{ 'n%03d' % 7 }} {{ 'a.b.c'.rsplit('.', 1)[0] }} {{ 2 * 5 % 3 }}", "n007 a.b 1"),
        ("{% if ds.meta_data.role == 'db' %}db{% else %}web{% endif %}", "web"),
        ("{{ 'a' in ds.meta_data.roles }} {{ role | lower != 'db' }}", "False True"),
        ("{{ v1['instance-id'] }} {{ sys_info.dist[0] }} {{ merged_system_cfg.timezone }}", "one debian UTC"),
    ] {
        let (scratch, text) = (Scratch::new(), file(&format!("\"{template}\"")));
        scratch.put("etc/cloud/cloud.cfg", "timezone: UTC").put("usr/share/zoneinfo/UTC", "");
        scratch.apply_user_data("one", &[], &format!("## template: jinja\n{text}")).clean();
        assert_eq!(scratch.read("out"), expected);
    }
    for printed in ["{{ ds.meta_data.role }}", "{{ 'a%s' % ds.meta_data.role }}"] {
        let text = format!("## template: jinja\n{}", file(printed));
        Scratch::new().apply_user_data("one", &[], &text).exits(1).says("`ds.meta_data.role` is undefined");
    }
}

#[test]
fn openstack_gives_templates_its_other_documents() {
    let scratch = Scratch::new();
    let text = file("'{{ ds.ec2_metadata.local_ipv4 }} {{ ds.network_json.links }}'");
    let seed = scratch.seed(&[
        ("openstack/latest/meta_data.json", r#"{"uuid": "a"}"#),
        ("openstack/latest/network_data.json", r#"{"links": []}"#),
        ("openstack/latest/user_data", &format!("## template: jinja\n{text}")),
        ("ec2/latest/meta-data.json", r#"{"local-ipv4": "192.0.2.1"}"#),
    ]);
    scratch.apply(&seed).exits(0);
    assert_eq!(scratch.read("out"), "192.0.2.1 []");
}

#[test]
fn another_spelling_of_a_key_is_taken_with_a_note() {
    let (scratch, text) = (Scratch::new(), file("a").replace("write_files", "write-files") + "RunCmd: [a]");
    let seed = scratch.seed(&[("meta-data", &meta_data("one", "a", &[])), ("user-data", &text)]);
    let ran = scratch.run(&["apply", "-v", "--seed", &seed]).clean();
    ran.says("`RunCmd` was taken for `runcmd`").says("`write-files` was taken for `write_files`");
    assert_eq!(scratch.read("out"), "a");
}
