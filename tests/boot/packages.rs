//! The packages of the last commit, wrapped around this build's binary.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::host::{run, shell, wait_for};
use crate::harness::{Agent, Disc, Guest, Lab};

const ADDRESS: &str = "192.0.2.10";
const NOTHING_IS_LEFT: &str =
    "test -z \"$(find /etc/systemd /usr/lib/systemd /usr/bin -name 'firstlight*')\"";
const STAGES: &str = "firstlight-early firstlight-online firstlight-final";

/// `main.deb` and `compat.deb`. Before the lab, as `make` may install tools.
pub fn build_packages() -> TempDir {
    let dir = TempDir::new().unwrap();
    run(Command::new("strip").arg(env!("CARGO_BIN_EXE_firstlight")).arg("-o").arg(dir.path().join("binary")));
    run(&mut make(dir.path(), "deb"));
    shell(dir.path(), "mv firstlight_*.deb main.deb; mv firstlight-compat_*.deb compat.deb");
    dir
}

/// `main.rpm`, `compat.rpm`, and a later release as `next.rpm`.
fn add_rpms(dir: &Path) {
    for (release, name) in [(".next", "next"), ("%nil", "main")] {
        fs::write(dir.join(".rpmmacros"), format!("%dist {release}\n%_binary_payload w0.gzdio\n")).unwrap();
        run(make(dir, "rpm").env("HOME", dir));
        shell(dir, &format!("mv firstlight-compat-*.rpm compat.rpm; mv firstlight-*.rpm {name}.rpm"));
    }
}

fn make(dir: &Path, format: &str) -> Command {
    let mut make = Command::new("make");
    make.args(["-C", env!("CARGO_MANIFEST_DIR"), format, "LINT="]);
    // The guest unpacks them under emulation.
    make.env("BINARY", dir.join("binary")).env("PACKAGES", dir).env("DPKG_DEB_COMPRESSOR_TYPE", "none");
    make
}

#[track_caller]
fn assert_provisioned(guest: &Guest) {
    assert_eq!(guest.ssh("cloud-init status --wait"), "status: done");
    assert_eq!(guest.status()["first_boot"], true);
    assert_eq!(guest.ssh("uname -n"), "web-1");
    let enabled = guest.ssh(&format!("systemctl is-enabled {STAGES} afterburn afterburn-checkin"));
    assert_eq!(enabled, "enabled\nenabled\nenabled\ndisabled\ndisabled");
    let verify = "cd /usr/lib/systemd/system; systemd-analyze verify --man=no firstlight*.service firstlight*.path firstlight.target afterburn* cloud-* 2>&1";
    assert_eq!(guest.sudo(verify), "");
}

#[test]
fn the_debs_and_then_the_rpms_provision_the_guest() {
    let packages = build_packages();
    add_rpms(packages.path());
    let lab = Lab::enter_with(Agent::AbsentOn13);
    let mut guest = Guest::new(&lab);
    for name in ["main.deb", "compat.deb", "main.rpm", "compat.rpm", "next.rpm"] {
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
    let upgrade = |guest: &Guest, command: &str| {
        let before = guest.ssh(&runs);
        guest.sudo(command);
        assert_eq!(guest.ssh(&runs), before, "an upgrade started or stopped a stage");
    };
    upgrade(&guest, "dpkg --install /srv/main.deb");

    // rpm knows nothing of what dpkg has installed.
    guest.sudo(&format!(
        "dpkg --purge firstlight-compat firstlight; {NOTHING_IS_LEFT}
         rpm --install --nodeps /srv/main.rpm /srv/compat.rpm"
    ));
    // The connection may be gone before the exit status arrives.
    guest.sudo("systemd-run --on-active=2 --timer-property=AccuracySec=1 cloud-init clean --logs --reboot");
    wait_for("the reboot", || guest.console().contains("reboot: Restarting system"));
    guest.cut_power().boot("debian", ADDRESS);
    assert_provisioned(&guest);

    upgrade(&guest, "rpm --upgrade --nodeps /srv/next.rpm");
    assert_eq!(
        guest.sudo(&format!("rpm -q --qf %{{RELEASE}} firstlight; systemctl is-enabled {STAGES}")),
        "1.nextenabled\nenabled\nenabled"
    );
    guest.sudo(&format!(
        "rpm --erase firstlight-compat firstlight; {NOTHING_IS_LEFT}; test -d /var/lib/firstlight"
    ));
}
