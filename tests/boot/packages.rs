//! The packages of the last commit, wrapped around this build's binary.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::host::{run, shell, wait_for};
use crate::harness::{Agent, Disc, Guest, Lab};

const ADDRESS: &str = "192.0.2.10";
const STAGES: &str = "firstlight-early firstlight-online firstlight-final";

/// The debs, and the RPMs as `rpm.tar` and `rpm-post`. Before the lab, as `make` may install tools.
pub fn build_packages() -> TempDir {
    let dir = TempDir::new().unwrap();
    run(Command::new("strip").arg(env!("CARGO_BIN_EXE_firstlight")).arg("-o").arg(dir.path().join("binary")));
    run(Command::new("make")
        .args(["-C", env!("CARGO_MANIFEST_DIR"), "deb", "rpm", "LINT="])
        .env("BINARY", dir.path().join("binary"))
        .env("PACKAGES", dir.path())
        // The guest unpacks them under emulation.
        .env("DPKG_DEB_COMPRESSOR_TYPE", "none"));
    shell(
        dir.path(),
        r"mv firstlight_*.deb main.deb; mv firstlight-compat_*.deb compat.deb
          rpm -qp --qf '%{POSTIN}\n' *.rpm >rpm-post
          mkdir files; cd files
          for rpm in ../*.rpm; do rpm2cpio $rpm | cpio --quiet -id; done
          find . ! -type d -exec tar -cf ../rpm.tar {} +",
    );
    dir
}

#[track_caller]
fn assert_provisioned(guest: &Guest) {
    assert_eq!(guest.ssh("cloud-init status --wait"), "status: done");
    assert_eq!(guest.status()["first_boot"], true);
    assert_eq!(guest.ssh("uname -n"), "web-1");
    let enabled = guest.ssh(&format!("systemctl is-enabled {STAGES} afterburn afterburn-checkin"));
    assert_eq!(enabled, "enabled\nenabled\nenabled\ndisabled\ndisabled");
    let verify =
        "cd /usr/lib/systemd/system; systemd-analyze verify --man=no firstlight* afterburn* cloud-* 2>&1";
    assert_eq!(guest.sudo(verify), "");
}

#[test]
fn the_deb_and_then_the_rpms_files_provision_the_guest() {
    let packages = build_packages();
    let lab = Lab::enter_with(Agent::Absent);
    let mut guest = Guest::new(&lab);
    for name in ["main.deb", "compat.deb", "rpm.tar", "rpm-post"] {
        guest.file(&format!("/srv/{name}"), fs::read(packages.path().join(name)).unwrap());
    }
    let key = lab.public_key();
    let seed = [
        ("meta-data", format!("instance-id: first\nlocal-hostname: web-1\npublic-keys: [{key}]\n")),
        ("network-config", format!("version: 2\nethernets: {{eth0: {{addresses: [{ADDRESS}/24]}}}}\n")),
        ("user-data", "#cloud-config\n".into()),
    ];
    guest.nic("52:54:00:00:00:01").disc(Disc::iso("cidata", &seed));
    guest.kernel_argument("net.ifnames=0").kernel_argument("firstlight.platform=nocloud");
    guest.prepare("dpkg --install /srv/main.deb /srv/compat.deb").boot("debian", ADDRESS);
    assert_provisioned(&guest);

    guest.sudo("systemctl start afterburn afterburn-sshkeys@debian afterburn-checkin");
    assert!(guest.ssh("cat .ssh/authorized_keys.d/afterburn").contains(&key));
    guest.ssh("test -f /run/metadata/afterburn; systemctl is-active afterburn-checkin");

    let runs = format!("systemctl show -p Id,ActiveState,InvocationID,ConditionTimestampMonotonic {STAGES}");
    let before = guest.ssh(&runs);
    guest.sudo("dpkg --install /srv/main.deb");
    assert_eq!(guest.ssh(&runs), before, "an upgrade started or stopped a stage");

    guest.sudo(
        "dpkg --purge firstlight-compat firstlight
         test -z \"$(find /etc/systemd /usr/lib/systemd /usr/bin -name 'firstlight*')\"
         tar -xf /srv/rpm.tar -C /
         sh /srv/rpm-post 1",
    );
    // The connection may be gone before the exit status arrives.
    guest.sudo("systemd-run --on-active=2 --timer-property=AccuracySec=1 cloud-init clean --logs --reboot");
    wait_for("the reboot", || guest.console().contains("reboot: Restarting system"));
    guest.cut_power().boot("debian", ADDRESS);
    assert_provisioned(&guest);
}
