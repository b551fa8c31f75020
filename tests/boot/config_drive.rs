//! OpenStack config drives.

use serde_json::json;

use crate::harness::{Disc, Guest, Identity, Lab};

const SPARE_MAC: &str = "52:54:00:00:00:01";
const MAC: &str = "52:54:00:00:00:02";
const ADDRESS: &str = "192.0.2.20";
const UUID: &str = "0c5e7a52-1111-4222-8333-944455556666";

fn drive(lab: &Lab) -> Disc {
    let meta_data = json!({"uuid": UUID, "hostname": "db-1", "public_keys": {"owner": lab.public_key()}});
    let network_data = json!({
        "links": [{"id": "tap1a2b", "type": "phy", "ethernet_mac_address": MAC, "mtu": 1450}],
        "networks": [{
            "id": "network0", "link": "tap1a2b", "type": "ipv4",
            "ip_address": ADDRESS, "netmask": "255.255.255.0",
            "routes": [{"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": "192.0.2.1"}],
        }],
        "services": [],
    });
    Disc::vfat(
        "config-2",
        &[
            ("openstack/latest/meta_data.json", meta_data.to_string()),
            ("openstack/latest/network_data.json", network_data.to_string()),
        ],
    )
}

#[test]
fn vfat_drive_configures_the_nic_with_its_mac_and_outlasts_a_power_cut() {
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    guest.unbridged_nic(SPARE_MAC).nic(MAC).disc(drive(&lab)).boot("debian", ADDRESS);

    let status = guest.status();
    assert_eq!(status["status"], "done", "{status:#}");
    assert_eq!(status["platform"], "openstack");
    assert_eq!(status["instance_id"], UUID);
    let first = Identity::of(&guest);
    assert_eq!(first.hostname, "db-1");
    assert_eq!(first.nics[MAC].addresses, ["192.0.2.20/24"]);
    assert!(first.nics[SPARE_MAC].addresses.is_empty());
    assert_eq!(guest.ssh(&format!("cat /sys/class/net/{}/mtu", first.nics[MAC].name)), "1450");

    guest.cut_power().remove_discs().boot("debian", ADDRESS);
    assert_eq!(Identity::of(&guest), first);
    assert_eq!(guest.status()["first_boot"], false);
}
