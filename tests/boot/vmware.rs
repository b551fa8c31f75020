//! QEMU with VMware's DMI strings and a stand-in for VMware Tools. Its port is on, as in every scenario.

use crate::harness::{Guest, Identity, Lab};
use crate::rpctool;

const MAC: &str = "00:50:56:00:00:01";
const ADDRESS: &str = "192.0.2.30";
const HOST: &str = "/var/vmware-host";

fn metadata(lab: &Lab) -> String {
    format!(
        "instance-id: vm-1
local-hostname: node-1
public-keys: [{}]
wait-on-network: {{ipv4: true}}
network:
  version: 2
  ethernets:
    id0: {{match: {{macaddress: '{MAC}'}}, addresses: [{ADDRESS}/24], gateway4: 192.0.2.1}}
",
        lab.public_key()
    )
}

#[test]
fn a_static_address_outlasts_guestinfo_and_qemus_port_is_left_alone() {
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    guest.dmi("sys_vendor", "VMware, Inc.").dmi("product_name", "VMware7,1");
    guest.dmi("product_uuid", "42101a2b-0000-4000-8000-000000000001");
    guest.file("/usr/bin/vmware-rpctool", format!("#!/bin/sh\n{}\n", rpctool::script(HOST)));
    guest.file(&format!("{HOST}/guestinfo.metadata"), metadata(&lab));
    guest.prepare("chmod 755 /usr/bin/vmware-rpctool").nic(MAC).boot("debian", ADDRESS);

    let status = guest.status();
    assert_eq!(status["status"], "done", "{status:#}");
    assert_eq!(status["platform"], "vmware");
    let first = Identity::of(&guest);
    assert_eq!(first.hostname, "node-1");
    assert_eq!(first.nics[MAC].addresses, ["192.0.2.30/24"]);
    assert_eq!(guest.sudo(&format!("cat {HOST}/guestinfo.local-ipv4")), ADDRESS);

    // This is said only when there is no transport to try.
    let without_tools = guest.sudo("PATH=/none /usr/bin/firstlight fetch -v 2>&1");
    assert!(without_tools.contains("this is not VMware's CPU"), "{without_tools}");
    // With the DMI strings out of sight, what is left is QEMU's CPU and its port.
    let plain = guest.sudo(
        "mkdir /tmp/blank
         unshare -m sh -c 'mount -t tmpfs none /sys/class/dmi && firstlight detect --root /tmp/blank; echo $?'",
    );
    assert_eq!(plain, "3");

    guest.sudo(&format!("rm {HOST}/guestinfo.*"));
    guest.shut_down().boot("debian", ADDRESS);
    assert_eq!(Identity::of(&guest), first);
    let status = guest.status();
    assert_eq!(status["status"], "done", "{status:#}");
    assert_eq!(status["first_boot"], false);
}
