//! What an earlier release stored. The fixture never changes: every later release must open it whole.

use serde_json::Value;

use crate::scratch::Scratch;

const FORMAT_1: [(&str, &str); 2] = [
    ("var/lib/firstlight/state.json", include_str!("../fixtures/state-1/state.json")),
    ("var/lib/firstlight/instance.json", include_str!("../fixtures/state-1/instance.json")),
];

/// The files are put on one line, so that Firstlight has to write them anew.
fn upgraded() -> Scratch {
    let scratch = Scratch::new();
    for (path, text) in FORMAT_1 {
        scratch.put(path, text.replace('\n', ""));
    }
    scratch
}

/// A later release may add fields.
fn assert_keeps(new: &Value, old: &Value, path: &str) {
    match (new, old) {
        (_, Value::Object(old)) => {
            old.iter().for_each(|(key, old)| assert_keeps(&new[key], old, &format!("{path}.{key}")));
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).for_each(|(new, old)| assert_keeps(new, old, &format!("{path}[]")));
        }
        _ => assert_eq!(new, old, "{path}"),
    }
}

#[test]
fn a_later_boot_from_format_1_changes_nothing_and_loses_nothing() {
    let scratch = upgraded();
    let before = scratch.stamps(&["etc", "home", "root"]);
    scratch.run(&["apply"]).clean();
    assert_eq!(scratch.stamps(&["etc", "home", "root"]), before);
    let status = scratch.status();
    assert!(status["instance_id"] == "one" && status["first_boot"] == false, "{status}");
    // `bootcmd` comes from the stored include. The script that runs once has run.
    assert!(
        status.to_string().contains("bootcmd waits") && !status.to_string().contains("once.sh"),
        "{status}"
    );
    for (path, old) in FORMAT_1 {
        let new = scratch.read(path);
        assert!(new.contains('\n'), "{path} was not rewritten");
        assert_keeps(&serde_json::from_str(&new).unwrap(), &serde_json::from_str(old).unwrap(), path);
    }
}

#[test]
fn the_network_of_format_1_can_be_rendered_again() {
    let scratch = upgraded();
    scratch.run(&["apply", "--renderer", "netplan"]).exits(0);
    let netplan: String = scratch.texts("etc/netplan").into_values().collect();
    assert!(netplan.contains("802.3ad") && netplan.contains("192.0.2.10/24"), "{netplan}");
}

#[test]
fn a_newer_format_of_either_file_is_refused_without_damage() {
    for (path, text) in FORMAT_1 {
        let scratch = upgraded();
        let before =
            scratch.put(path, text.replace("\"format\": 1", "\"format\": 2")).stamps(&["etc", "var"]);
        scratch.run(&["apply", "--stage=early"]).exits(1);
        assert!(scratch.run(&["status", "--wait"]).exits(1).out.contains("has format 2"));
        let seed = scratch.seed(&[("meta-data", "instance-id: two"), ("user-data", "")]);
        for command in [&["apply"][..], &["apply", "--seed", &seed], &["clean"], &["clean", "--network"]] {
            scratch.run(command).exits(1).says("has format 2");
            assert_eq!(scratch.stamps(&["etc", "var"]), before, "{command:?}");
        }
    }
}
