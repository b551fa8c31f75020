//! A Metal3 config drive with bonds and a VLAN, under each network manager that the guest has.

use serde_json::{Value, json};

use crate::harness::host::wait_for;
use crate::harness::{Agent, Disc, Guest, Lab, NetworkManager};

const FABRIC_MACS: [&str; 2] = ["52:54:00:00:04:01", "52:54:00:00:04:02"];
const ADMIN_MACS: [&str; 2] = ["52:54:00:00:04:03", "52:54:00:00:04:04"];
const ADDRESS: &str = "192.0.2.40";

/// `bond0` speaks LACP and carries the VLAN. `bond1` is active-backup, and carries the login.
fn network_data() -> Value {
    json!({
        "links": [
            {"id": "fabric", "type": "bond", "mtu": 9000, "ethernet_mac_address": FABRIC_MACS[1],
             "bond_links": ["f0", "f1"], "bond_mode": "802.3ad", "bond_xmit_hash_policy": "layer3+4",
             "bond_miimon": 200, "bond_lacp-rate": "fast"},
            {"id": "admin", "type": "bond", "mtu": 1500, "ethernet_mac_address": ADMIN_MACS[0],
             "bond_links": ["a0", "a1"], "bond_mode": "active-backup", "bond_xmit_hash_policy": ""},
            {"id": "f0", "type": "phy", "mtu": 1500, "ethernet_mac_address": FABRIC_MACS[0]},
            {"id": "f1", "type": "phy", "mtu": 1500, "ethernet_mac_address": FABRIC_MACS[1], "name": "fabric1"},
            {"id": "a0", "type": "phy", "mtu": 1500, "ethernet_mac_address": ADMIN_MACS[0]},
            {"id": "a1", "type": "phy", "mtu": 1500, "ethernet_mac_address": ADMIN_MACS[1]},
            {"id": "storage", "type": "vlan", "mtu": 9000, "vlan_link": "fabric", "vlan_id": 300,
             "vlan_mac_address": ""},
        ],
        "networks": [
            subnet("admin", "192.0.2.40/24", &[("0.0.0.0/0", "192.0.2.1")]),
            subnet("fabric", "198.51.100.40/24", &[]),
            subnet("fabric", "2001:db8:1::40/64", &[]),
            subnet("storage", "203.0.113.40/25", &[("203.0.113.128/25", "203.0.113.1")]),
            subnet("storage", "2001:db8:300::40/64", &[("::/0", "2001:db8:300::1")]),
        ],
        "services": [{"type": "dns", "address": "192.0.2.53"}],
    })
}

fn subnet(link: &str, address: &str, routes: &[(&str, &str)]) -> Value {
    let net = |text: &str| text.parse::<ipnet::IpNet>().unwrap();
    let route = |(to, via): &(&str, &str)| json!({"network": net(to).addr(), "netmask": net(to).netmask(), "gateway": via});
    json!({
        "id": address, "link": link, "type": if address.contains(':') { "ipv6" } else { "ipv4" },
        "ip_address": net(address).addr(), "netmask": net(address).netmask(),
        "routes": routes.iter().map(route).collect::<Vec<_>>(),
    })
}

fn drive_files(lab: &Lab, network_data: &Value) -> [(&'static str, String); 2] {
    let meta_data = json!({"uuid": "metal-4", "name": "metal-4", "public_keys": {"owner": lab.public_key()}});
    [
        ("openstack/latest/meta_data.json", meta_data.to_string()),
        ("openstack/latest/network_data.json", network_data.to_string()),
    ]
}

/// Cables `tap0` and `tap1` to a bridge for jumbo frames, and `tap2` and `tap3` to the lab's own.
fn cable(lab: &Lab, guest: &mut Guest) {
    guest.unbridged_nic(FABRIC_MACS[0]).unbridged_nic(FABRIC_MACS[1]).nic(ADMIN_MACS[0]).nic(ADMIN_MACS[1]);
    // A switch would not send a bond's broadcasts back to its other member.
    lab.run(
        "ip link add br1 mtu 9000 up type bridge
         ip address add 198.51.100.1/24 dev br1
         ip address add 2001:db8:1::1/64 dev br1 nodad
         for tap in tap0 tap1; do ip link set $tap mtu 9000 master br1; done
         for tap in tap0 tap1 tap2 tap3; do ip link set $tap type bridge_slave isolated on; done",
    );
}

fn ip(guest: &Guest, arguments: &str) -> Vec<Value> {
    serde_json::from_str(&guest.ssh(&format!("ip -j -d {arguments}"))).unwrap()
}

/// The sorted global addresses of a device, which need not exist.
fn addresses(guest: &Guest, name: &str) -> Vec<String> {
    let devices = ip(guest, "address");
    let own = devices.iter().filter(|device| device["ifname"] == name);
    let all = own.flat_map(|device| device["addr_info"].as_array().unwrap());
    let mut global: Vec<_> = all
        .filter(|address| address["scope"] == "global")
        .map(|address| format!("{}/{}", address["local"].as_str().unwrap(), address["prefixlen"]))
        .collect();
    global.sort();
    global
}

fn check_links(guest: &Guest) {
    let expected = "bond0/address:52:54:00:00:04:02
bond0/mtu:9000
bond0/bonding/mode:802.3ad 4
bond0/bonding/miimon:200
bond0/bonding/lacp_rate:fast 1
bond0/bonding/xmit_hash_policy:layer3+4 1
bond0.300/mtu:9000
bond1/address:52:54:00:00:04:03
bond1/bonding/mode:active-backup 1
bond1/bonding/miimon:100
fabric1/bonding_slave/perm_hwaddr:52:54:00:00:04:02";
    let files: Vec<_> = expected.lines().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(
        guest.ssh(&format!("cd /sys/class/net; grep -H . {} 2>&1 || true", files.join(" "))),
        expected
    );

    for (bond, macs, mtu) in [("bond0", FABRIC_MACS, 9000), ("bond1", ADMIN_MACS, 1500)] {
        let members = ip(guest, &format!("link show master {bond}"));
        let found: Vec<_> =
            members.iter().map(|member| &member["linkinfo"]["info_slave_data"]["perm_hwaddr"]).collect();
        assert_eq!(found, macs, "the members of {bond}");
        assert!(members.iter().all(|member| member["mtu"] == mtu), "{members:#?}");
    }
    let vlan = &ip(guest, "link show bond0.300")[0];
    assert_eq!((&vlan["link"], &vlan["linkinfo"]["info_data"]["id"]), (&json!("bond0"), &json!(300)));
}

fn check_addresses_and_routes(guest: &Guest) {
    assert_eq!(addresses(guest, "bond1"), ["192.0.2.40/24"]);
    assert_eq!(addresses(guest, "bond0"), ["198.51.100.40/24", "2001:db8:1::40/64"]);
    assert_eq!(addresses(guest, "bond0.300"), ["2001:db8:300::40/64", "203.0.113.40/25"]);
    assert_eq!(addresses(guest, "fabric1"), [""; 0]);
    for (selector, gateway, device) in [
        ("route show default", "192.0.2.1", "bond1"),
        ("route show 203.0.113.128/25", "203.0.113.1", "bond0.300"),
        ("-6 route show default", "2001:db8:300::1", "bond0.300"),
    ] {
        let routes = ip(guest, selector);
        let hops: Vec<_> = routes.iter().map(|route| [&route["gateway"], &route["dev"]]).collect();
        assert_eq!(hops, [[gateway, device]], "{selector}");
    }
}

/// The host is no LACP partner, so `bond0` settles on one member. Nor can it answer on a VLAN.
fn pass_traffic(guest: &Guest) {
    guest.sudo("ping -c 1 -w 60 -M do -s 8972 198.51.100.1; ping -c 1 -w 60 -M do -s 8952 2001:db8:1::1");
}

fn apply_changed_data(lab: &Lab, guest: &Guest) {
    let mut data = network_data();
    let vlan = json!({"id": "backup", "type": "vlan", "vlan_link": "fabric", "vlan_id": 301});
    data["links"].as_array_mut().unwrap().push(vlan);
    data["networks"].as_array_mut().unwrap().push(subnet("backup", "10.3.1.40/24", &[]));
    data["networks"][3] = subnet("storage", "203.0.113.41/25", &[]);
    for (path, content) in drive_files(lab, &data) {
        guest.ssh(&format!("mkdir -p drive/openstack/latest; echo '{content}' >drive/{path}"));
    }
    guest.sudo("firstlight apply --seed drive");
    wait_for("the new VLAN", || addresses(guest, "bond0.301") == ["10.3.1.40/24"]);
    wait_for("the changed address", || {
        addresses(guest, "bond0.300") == ["2001:db8:300::40/64", "203.0.113.41/25"]
    });
    check_links(guest);
    pass_traffic(guest);
}

/// The manager is only enabled: Firstlight has to find out which one it is.
pub fn bonds_come_up_and_follow_the_data(agent: Agent, manager: NetworkManager) {
    let lab = Lab::enter_with(agent);
    let mut guest = Guest::new(&lab);
    cable(&lab, &mut guest);
    guest.network_manager(manager).disc(Disc::iso("config-2", &drive_files(&lab, &network_data())));
    guest.boot("debian", ADDRESS);

    let status = guest.status();
    let steps = status["steps"].as_array().unwrap().iter();
    let trouble: Vec<_> = steps
        .flat_map(|step| [&step["warnings"], &step["errors"]])
        .flat_map(|list| list.as_array().unwrap())
        .collect();
    let expected: &[&str] = match manager {
        _ if agent.is_on_13() => &[],
        NetworkManager::Ifupdown => &["ifupdown: it ignores name servers without the package resolvconf"],
        NetworkManager::Networkd | NetworkManager::Netplan => {
            &["networkd: it ignores name servers without systemd-resolved"]
        }
        NetworkManager::Nm => &[],
    };
    assert_eq!(json!(trouble), json!(expected), "{status:#}");
    pass_traffic(&guest);
    check_links(&guest);
    check_addresses_and_routes(&guest);
    eprintln!("the first data is in effect");
    if matches!(manager, NetworkManager::Nm) {
        // Debian's NetworkManager runs ifupdown's hooks, and this one undoes a bond that is brought up again.
        guest.sudo("rm /etc/network/if-post-down.d/ifenslave");
    }
    apply_changed_data(&lab, &guest);
}

#[test]
fn bonds_under_networkd() {
    bonds_come_up_and_follow_the_data(Agent::Firstlight, NetworkManager::Networkd);
}

#[test]
fn bonds_under_network_manager() {
    bonds_come_up_and_follow_the_data(Agent::Firstlight, NetworkManager::Nm);
}

#[test]
fn bonds_under_ifupdown() {
    bonds_come_up_and_follow_the_data(Agent::Firstlight, NetworkManager::Ifupdown);
}
