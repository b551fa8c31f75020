//! A `runcmd` that fails, as its owner meets it: on the console, in `status` and `logs`, and once it is mended.

use serde_json::json;

use crate::harness::{Disc, Guest, Lab};
use crate::user_data::{ADDRESS, MAC};

const USER_DATA: &str = "## template: jinja
#cloud-config
ssh_authorized_keys: [@OWNER_KEY@]
runcmd:
  - echo joining as {{ v1.local_hostname }}
  - until test -e /var/go-on; do sleep 1; done
  - test -e /var/token || { seq 100; echo the token has expired >&2; exit 7; }
";
const FAILURE: &str = "runcmd exited with 7; see /var/log/firstlight/runcmd.log";
const VERDICT: &str = "s into the boot: error in runcmd; see `firstlight status`";

fn own_lines(guest: &Guest) -> Vec<String> {
    let console = guest.console();
    let lines = console.lines().filter_map(|line| line.split_once(" firstlight[")?.1.split_once("]: "));
    lines.map(|(_, text)| text.trim_end().to_owned()).collect()
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is missing or misplaced in:\n{text}")).1
    });
}

#[test]
fn it_is_shown_and_remembered_until_it_is_run_again() {
    let lab = Lab::enter();
    let uplink = format!("{{addresses: [{ADDRESS}/24], gateway4: 192.0.2.1}}");
    let seed = [
        ("meta-data", "instance-id: first\nlocal-hostname: node-1".to_owned()),
        ("network-config", format!("version: 2\nethernets: {{eth0: {uplink}}}")),
        ("user-data", USER_DATA.replace("@OWNER_KEY@", &lab.public_key())),
    ];
    let mut guest = Guest::new(&lab);
    guest.nic(MAC).kernel_argument("net.ifnames=0").disc(Disc::iso("cidata", &seed));
    guest.file("/etc/firstlight/config.d/compat.yaml", "cloud_init_files: true\n");
    guest
        .power_on()
        .wait_for_console("runcmd has started; its output goes to /var/log/firstlight/runcmd.log");

    // All that it takes to get in is there while the command is still at work.
    guest.wait_for_console("default route: via 192.0.2.1 on eth0").log_in("debian", ADDRESS);
    let (console, host_key) = (guest.console(), guest.host_key());
    for wanted in [
        "instance: first on nocloud",
        &format!("interface eth0 ({MAC}, up): {ADDRESS}/24"),
        &format!("key of debian: ssh-ed25519 {}", lab.run("ssh-keygen -lf owner.pub | cut -d' ' -f2")),
        "-----BEGIN SSH HOST KEY FINGERPRINTS-----",
        &guest.ssh("ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub"),
    ] {
        assert!(console.contains(wanted), "{wanted}:\n{console}");
    }
    let running = ["status: running", "running: runcmd for ", " s, output in /var/log/firstlight/runcmd.log"];
    assert_in_order(&guest.ssh("firstlight status"), &running);

    let followed = guest.sudo(
        "firstlight logs --follow >/tmp/logs & until grep -q joining /tmp/logs; do sleep 1; done
         touch /var/go-on; wait; cat /tmp/logs",
    );
    let story =
        ["] hostname: node-1", "runcmd| joining as node-1\n", "runcmd| 1\n", "runcmd| the token", FAILURE];
    assert_in_order(&followed, &story);
    assert_eq!(followed.matches("joining").count(), 1);
    assert_eq!(guest.sudo("firstlight logs"), followed);

    guest.wait_for_console(VERDICT).expect_failure_of("firstlight-final.service").check_units();
    let lines = own_lines(&guest);
    eprintln!("the first boot's console:\n{}", lines.join("\n"));
    for text in [lines.join("\n"), guest.sudo("journalctl --boot --identifier firstlight --output cat")] {
        assert_in_order(&text, &["runcmd| 82\n", "runcmd| 100\nruncmd| the token has expired\n", FAILURE]);
        assert!(!text.contains("runcmd| 81") && !text.contains("runcmd: runcmd"), "{text}");
    }
    assert!(lines.last().unwrap().ends_with(VERDICT));
    assert!(guest.sudo("firstlight user-data").contains("\n  - echo joining as node-1\n"));
    assert!(guest.ssh("firstlight user-data 2>&1 || true").contains("for root only"));

    let rerun = guest.sudo("firstlight apply 2>&1 || echo exit $?");
    assert_in_order(
        &rerun,
        &["runcmd failed earlier; `firstlight apply --only runcmd` runs it again", "exit 1"],
    );
    guest.shut_down().expect_no_failure().boot("debian", ADDRESS).wait_for_console(VERDICT);
    let status = guest.status();
    let step = status["steps"].as_array().unwrap().iter().find(|step| step["name"] == "runcmd").unwrap();
    assert_eq!(
        [&status["status"], &step["errors"], &step["earlier"]],
        [&json!("error"), &json!([FAILURE]), &json!(true)]
    );

    guest.sudo("! firstlight apply --only runcmd; touch /var/token; firstlight apply --only runcmd");
    assert_eq!(guest.status()["status"], "done");
    assert!(!guest.ssh("cat /run/cloud-init/result.json").contains("runcmd"));
    guest.shut_down().boot("debian", ADDRESS);
    assert_eq!((&guest.status()["status"], guest.host_key()), (&json!("done"), host_key));
    assert!(own_lines(&guest).len() <= 1, "a later boot said {:?}", own_lines(&guest));
}
