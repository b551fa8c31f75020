//! User-data whose commands really run.

use crate::harness::{Disc, Guest, Lab};

pub const MAC: &str = "52:54:00:00:00:01";
pub const ADDRESS: &str = "192.0.2.10";

/// A NoCloud disc for the host `node-1`, on which `@OWNER_KEY@` stands for the lab's key.
pub fn seed(lab: &Lab, more_meta_data: &str, user_data: &str, vendor_data: &str) -> Disc {
    let uplink = format!("{{match: {{macaddress: '{MAC}'}}, set-name: eth0, addresses: [{ADDRESS}/24]}}");
    let files = [
        ("meta-data", format!("instance-id: first\nlocal-hostname: node-1\n{more_meta_data}")),
        ("network-config", format!("version: 2\nethernets:\n  eth0: {uplink}\n")),
        ("user-data", user_data.to_owned()),
        ("vendor-data", vendor_data.to_owned()),
    ];
    Disc::iso("cidata", &files.map(|(name, text)| (name, text.replace("@OWNER_KEY@", &lab.public_key()))))
}

const HANGS_THEN_REBOOTS: &str = "#cloud-config
ssh_authorized_keys: [@OWNER_KEY@]
write_files:
  - {path: /run/job/token, content: token}
runcmd:
  - echo began with $(cat /run/job/token) >>/var/ran
  - if mkdir /var/tried; then sync; echo runcmd hangs >/dev/console; sleep infinity; fi
  - echo ended >>/var/ran
  - reboot
";

#[test]
fn runcmd_outlasts_a_power_cut_and_may_end_in_a_reboot() {
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    guest.file("/etc/growroot-disabled", "").nic(MAC).disc(seed(&lab, "", HANGS_THEN_REBOOTS, ""));
    guest.power_on().wait_for_console("runcmd hangs").cut_power();
    guest.remove_discs().power_on().wait_for_power_off();

    guest.boot("debian", ADDRESS);
    assert_eq!(guest.ssh("cat /var/ran"), "began with token\nbegan with token\nended");
    let status = guest.status();
    assert_eq!(status["status"], "done", "{status:#}");
}
