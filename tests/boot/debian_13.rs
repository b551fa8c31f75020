//! Debian 13, installed as a cloud image is: the main scenarios again, and programs that only it has.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::cloud_init::{ADDRESS, MAC, take_over};
use crate::harness::host::{run, shell};
use crate::harness::{Agent, Disc, Guest, Lab, NetworkManager};
use crate::network::bonds_come_up_and_follow_the_data;
use crate::nocloud::lasts_until_the_instance_id_changes;
use crate::packages::build_packages;

const FIRST_RELEASE: &str = "5b78ef999311c374c197c303ea25718d4067059f";

fn seed(lab: &Lab, cloud_config: &str) -> Disc {
    let meta_data =
        format!("instance-id: first\nlocal-hostname: web-1\npublic-keys: [{}]\n", lab.public_key());
    let nic = format!("{{match: {{macaddress: '{MAC}'}}, addresses: [{ADDRESS}/24]}}");
    let files = [
        ("meta-data", meta_data),
        ("network-config", format!("version: 2\nethernets: {{uplink: {nic}}}\n")),
        ("user-data", format!("#cloud-config\nuser: ops\n{cloud_config}\n")),
    ];
    Disc::iso("cidata", &files)
}

#[track_caller]
fn assert_done(guest: &Guest) {
    guest.sudo("firstlight status --wait || { firstlight logs >&2; false; }");
}

macro_rules! under {
    ($($name:ident: $manager:ident),*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn a_seed_lasts() {
                lasts_until_the_instance_id_changes(Agent::FirstlightOn13, NetworkManager::$manager);
            }

            #[test]
            fn bonds() {
                bonds_come_up_and_follow_the_data(Agent::FirstlightOn13, NetworkManager::$manager);
            }
        }
    )*};
}
under!(netplan: Netplan, network_manager: Nm, ifupdown: Ifupdown);

#[test]
fn the_debs_replace_a_running_cloud_init() {
    take_over(Agent::CloudInitOn13, "/etc/network/interfaces.d/50-cloud-init");
}

/// Its own source, packaged by its own rules.
fn first_releases_deb() -> Vec<u8> {
    let dir = format!("{}/first-release", env!("CARGO_TARGET_TMPDIR"));
    let script = format!(
        "[ -d {dir} ] || git clone --quiet . {dir}
         cd {dir}; git checkout --quiet {FIRST_RELEASE}
         CARGO_TARGET_DIR=target cargo build --quiet --locked; strip -o binary target/debug/firstlight
         DPKG_DEB_COMPRESSOR_TYPE=none make deb LINT= BINARY=$PWD/binary PACKAGES=$PWD/out
         mv out/firstlight_*.deb first.deb"
    );
    run(Command::new("sh").args(["-ec", &script]).current_dir(env!("CARGO_MANIFEST_DIR")));
    fs::read(format!("{dir}/first.deb")).unwrap()
}

#[test]
fn an_upgrade_from_the_first_release_repeats_nothing() {
    const MADE: &str = "cat /srv/ran /srv/appended /etc/shadow /etc/ssh/*_key.pub ~ops/.ssh/* /etc/netplan/*";
    let (first, packages) = (first_releases_deb(), build_packages());
    let lab = Lab::enter_with(Agent::AbsentOn13);
    let mut guest = Guest::new(&lab);
    guest
        .file("/srv/first.deb", first)
        .file("/srv/main.deb", fs::read(packages.path().join("main.deb")).unwrap());
    let cloud_config = "runcmd: ['echo ran >>/srv/ran']
write_files: [{path: /srv/appended, content: once, append: true}]
chpasswd: {expire: false, users: [{name: ops, type: RANDOM}]}";
    guest.network_manager(NetworkManager::Netplan).prepare("dpkg --install /srv/first.deb");
    guest.nic(MAC).disc(seed(&lab, cloud_config)).boot("ops", ADDRESS);
    let (made, version) = (guest.sudo(MADE), guest.ssh("firstlight --version"));

    guest.sudo("dpkg --install /srv/main.deb");
    assert_done(guest.shut_down().boot("ops", ADDRESS));
    assert!(version.contains(&FIRST_RELEASE[..12]) && guest.ssh("firstlight --version") != version);
    assert_eq!((guest.sudo(MADE), &guest.status()["first_boot"]), (made, &false.into()));
}

/// `tiny` in versions 1 and 2, and `other`, as a tar file.
fn repository() -> Vec<u8> {
    let dir = TempDir::new().unwrap();
    let spec = "Name: %name\nVersion: %number\nRelease: 1\nSummary: Test\nLicense: MIT\nBuildArch: noarch\n\
        %description\n%install\nmkdir -p %buildroot/srv; echo %number >%buildroot/srv/%name\n%files\n/srv/%name\n";
    fs::write(dir.path().join("test.spec"), spec).unwrap();
    shell(
        dir.path(),
        r#"for package in tiny-1 tiny-2 other-1; do
               rpmbuild --quiet -bb -D "_topdir $PWD" -D "name ${package%-*}" -D "number ${package#*-}" test.spec
           done
           createrepo_c --quiet RPMS; tar -cf repository.tar RPMS"#,
    );
    fs::read(dir.path().join("repository.tar")).unwrap()
}

/// The guest says that it is `distribution`, so that its manager is preferred to apt.
fn installs_from_a_repository(distribution: &str, keys: &str) {
    let repository = repository();
    let lab = Lab::enter_with(Agent::FirstlightOn13);
    let mut guest = Guest::new(&lab);
    guest.file("/srv/repository.tar", repository).prepare("tar -xf /srv/repository.tar -C /srv");
    guest.prepare(&format!("rm /etc/os-release; echo ID={distribution} >/etc/os-release"));
    guest.nic(MAC).disc(seed(&lab, &format!("{keys}\npackages: [[tiny, '1'], other]"))).boot("ops", ADDRESS);
    assert_done(&guest);
    assert_eq!(guest.ssh("cat /srv/tiny /srv/other"), "1\n1");
}

#[test]
fn dnf_installs_from_yum_repos() {
    installs_from_a_repository(
        "fedora",
        "yum_repos: {local: {name: Local, baseurl: 'file:///srv/RPMS', gpgcheck: false}}",
    );
}

#[test]
fn zypper_installs_from_its_repos() {
    installs_from_a_repository(
        "opensuse",
        "zypper: {repos: [{id: local, baseurl: 'file:///srv/RPMS', gpgcheck: 0}]}",
    );
}

#[test]
fn selinux_enforces_and_denies_nothing_of_ours() {
    let lab = Lab::enter_with(Agent::FirstlightOn13);
    let mut guest = Guest::new(&lab);
    // What the payload and the image's last changes have left without a label.
    guest.prepare(
        "sed -i s/^SELINUX=.*/SELINUX=enforcing/ /etc/selinux/config
         setfiles -m -F /etc/selinux/default/contexts/files/file_contexts /etc \
             $(find /usr/bin /usr/lib/systemd /usr/lib/udev /usr/lib/firstlight -name '*firstlight*')",
    );
    let cloud_config =
        "runcmd: ['id -Z >/srv/ran']\nssh_pwauth: true\npassword: hunter2\nchpasswd: {expire: false}
timezone: Europe/Oslo\nwrite_files: [{path: /etc/ssh/sshd_config.d/site.conf, content: 'Banner none'}]";
    guest.kernel_argument("security=selinux").nic(MAC).disc(seed(&lab, cloud_config));
    // Debian's policy keeps this one of Debian's own from starting.
    guest.expect_failure_of("systemd-network-generator.service").boot("ops", ADDRESS);
    assert_done(&guest);
    assert_eq!(guest.sudo("test -s /srv/ran; getenforce"), "Enforcing");
    // As a unit does it once networkd is running.
    guest.sudo(
        "rm /etc/systemd/network/*firstlight*; systemd-run --wait firstlight apply --only network
         timeout 60 sh -c 'until journalctl -b -o cat | grep -q ^Reloaded.systemd-networkd; do sleep 1; done'",
    );

    assert_eq!(guest.sudo("restorecon -Rnv /etc /home /root /var/lib/firstlight"), "");
    // This fails if there is none at all, which would mean that the log was not read.
    let denials = guest.sudo("(cat /var/log/audit/audit.log; journalctl --boot) | grep 'avc: *denied'");
    let context = guest.ssh("cat /srv/ran");
    let names_us =
        |line: &str| line.contains("firstlight") || line.contains(context.split(':').nth(2).unwrap());
    let is_debians = |line: &str| {
        let daemons = ["getty_t", "syslogd_t", "systemd_networkd_t", "systemd_tmpfiles_t"];
        // `useradd` asks for this whoever runs it, and then uses `dac_override`.
        line.contains("{ dac_read_search }") && line.contains("useradd_t")
            || daemons.iter().any(|daemon| line.contains(&format!("scontext=system_u:system_r:{daemon}:")))
    };
    assert_eq!(Vec::from_iter(denials.lines().filter(|line| names_us(line) || !is_debians(line))), [""; 0]);
}
