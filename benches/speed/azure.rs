//! Azure against the mock fabric: beside Afterburn, with no lease, and on a Stack without IMDS.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::fabric::certificates::owner;
use crate::fabric::ovf::Ovf;
use crate::fabric::{ADDRESSES, ASSET_TAG, Cloud, Endpoint, Fabric, MAC, SWAPPED_VM_ID, Stack};
use crate::images::{Kind, make_image};
use crate::measure::{milliseconds, report_ratio, report_times, sample, time};
use crate::namespace::ip;
use crate::scratch::{KEY_A, Scratch};
use crate::{afterburn, tools};

const DELAY: Duration = Duration::from_millis(20);

pub fn run() {
    for address in ADDRESSES {
        ip(&format!("address add {address}/32 dev lo"));
    }
    time_to_ready("apply to Ready, no lease", 11, || Cloud::azure(&[KEY_A]), None);
    let disc = Ovf::linux("web", "ops").fingerprint(&owner().fingerprint());
    time_to_ready(
        "apply to Ready, Stack with IMDS at 500",
        5,
        || Cloud::stack(Stack::Answers500),
        Some(&disc),
    );
    beside_afterburn();
}

fn slow_fabric(cloud: Cloud) -> Fabric {
    let fabric = Fabric::start(cloud);
    fabric.server.set_delay(DELAY);
    fabric
}

/// A whole first boot, up to the moment at which the fabric has the report.
fn time_to_ready(what: &str, count: usize, cloud: fn() -> Cloud, disc: Option<&Ovf>) {
    let first_boot = || {
        let (scratch, fabric) = (Scratch::new(), slow_fabric(cloud()));
        scratch.dmi("chassis_asset_tag", ASSET_TAG).dmi("product_uuid", SWAPPED_VM_ID).nic("eth0", MAC);
        if let Some(ovf) = disc {
            make_image(Kind::Iso, "disc", &[("ovf-env.xml", ovf.xml().as_bytes())], &scratch.device("sr0"));
        }
        let start = Instant::now();
        scratch.run(&["apply"]).exits(0);
        assert_eq!(fabric.states(), ["Ready"]);
        assert!(
            scratch.has("etc/hostname") && scratch.read("home/ops/.ssh/authorized_keys").contains("ssh-")
        );
        fabric.requests(Endpoint::Health)[0].request.arrived - start
    };
    report_times(what, sample(count, first_boot));
}

fn beside_afterburn() {
    let (scratch, fabric) = (Scratch::new(), slow_fabric(Cloud::azure(&[KEY_A])));
    give_lease_and_user(&scratch);
    let (hostname, ssh) = (scratch.root.join("etc/hostname"), scratch.root.join("home/core/.ssh"));
    let provision = |mut agent: Command, hostname_option: &Path| {
        let _ = (fs::remove_file(&hostname), fs::remove_dir_all(&ssh));
        agent.arg("--provider=azure").arg(format!("--hostname={}", hostname_option.display()));
        let taken = time(agent.args(["--ssh-keys=core", "--check-in"]));
        assert!(fs::read_to_string(&hostname).unwrap().ends_with("-name\n"));
        assert!(fs::read_to_string(ssh.join("authorized_keys.d/afterburn")).unwrap().contains(KEY_A));
        assert_eq!(fabric.states(), ["Ready"]);
        fabric.cloud().reports.clear();
        taken
    };
    let with_certificates = || {
        let mut command = tools::command("afterburn");
        command.env_clear();
        command
    };
    let version = with_certificates().arg("--version").output().ok();
    let rounds = sample(31, || {
        let theirs = [afterburn::command(&scratch), with_certificates()];
        (
            provision(scratch.command(), Path::new("/etc/hostname")),
            version.as_ref().map(|_| theirs.map(|command| provision(command, &hostname))),
        )
    });

    let ours = report_times("name, keys and check-in: Firstlight", rounds.iter().map(|round| round.0));
    report_ratio("ratio to two round trips", ours / milliseconds(2 * DELAY), 1.2);
    let Some(version) = version else {
        return println!("  afterburn is not on PATH, so there is no comparison: make afterburn");
    };
    let what = format!("name, keys and check-in: {}", String::from_utf8_lossy(&version.stdout).trim());
    let theirs = report_times(&what, rounds.iter().filter_map(|round| Some(round.1?[0])));
    report_ratio("ratio to Afterburn", ours / theirs, 0.5);
    report_times(
        "the same, loading the system's certificates",
        rounds.iter().filter_map(|round| Some(round.1?[1])),
    );
}

fn give_lease_and_user(scratch: &Scratch) {
    // Afterburn looks for leases by the index of each NIC, and the namespace's only one is `lo`.
    scratch.fact("run/systemd/netif/leases/1", "ADDRESS=10.0.0.4\nOPTION_245=a83f8110\n");
    scratch.put("etc/passwd", "core:x:0:0::/home/core:/bin/sh\n").put("home/core/.profile", "");
    afterburn::show_it(scratch, "core", "home/core");
}
