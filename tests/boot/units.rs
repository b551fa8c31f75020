//! The systemd units: their order, and what they do when a stage fails or finds nothing.

use crate::harness::{Disc, Guest, Lab, NetworkManager};
use crate::user_data;

const ADDRESS: &str = "192.0.2.30";

fn drop_in(stage: &str) -> String {
    format!("/etc/systemd/system/firstlight-{stage}.service.d/test.conf")
}

fn configured_guest(lab: &Lab, manager: NetworkManager) -> Guest<'_> {
    let mut guest = Guest::new(lab);
    guest.nic("52:54:00:00:00:01").kernel_argument("net.ifnames=0").network_manager(manager);
    guest.file("/root/.ssh/authorized_keys", lab.public_key());
    match manager {
        NetworkManager::Networkd | NetworkManager::Netplan => guest.file(
            "/etc/systemd/network/own.network",
            format!("[Match]\nName=eth0\n[Network]\nAddress={ADDRESS}/24\n"),
        ),
        NetworkManager::Nm => guest
            .file(
                "/etc/NetworkManager/system-connections/own.nmconnection",
                format!(
                    "[connection]\nid=own\ntype=ethernet\n\
                     [ipv4]\nmethod=manual\naddress1={ADDRESS}/24\n[ipv6]\nmethod=disabled\n"
                ),
            )
            .prepare("chmod 600 /etc/NetworkManager/system-connections/*"),
        NetworkManager::Ifupdown => guest.file(
            "/etc/network/interfaces.d/own",
            format!("auto eth0\niface eth0 inet static\n  address {ADDRESS}/24\n"),
        ),
    };
    guest
}

/// When a unit's state last changed in the named way, in microseconds since boot.
fn timestamp(guest: &Guest, unit: &str, change: &str) -> u64 {
    let property = format!("{change}TimestampMonotonic");
    let microseconds = guest.ssh(&format!("systemctl show --value -p {property} {unit}")).parse().unwrap();
    assert_ne!(microseconds, 0, "{unit} has no {property}");
    microseconds
}

fn all_stages_run_in_order(manager: NetworkManager) {
    let lab = Lab::enter();
    let mut guest = configured_guest(&lab, manager);
    guest.dmi("sys_vendor", "Example, Inc.").disc(Disc::udf("HOLIDAY", &[("notes.txt", "no seed")]));
    // With no platform, the final stage has no work.
    guest.file(
        &drop_in("online"),
        "[Service]
ExecStartPost=touch /run/firstlight/final-pending
",
    );
    guest.boot("root", ADDRESS);

    assert_eq!(guest.ssh("systemctl show --value -p ExecMainStatus firstlight-early"), "3");
    for (earlier, later) in [
        ("firstlight-early", manager.unit()),
        (manager.unit(), "firstlight-online"),
        ("firstlight-online", "ssh"),
        ("firstlight-online", "systemd-user-sessions"),
    ] {
        let (done, begun) =
            (timestamp(&guest, earlier, "ActiveEnter"), timestamp(&guest, later, "InactiveExit"));
        assert!(done <= begun, "{later} did not wait for {earlier}");
    }
    for target in ["network-online.target", "multi-user.target"] {
        let reached = timestamp(&guest, target, "ActiveEnter");
        assert!(reached <= timestamp(&guest, "firstlight-final", "ExecMainStart"), "{target}");
    }
    guest.wait_for_console("s into the boot: no platform or seed was found");
}

#[test]
fn stages_run_in_order_with_networkd() {
    all_stages_run_in_order(NetworkManager::Networkd);
}

#[test]
fn stages_run_in_order_with_network_manager() {
    all_stages_run_in_order(NetworkManager::Nm);
}

#[test]
fn stages_run_in_order_with_ifupdown() {
    all_stages_run_in_order(NetworkManager::Ifupdown);
}

#[test]
fn failed_early_stage_stops_neither_network_nor_sshd() {
    let lab = Lab::enter();
    let mut guest = configured_guest(&lab, NetworkManager::Networkd);
    guest.file(&drop_in("early"), "[Service]\nExecStart=\nExecStart=false\n");
    guest.expect_failure_of("firstlight-early.service").boot("root", ADDRESS);

    assert_eq!(guest.ssh("systemctl is-active multi-user.target"), "active");
}

#[test]
fn a_disc_that_appears_after_the_early_stage_is_still_read() {
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    let user_data = "#cloud-config\nssh_authorized_keys: [@OWNER_KEY@]\ngrowpart: {mode: off}\n";
    guest.nic(user_data::MAC).disc(user_data::seed(&lab, "", user_data, ""));
    guest.file("/etc/modprobe.d/late.conf", "blacklist sr_mod\n");
    guest.file(&drop_in("early"), "[Service]\nExecStartPost=modprobe sr_mod\n");
    guest.boot("debian", user_data::ADDRESS);

    assert_eq!(guest.ssh("systemctl show --value -p ExecMainStatus firstlight-early"), "3");
    assert_eq!((guest.ssh("uname -n"), &guest.status()["status"]), ("node-1".into(), &"done".into()));
}

#[test]
fn the_off_switch_keeps_every_stage_from_starting() {
    let lab = Lab::enter();
    let mut guest = configured_guest(&lab, NetworkManager::Networkd);
    guest
        .disc(user_data::seed(&lab, "", "", ""))
        .kernel_argument("firstlight=disabled")
        .boot("root", ADDRESS);

    assert_eq!(
        guest.ssh("firstlight status --wait; systemctl is-active firstlight.target"),
        "status: disabled\nactive"
    );
    guest.ssh("test ! -e /var/lib/firstlight; test ! -e /run/firstlight");
}

/// The name is one that udev gives, and the disc is read well before the NIC's driver is loaded.
#[test]
fn a_late_nic_is_awaited_under_its_predictable_name() {
    let lab = Lab::enter();
    let seed = [
        ("meta-data", format!("instance-id: first\npublic-keys: [{}]", lab.public_key())),
        ("network-config", format!("version: 2\nethernets: {{ens3: {{addresses: [{ADDRESS}/24]}}}}")),
        ("user-data", String::new()),
    ];
    let mut guest = Guest::new(&lab);
    guest.nic(user_data::MAC).disc(Disc::vfat("CIDATA", &seed));
    guest.file(
        "/etc/modprobe.d/late.conf",
        "install virtio_net sleep 12; modprobe --ignore-install virtio_net\n",
    );
    guest.boot("debian", ADDRESS);

    assert_eq!(guest.status()["status"], "done");
    assert_eq!(guest.ssh("ls /sys/class/net"), "ens3\nlo");
}

#[test]
fn a_device_that_nothing_needs_is_not_awaited() {
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    // The `growpart` script waits for all of udev by itself.
    let no_growth = "#cloud-config\ngrowpart: {mode: off}\n";
    guest.nic(user_data::MAC).disc(user_data::seed(&lab, "public-keys: [@OWNER_KEY@]", no_growth, ""));
    guest.file("/etc/udev/rules.d/slow.rules", "KERNEL==\"zero\", RUN+=\"/bin/sleep 150\"\n");
    guest.power_on().log_in("debian", user_data::ADDRESS);

    // Giving up on udev would take 30 s.
    guest.ssh("test -e /run/udev/queue");
    let status = guest.status();
    let fetched = status["steps"][0]["started"].as_f64().unwrap() * 1e6;
    assert!(fetched < timestamp(&guest, "firstlight-early", "ExecMainStart") as f64 + 29e6, "{status:#}");
    assert_eq!(status["status"], "done");
}

#[test]
fn a_seed_on_slow_usb_media_is_read() {
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    guest.nic(user_data::MAC).disc(user_data::seed(&lab, "public-keys: [@OWNER_KEY@]", "", "").over_usb());
    guest.kernel_argument("usb_storage.delay_use=15").boot("debian", user_data::ADDRESS);

    assert_eq!((guest.ssh("uname -n"), &guest.status()["status"]), ("node-1".into(), &"done".into()));
}
