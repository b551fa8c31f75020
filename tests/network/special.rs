//! Dummy devices, VRFs, tunnels and Wi-Fi, and what only netplan takes.

use firstlight::problem::Severity;

use crate::backend::{backends, render};
use crate::support::{clean, convert};

const ALL_KINDS: &str = include_str!("special.yaml");
const KEY: &str = "2BJtcgPUjHfKKN3yMvTiVQbJ/UgHj2tcZE6xU/4BdGM=";

#[test]
fn networkd_makes_them_and_shows_no_secret_to_others() {
    let outcome = clean(ALL_KINDS);
    outcome.has("anycast.netdev", &["Kind=dummy"]).has("anycast.network", &["VXLAN=vx5"]);
    outcome
        .has("blue.netdev", &["Table=1005"])
        .has("eth1.network", &["VRF=blue", "Address=198.51.100.10/24"]);
    outcome
        .has("vx5.netdev", &["VNI=5", "DestinationPort=4789"])
        .has("gre1.netdev", &["Kind=gre", "InputKey=7"]);
    outcome.has("wg0.netdev", &[&format!("PrivateKey={KEY}"), "Endpoint=10.9.0.2:51821"]);
    for file in &outcome.files {
        let has_secret = file.contents.contains(KEY) || file.contents.contains("psk=");
        assert_eq!(file.mode & 0o004 == 0, has_secret, "{}", file.path);
    }
}

#[test]
fn a_passphrase_becomes_the_key_of_the_standards_own_example() {
    let outcome = clean("wifis: {wlan0: {dhcp4: true, access-points: {IEEE: {password: password}}}}");
    let key = "psk=f42c6fc52df0ebef9ebb4b90b38a5f902e83fe1b135a70e23aed762e9710a12e\n";
    assert!(outcome.files.iter().any(|file| file.contents.contains(key)));
}

#[test]
fn other_backends_name_each_device_that_they_leave_out() {
    for backend in backends() {
        let rendered = render(backend, ALL_KINDS);
        if ["networkd", "networkmanager", "netplan"].contains(&backend) {
            rendered.quiet();
            continue;
        }
        for device in ["anycast", "blue", "vx5", "gre1", "wg0", "wlan0"] {
            rendered.warns(&format!("`{device}`: {backend} cannot express this"));
        }
        assert!(
            format!("{:?}", rendered.files).contains("192.0.2.10")
                && !format!("{:?}", rendered.files).contains(KEY)
        );
    }
}

#[test]
fn netplan_gets_what_we_do_not_know_but_no_slip_and_no_faulty_device() {
    let input = "ethernets:
  eth0: {adresses: [192.0.2.5/24], dhcp4: true, mtu: big, auth: {key-management: 802.1x, password: '0123'}}
  eth1: {virtual-function-count: 4, nameservers: {addresses: [192.0.2.53, nonsense]}}
  eth2: {addresses: [nonsense]}
  eth3:
  eth4: {gateway4: 224.0.0.1}
bridges: {br0: {interfaces: [eth2, eth3, eth4], openvswitch: {fail-mode: secure}}}
modems: {cdc-wdm1: {apn: ISP, pin: 0000}}";
    let outcome = convert(input);
    let mut report = firstlight::problem::Report::new("in");
    let renderer = firstlight::network::render::Renderer::by_name("netplan").unwrap();
    let [file] = &renderer.render(outcome.network.as_ref().unwrap(), &mut report)[..] else { panic!() };
    let expected = "network:
  ethernets:
    eth0:
      dhcp4: true
      auth:
        key-management: 802.1x
        password: \"0123\"
    eth1:
      virtual-function-count: 4
      nameservers:
        addresses:
          - 192.0.2.53
    eth3: {}
  bridges:
    br0:
      interfaces:
        - eth3
      openvswitch:
        fail-mode: secure
  modems:
    cdc-wdm1:
      apn: ISP
      pin: 0000
  version: 2
";
    assert!(file.contents.ends_with(expected), "{}", file.contents);
    assert_eq!((file.mode, report.problems()), (0o600, &[][..]));
    let warnings = outcome.messages(Severity::Warning).join("\n");
    assert!(warnings.contains("in:2:65: `network.ethernets.eth0.auth` is not supported"), "{warnings}");
}

#[test]
fn a_bad_secret_is_not_quoted() {
    for input in [
        "tunnels: {wg0: {mode: wireguard, key: hunter2}}",
        &format!(
            "tunnels: {{wg0: {{mode: wireguard, key: {KEY}, peers: [{{keys: {{public: {KEY}, shared: hunter2}}}}]}}}}"
        ),
        "wifis: {wlan0: {access-points: {home: {password: hunter2}}}}",
        "wifis: {wlan0: {dhcp4: true, access-points: {home: hunter2hunter2}}}",
        "wifis: {wlan0: {dhcp4: true, access-points: {home: {password:hunter2hunter2}}}}",
        "wifis: {wlan0: {dhcp4: true, access-points: {home: {pasword: hunter2hunter2}}}}",
        "wifis: {wlan0: {dhcp4: true, access-points: {home: {auth: {key-management: psk}}}}}",
        "tunnels: {g: {mode: gre, remote: 192.0.2.1, key: hunter2}}",
        "tunnels: {v: {mode: vxlan, id: 1, remote: 192.0.2.1, local: '2001:db8::1'}}",
        "wifis: {wlan0: {access-points: {home: {password: \"hunter2\\nkey=value\"}}}}",
    ] {
        let outcome = convert(input);
        assert!(outcome.network.is_none() && !outcome.messages(Severity::Error).is_empty(), "{input}");
        assert!(!format!("{:?}", outcome.problems).contains("hunter2"));
    }
}

#[test]
fn the_model_reads_back_as_it_was_stored() {
    let network = clean(ALL_KINDS).network.unwrap();
    let stored = serde_json::to_string(&network).unwrap();
    assert_eq!(serde_json::from_str::<firstlight::network::Network>(&stored).unwrap(), network);
}

#[test]
fn what_passes_through_is_repaired_and_names_no_device_that_is_gone() {
    let outcome = convert(
        "ethernets: {a: {macaddress: zz}, b: {}, c: {addresses: [203.0.113.5/32], routes: [{to: default, via: 172.31.1.1}]}}
bonds: {bond0: {interfaces: [a, b], parameters: {mode: 1, primary: a}}}
vlans: {v: {id: 5, link: c, mtu: 9000}}
dummy-devices: {d: {}}",
    );
    let renderer = firstlight::network::render::Renderer::by_name("netplan").unwrap();
    let mut report = firstlight::problem::Report::new("in");
    let file = renderer.render(outcome.network.as_ref().unwrap(), &mut report).remove(0);
    let given = firstlight::yaml::parse_or_null(file.contents.as_bytes()).to_json()["network"].take();
    let parameters = serde_json::json!({"mode": "active-backup", "mii-monitor-interval": 100});
    assert_eq!(given["bonds"]["bond0"], serde_json::json!({"interfaces": ["b"], "parameters": parameters}));
    assert_eq!(given["ethernets"]["c"]["routes"][0]["on-link"], true);
    assert_eq!(given["ethernets"]["c"]["mtu"], 9000);
}
