use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

const DHCLIENT: &str = "var/lib/dhcp/dhclient.eth0.leases";

fn found(files: &[(&str, &[u8])]) -> Vec<Candidate> {
    let dir = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = dir.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    candidates(&Machine::new(dir.path()), Wanted::Wireserver)
}

fn address(path: &str, content: impl AsRef<[u8]>) -> Option<String> {
    found(&[(path, content.as_ref())]).first().map(|candidate| candidate.address.to_string())
}

fn lease(value: &str, expire: &str) -> String {
    format!(
        "lease {{\n  interface \"eth0\";\n  option domain-name-servers 198.51.100.53,198.51.100.54;\n  \
         option unknown-245 {value};\n  expire {expire}\n}}\n"
    )
}

/// A file of each kind that names 192.0.2.16.
fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let packet =
        [&[2, 1, 6][..], &[0; 233], &[99, 130, 83, 99, 53, 1, 5, 0, 245, 4, 192, 0, 2, 16, 255]].concat();
    let xml = "<lease><options><unknown-245>\n<code>245</code>\n<data>c0:00:02:10</data></unknown-245></options></lease>";
    vec![
        ("run/systemd/netif/leases/2", "ADDRESS=192.0.2.13\nOPTION_245=c0000210\n".into()),
        ("run/NetworkManager/devices/2", "[dhcp4]\ndhcp4.private_245=c0:00:02:10\n".into()),
        (DHCLIENT, lease("c0:0:2:10", "never;").into()),
        ("var/lib/NetworkManager/dhclient-x-eth0.lease", lease("c0:0:2:10", "1 2163/01/03 10:00:00;").into()),
        ("var/lib/dhclient/dhclient.leases", lease(r#""\300\000\002\020""#, "epoch 9999999999;").into()),
        ("var/lib/dhcpcd/eth0.lease", packet.clone()),
        ("var/db/dhcpcd-eth0.lease", packet),
        ("var/lib/wicked/lease-eth0-dhcp-ipv4.xml", xml.into()),
        ("run/wicked/leaseinfo.eth0.dhcp.ipv4", "IPADDR='192.0.2.13/24'\nUNKNOWN_245='c0:00:02:10'\n".into()),
    ]
}

#[test]
fn every_client_is_read_and_dns_servers_are_never_taken() {
    for (path, content) in samples() {
        let (address, fresh) = (Ipv4Addr::new(192, 0, 2, 16), path.starts_with("run"));
        assert_eq!(found(&[(path, &content)]), [Candidate { address, fresh, origin: format!("/{path}") }]);
    }
}

#[test]
fn network_managers_internal_lease_has_no_option_245() {
    assert_eq!(address("var/lib/NetworkManager/internal-x-eth0.lease", "ADDRESS=192.0.2.13\n"), None);
}

#[test]
fn dhclient_spellings() {
    for (value, expected) in [
        ("a8:3f:1:10", "168.63.1.16"),
        (r#""dH:l""#, "100.72.58.108"),
        (r#""dH\"l""#, "100.72.34.108"),
        (r#""bL6 ""#, "98.76.54.32"),
        (r#"";}#\\""#, "59.125.35.92"),
    ] {
        assert_eq!(address(DHCLIENT, lease(value, "never;")).as_deref(), Some(expected), "{value}");
    }
}

#[test]
fn what_is_not_one_hosts_address_is_dropped() {
    for value in [
        "a:1:2",
        "a:1:2:3:4",
        "a:1:2:100",
        "a:1::3",
        "+a:1:2:3",
        "\"abc\"",
        "0:0:0:0",
        "e0:0:0:1",
        "ff:ff:ff:ff",
    ] {
        assert_eq!(address(DHCLIENT, lease(value, "never;")), None, "{value}");
    }
    assert_eq!(address("run/systemd/netif/leases/2", "OPTION_245=c00002"), None);
}

#[test]
fn the_last_complete_unexpired_block_wins() {
    let blocks = [
        lease("a:0:0:1", "never;"),
        lease("a:0:0:2", "epoch 9999999999; # a \"comment }"),
        lease("a:0:0:3", "2 2001/01/02 03:04:05;"),
        lease("a:0:0:4", "epoch 1000;"),
        "lease {\n option unknown-245 a:0:0:5;".to_owned(),
    ];
    assert_eq!(address(DHCLIENT, blocks.concat()).as_deref(), Some("10.0.0.2"));
}

#[test]
fn fresh_leases_come_first_and_no_address_twice() {
    let all = found(&[
        (DHCLIENT, lease("a:0:0:1", "never;").as_bytes()),
        ("var/lib/dhclient/a.lease", lease("a:0:0:2", "never;").as_bytes()),
        ("run/wicked/leaseinfo.eth0.dhcp.ipv4", b"UNKNOWN_245='0a:00:00:02'"),
    ]);
    let all: Vec<_> = all.iter().map(|candidate| (candidate.address.octets()[3], candidate.fresh)).collect();
    assert_eq!(all, [(2, true), (1, false)]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_file_cut_short_names_no_other_address((_, file) in select(samples()), at: Index) {
        for (_, client) in FOLDERS {
            let address = client.address(Wanted::Wireserver, &file[..at.index(file.len())], SystemTime::UNIX_EPOCH);
            // Only a cut inside the very last group can go unnoticed.
            prop_assert!(address.is_none_or(|address| matches!(address.octets(), [192, 0, 2, 16 | 1])));
        }
    }

    #[test]
    fn damage_after_the_lease_changes_nothing_and_none_panics(
        (_, file) in select(samples()), at: Index, junk: Vec<u8>
    ) {
        let (before, after) = file.split_at(at.index(file.len()));
        for (_, client) in FOLDERS {
            let read = |file: &[u8]| client.address(Wanted::Wireserver, file, SystemTime::UNIX_EPOCH);
            read(&[before, &junk, after].concat());
            if let Some(address) = read(&file) {
                prop_assert_eq!(read(&[&file[..], &junk].concat()), Some(address));
            }
        }
    }
}
