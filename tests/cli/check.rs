use serde_json::json;

use crate::images::{Kind, make_image};
use crate::scratch::{KEY_A, Ran, Scratch};
use crate::{meta_data, network_config};

impl Scratch {
    pub fn check_file(&self, name: &str, text: &str, options: &[&str]) -> Ran {
        std::fs::write(self.path(name), text).unwrap();
        Ran::of(self.command().current_dir(self.path("")).args(["check", name]).args(options))
    }
}

#[test]
fn a_sound_seed_passes_whatever_this_system_holds() {
    let scratch = Scratch::new();
    scratch.put("etc/firstlight/config.d/a.yaml", "nonsense: [").put("etc/cloud/cloud.cfg", "nonsense: [");
    let before = scratch.stamps(&[""]);
    assert_eq!(scratch.run(&["check", "--strict", &scratch.usual_seed()]).clean().out, "");
    assert_eq!(scratch.stamps(&[""]), before);
}

#[test]
fn all_problems_of_all_files_come_at_once() {
    let scratch = Scratch::new();
    let seed = scratch.seed(&[
        ("meta-data", "instance-id: a\nlocal-hostname: a b\n"),
        ("network-config", &network_config("eth0", "192.0.2.300/24")),
        ("user-data", "password: hunter2\nwrite_file: []\n"),
        ("vendor-data", "## template: jinja\n#cloud-config\nhostname: {{ ds.meta_data.nmae }}\n"),
    ]);
    let out = scratch.run(&["check", &seed]).exits(1).hides("hunter2").out.replace(&format!("{seed}/"), "");
    let expected = [
        ("meta-data:2:17: error: ", "host name"),
        ("network-config:3:22: error: ", "192.0.2.300"),
        ("user-data:1:1: error: ", "add `#cloud-config`"),
        ("user-data:2:1: warning: ", "did you mean `write_files`?"),
        ("vendor-data:3:1: error: ", "`ds.meta_data.nmae` is undefined"),
    ];
    assert_eq!(out.lines().count(), expected.len(), "{out}");
    for (line, (start, words)) in out.lines().zip(expected) {
        assert!(line.starts_with(start) && line.contains(words), "{line}");
    }
}

#[test]
fn a_warning_fails_only_when_strict() {
    let scratch = Scratch::new();
    let check = |options: &[&str]| scratch.check_file("a.yaml", "#cloud-config\nruncmds: [x]\n", options);
    check(&[]).exits(0);
    let problem = json!({"severity": "warning", "file": "a.yaml", "line": 2, "column": 1,
        "message": "`runcmds` is not a cloud-config key and was ignored", "hint": "did you mean `runcmd`?"});
    assert_eq!(
        check(&["--strict", "--json"]).exits(1).json(),
        json!({"schema": 1, "ok": false, "problems": [problem], "unchecked": [], "notes": []})
    );
}

#[test]
fn a_lone_file_is_recognised_by_name_or_content() {
    let scratch = Scratch::new();
    for (name, text, words) in [
        ("meta-data", "hostname: a b", "host name"),
        ("a", "instance-id: a\npublic-key: x", "did you mean `public-keys`?"),
        ("meta_data.json", "{}", "`uuid` is missing"),
        ("a", r#"{"uuid": "a", "hostname": "a b"}"#, "host name"),
        ("a", "version: 2\nbonds: {b0: {interfaces: [b0]}}", "b0"),
        ("a", "iface eth0 inet static\n address x\n", "`x`"),
        ("vendor-data", "runcmds: [x]", "did you mean `runcmd`?"),
        ("a", "runcmd: [x]", "add `#cloud-config`"),
        ("a", "#cloud-config\nwrite_files: [{path: /a, permissions: 644}]", "permissions"),
        ("a.iso", "\0\0\0", "not a known file system"),
    ] {
        let out = scratch.check_file(name, text, &["--strict"]).exits(1).out;
        assert!(out.starts_with(&format!("{name}:")) && out.contains(words), "{text}: {out}");
    }
    assert!(
        scratch.run(&["check", "/no/such/seed"]).exits(1).out.starts_with("/no/such/seed: error: No such")
    );
}

#[test]
fn what_only_a_boot_knows_is_no_mistake() {
    let scratch = Scratch::new();
    let template = "## template: jinja\n#cloud-config\nhostname: {{ local_hostname }}\n\
        ssh_authorized_keys: {{ ds.meta_data.instance_data.v1.public_keys }}\n";
    assert_eq!(scratch.check_file("a", template, &["--strict"]).clean().out, "");
    scratch.check_file("a", &format!("{template}runcmds: {{{{ x }}}}\n"), &["--strict"]).exits(1);
    let include = scratch.check_file("a", "#include\nhttp://127.0.0.1:1/a?hunter2\n", &["--strict"]);
    include.clean().says("not checked: the include http://127.0.0.1:1/a").hides("hunter2");
}

#[test]
fn a_renderer_adds_what_it_cannot_express() {
    let scratch = Scratch::new();
    let text =
        "version: 2\nethernets: {eth0: {dhcp4: true, routing-policy: [{from: 192.0.2.0/24, table: 9}]}}";
    scratch.check_file("network-config", text, &["--strict"]).clean();
    scratch.check_file("network-config", text, &["--strict", "--renderer", "dracut"]).exits(1);
}

#[test]
fn an_image_is_read_whatever_its_name() {
    if !Kind::Fat12.available() {
        return;
    }
    let scratch = Scratch::new();
    let (image, meta_data) = (scratch.path("user-data.img"), meta_data("a", "b", &[KEY_A]));
    let files: [(&str, &[u8]); 2] =
        [("meta-data", meta_data.as_bytes()), ("user-data", b"#cloud-config\na: [")];
    make_image(Kind::Fat12, "CIDATA", &files, &image);
    assert!(
        scratch.run(&["check", image.to_str().unwrap()]).exits(1).out.contains("user-data.img/user-data:")
    );
}
