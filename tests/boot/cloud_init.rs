//! The compatibility package: what tools and other units expect of cloud-init.

use std::fs;
use std::process::Command;

use crate::harness::host::{run, shell};
use crate::harness::{Agent, Disc, Guest, Lab, NetworkManager};
use crate::packages::build_packages;

pub const MAC: &str = "52:54:00:00:00:01";
pub const ADDRESS: &str = "192.0.2.10";
const PACKER: &str = "while [ ! -f /var/lib/cloud/instance/boot-finished ]; do sleep 1; done";
const UNITS: &str = "cloud-init-local cloud-init-network cloud-init cloud-config cloud-final \
    cloud-config.target cloud-init.target firstlight.target";

/// Each with the unit that it follows, the one that wants it, and what it must find there.
const FOLLOWERS: [(&str, &str, &str); 5] = [
    ("cloud-final.service", "cloud-init.target", "/srv/runcmd"),
    ("cloud-init.target", "cloud-init.target", "/srv/runcmd"),
    ("firstlight.target", "firstlight.target", "/srv/runcmd"),
    ("cloud-init.service", "multi-user.target", "/srv/per-instance"),
    ("cloud-config.target", "multi-user.target", "/srv/per-instance"),
];

pub fn seed(lab: &Lab, runcmd: &str) -> Disc {
    let key = lab.public_key();
    let nic = format!("{{match: {{macaddress: '{MAC}'}}, set-name: eth0, addresses: [{ADDRESS}/24]}}");
    let user_data = format!(
        "#cloud-config
bootcmd: ['cloud-init-per instance note sh -c \"echo ran >>/srv/per-instance\"']
runcmd: ['{runcmd}']
"
    );
    let files = [
        ("meta-data", format!("instance-id: first\nlocal-hostname: web-1\npublic-keys: [{key}]\n")),
        ("network-config", format!("version: 2\nethernets: {{eth0: {nic}}}\n")),
        ("user-data", user_data),
    ];
    Disc::iso("cidata", &files)
}

#[track_caller]
fn assert_runs(guest: &Guest, runs: usize, first_boot: bool) {
    assert_eq!(guest.ssh("cloud-init status --wait"), "status: done");
    assert_eq!(guest.status()["first_boot"], first_boot);
    assert_eq!(guest.ssh(&format!("{PACKER}; cat /srv/runcmd /srv/per-instance")).lines().count(), 2 * runs);
    assert_eq!(guest.ssh(&format!("systemctl is-active {UNITS}")), ["active"; 8].join("\n"));
}

#[test]
fn tools_and_units_wait_for_runcmd_and_sysprep_resets_the_machine() {
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    run(Command::new("make")
        .args(["-C", env!("CARGO_MANIFEST_DIR"), "install-compat"])
        .arg(format!("DESTDIR={}/compat", lab.dir().display())));
    shell(&lab.dir().join("compat"), "find . ! -type d -exec tar -cf ../compat.tar {} +");
    guest.file("/srv/compat.tar", fs::read(lab.dir().join("compat.tar")).unwrap());
    guest.prepare("tar -xf /srv/compat.tar -C /");
    for (index, (after, wanted_by, file)) in FOLLOWERS.into_iter().enumerate() {
        let unit = format!(
            "[Unit]\nAfter={after}\n[Service]\nType=oneshot\nExecStart=cp {file} /run/seen-{index}\n\
             [Install]\nWantedBy={wanted_by}\n"
        );
        guest.file(&format!("/etc/systemd/system/follower-{index}.service"), unit);
    }
    guest.prepare("cd /etc/systemd/system; systemctl --quiet enable follower-*; cd /");
    guest.file("/etc/cloud/clean.d/10-note", "#!/bin/sh\ntouch /run/cleaned\n");
    guest.file("/etc/cloud/clean.d/README", "not a script").prepare("chmod +x /etc/cloud/clean.d/10-note");
    let runcmd = "cloud-init single --name timezone; touch /run/begun; \
        until [ -e /srv/go ]; do sleep 1; done; cloud-init query instance_id >>/srv/runcmd";
    guest.nic(MAC).disc(seed(&lab, runcmd)).power_on().log_in("debian", ADDRESS);

    // `runcmd` goes on only once both loops are waiting.
    let waited = guest.ssh(&format!(
        "until [ -e /run/begun ]; do sleep 1; done
         ({PACKER}; cat /srv/runcmd) &
         (cloud-init status --wait >/dev/null; cat /srv/runcmd) &
         cloud-init status --format json | grep -e '\"stage\"' -e '\"status\"'
         ls /run/cloud-init/result.json /var/lib/cloud/instance/boot-finished 2>/dev/null || true
         systemctl is-active cloud-config cloud-final || true
         sudo touch /srv/go; wait"
    ));
    let expected = r#""stage": "modules-final", "status": "running" active inactive first first"#;
    assert_eq!(waited.split_whitespace().collect::<Vec<_>>().join(" "), expected);
    guest.check_units();
    assert_runs(&guest, 1, true);
    assert_eq!(guest.ssh("cat /run/seen-*"), "first\nfirst\nfirst\nran\nran");
    assert_eq!(guest.ssh("cloud-id; cloud-init query v1.local_hostname"), "nocloud\nweb-1");
    assert!(guest.ssh("cloud-init query userdata").starts_with("<redacted for non-root user>"));
    assert!(guest.ssh("cloud-init schema --system 2>&1 || true").contains("only root"));
    assert!(guest.sudo("cloud-init query userdata").starts_with("#cloud-config"));
    let verify = "cd /usr/lib/systemd/system; systemd-analyze verify --man=no firstlight.target cloud-* 2>&1";
    assert_eq!(guest.sudo(verify), "");
    let host_key = guest.host_key();

    guest.cut_power().boot("debian", ADDRESS);
    assert_runs(&guest, 1, false);
    assert_eq!(guest.ssh("cat /run/seen-*").lines().count(), FOLLOWERS.len());
    assert_eq!(guest.ssh("systemctl show --value -p ActiveState network-online.target"), "inactive");

    guest.sudo("rm -rf /var/lib/cloud");
    guest.shut_down().boot("debian", ADDRESS);
    assert_runs(&guest, 2, true);
    assert_ne!(guest.host_key(), host_key);
    guest.sudo("cloud-init clean; test -e /run/cleaned; test ! -e /var/lib/cloud/instances");
}

#[test]
fn the_debs_take_over_from_debians_cloud_init() {
    take_over(Agent::CloudInit, "/etc/systemd/network/10-cloud-init-eth0.network");
}

/// `theirs` is cloud-init's network file.
pub fn take_over(agent: Agent, theirs: &str) {
    let packages = build_packages();
    let lab = Lab::enter_with(agent);
    let mut guest = Guest::new(&lab);
    for name in ["main.deb", "compat.deb"] {
        guest.file(&format!("/srv/{name}"), fs::read(packages.path().join(name)).unwrap());
    }
    // cloud-init's default locale is not one that it can generate in this image, and it looks for a disc before udev does.
    guest.file("/etc/cloud/cloud.cfg.d/site.cfg", "locale: false\ndatasource_list: [NoCloud]\n");
    if agent.is_on_13() {
        guest.network_manager(NetworkManager::Ifupdown).kernel_argument("net.ifnames=0");
    }
    // The units of cloud-init's own boot are not under test.
    guest.nic(MAC).disc(seed(&lab, "echo ran >>/srv/runcmd")).power_on().log_in("debian", ADDRESS);
    let host_key = guest.host_key();
    // Older releases of the package mask their units by themselves.
    guest.sudo(&format!(
        "{PACKER}; test -f {theirs}
         dpkg --remove cloud-init
         DPKG_MAINTSCRIPT_PACKAGE=cloud-init deb-systemd-helper mask cloud-final.service
         test -L /etc/systemd/system/cloud-final.service
         dpkg --install /srv/main.deb /srv/compat.deb"
    ));

    guest.shut_down().boot("debian", ADDRESS);
    guest.ssh("cloud-init status --wait");
    assert!(!guest.console().contains("cloud.cfg"), "the settings that the old package left drew a remark");
    assert_eq!(guest.status()["first_boot"], false);
    assert_eq!(guest.host_key(), host_key);
    assert_eq!(guest.ssh(&format!("{PACKER}; cat /srv/runcmd /srv/per-instance")), "ran\nran");
    assert_eq!(guest.ssh(&format!("systemctl is-active {UNITS}")), ["active"; 8].join("\n"));
    guest.sudo(&format!("test ! -e {theirs}; test -f /var/lib/firstlight/cloud-init-network{theirs}"));
}
