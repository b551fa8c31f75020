//! Traffic through a dummy device, a VRF, tunnels and Wi-Fi. The far ends are in a namespace of the guest's.

use crate::harness::{Agent, Disc, Guest, Lab, NetworkManager};

const ADDRESS: &str = "192.0.2.10";
const PEER_KEY: &str = "xTIBA5rboUvnH4htodjb6e697QjLERt1NAB4mZqp8Dg=";

/// The second radio is the access point. `@KEY@` is the far end's private key.
const FAR_END: &str = r##"
    ip netns add far
    ip link add near type veth peer name eth0 netns far
    ip address add 10.9.0.1/24 dev near; ip link set near up
    iw phy phy1 set netns name far
    echo @KEY@ >/run/key; echo 9aXLaQZ0Pz2Zr6Zz0hCwWEQk3PYzWJqk3TJXJ0cB2lA= >/run/shared
    printf 'network={\nmode=2\nfrequency=2412\nssid="Café; 5"\nkey_mgmt=WPA-PSK\nproto=RSN\n' >/run/ap.conf
    wpa_passphrase 'Café; 5' ' hunter2 "#\x' | tail -n2 >>/run/ap.conf
    ip netns exec far sh -ec "
        ip address add 10.9.0.2/24 dev eth0; ip link set eth0 up; ip route add default via 10.9.0.1
        ip link add vx5 up type vxlan id 5 remote 203.0.113.53 dstport 4789; ip address add 10.1.0.2/24 dev vx5
        ip link add gre1 up type gre local 10.9.0.2 remote 203.0.113.53 key 7; ip address add 10.2.0.2/24 dev gre1
        ip link add wg0 up type wireguard; ip address add 10.3.0.2/24 dev wg0
        wg set wg0 private-key /run/key listen-port 51821 peer $(wg show wg0 public-key) preshared-key /run/shared allowed-ips 10.3.0.1
        ip address add 10.4.0.2/24 dev wlan1; wpa_supplicant -B -i wlan1 -c /run/ap.conf"
"##;

fn each_carries_traffic(manager: NetworkManager) {
    let lab = Lab::enter_with(Agent::FirstlightOn13);
    lab.run("ip address add 198.51.100.1/24 dev br0; wg genkey >key");
    // netplan itself writes this so that wpa_supplicant takes it for a comment.
    let awkward = if matches!(manager, NetworkManager::Netplan) { "" } else { "\"#" };
    let data = include_str!("../network/special.yaml")
        .replace("\"#", awkward)
        .replace(PEER_KEY, &lab.run("wg pubkey <key"))
        // Here the far end is not beyond that device.
        .replace("link: anycast, ", "");
    let meta_data = format!("instance-id: first\npublic-keys: [{}]", lab.public_key());
    let mut guest = Guest::new(&lab);
    guest
        .nic("52:54:00:00:00:01")
        .nic("52:54:00:00:00:02")
        .kernel_argument("net.ifnames=0")
        .network_manager(manager);
    guest.file("/etc/modules-load.d/radios.conf", "mac80211_hwsim");
    guest.file(
        "/etc/NetworkManager/conf.d/far.conf",
        "[keyfile]\nunmanaged-devices=interface-name:near;interface-name:wlan1",
    );
    guest.disc(Disc::iso(
        "cidata",
        &[("meta-data", &*meta_data), ("network-config", &data), ("user-data", "")],
    ));
    guest.boot("debian", ADDRESS);
    assert_eq!(guest.status()["status"], "done", "{:#}", guest.status());

    guest.sudo(&FAR_END.replace("\"#", awkward).replace("@KEY@", &lab.run("cat key")));
    let reach = |ping: &str| {
        guest.sudo(&format!(
            "for try in $(seq 150); do {ping} -c1 -W1 >&2 && exit; sleep 1; done; ip a >&2; false"
        ))
    };
    reach("ip netns exec far ping 203.0.113.53");
    reach("ping -I blue 198.51.100.1");
    guest.sudo("! ip route get 198.51.100.1");
    (1..=4).for_each(|device| _ = reach(&format!("ping 10.{device}.0.2")));
}

#[test]
fn under_networkd() {
    each_carries_traffic(NetworkManager::Networkd);
}

#[test]
fn under_network_manager() {
    each_carries_traffic(NetworkManager::Nm);
}

#[test]
fn under_netplan() {
    each_carries_traffic(NetworkManager::Netplan);
}
