//! The dracut module, in an initramfs that Debian's dracut made.

use crate::harness::{Disc, Guest, Identity, Lab};

const MAC: &str = "52:54:00:00:00:01";
const ADDRESS: &str = "192.0.2.10";
const UNITS: &str = "firstlight-early.service firstlight-online.service firstlight-final.service";
const USER_DATA: &str = "#cloud-config
write_files: [{path: /run/note, content: from the initramfs}]
runcmd: [cp /run/note /var/note]
";
const SAVE_MOUNTS: &str = "[Service]\nExecStartPre=cp /proc/self/mountinfo /run/mounts-at-hand-over\n";

fn seed(lab: &Lab) -> Disc {
    let meta_data =
        format!("instance-id: first\nlocal-hostname: web-1\npublic-keys: [{}]\n", lab.public_key());
    let uplink = format!("{{match: {{macaddress: '{MAC}'}}, addresses: [{ADDRESS}/24]}}");
    let network_config = format!("version: 2\nethernets:\n  uplink: {uplink}\n");
    Disc::iso(
        "cidata",
        &[("meta-data", &*meta_data), ("network-config", &network_config), ("user-data", USER_DATA)],
    )
}

#[track_caller]
fn assert_root_was_handed_over_as_found(guest: &Guest) {
    let root = guest.sudo("grep ' /dev/vda1 ' /run/mounts-at-hand-over");
    assert!(root.contains(" / / ro,") && root.contains(" /dev/vda1 ro"), "{root}");
    assert_eq!(guest.sudo("mount --bind / /mnt; find /mnt/run -name 'firstlight*' -o -name note"), "");
}

#[test]
fn the_initramfs_provisions_and_the_real_root_finishes() {
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    guest.file("/etc/systemd/system/systemd-remount-fs.service.d/save-mounts.conf", SAVE_MOUNTS);
    guest.file("/etc/growroot-disabled", "").prepare(&format!("systemctl --quiet mask {UNITS}"));
    guest.prepare("cat /etc/ssh/ssh_host_*_key.pub >/var/baked-host-keys");
    guest.dracut().nic(MAC).disc(seed(&lab)).boot("debian", ADDRESS);

    let identity = Identity::of(&guest);
    assert_eq!(identity.hostname, "web-1");
    assert_eq!(identity.nics[MAC].addresses, ["192.0.2.10/24"]);
    assert!(!guest.ssh("cat /var/baked-host-keys").contains(&guest.host_key()));
    assert_root_was_handed_over_as_found(&guest);
    let arguments = guest.sudo("cat /run/afterburn/network-generator.env");
    assert!(arguments.contains("ip=192.0.2.10:"), "{arguments}");

    guest.sudo(&format!("test ! -e /var/note; systemctl unmask {UNITS}; systemctl start {UNITS}"));
    let status = guest.status();
    assert_eq!((&status["status"], &status["first_boot"]), (&"done".into(), &true.into()), "{status:#}");
    assert_eq!(guest.ssh("cat /var/note"), "from the initramfs");

    // With the instance forgotten and the disc gone, there is no source at all.
    guest.sudo("firstlight clean");
    guest.shut_down().remove_discs().boot("debian", ADDRESS);
    let log = guest.sudo("journalctl --boot --output=cat --unit=firstlight-sysroot.service");
    assert!(log.contains("no platform or seed was found"), "{log}");
    assert_root_was_handed_over_as_found(&guest);
    assert_eq!(Identity::of(&guest), identity);
}
