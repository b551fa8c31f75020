//! A seeded mutation fuzzer for the parsers that we wrote. It is not guided by coverage.
//!
//! An input that crashed goes into its folder under `corpus/`, where every run tries it as it is.

#[path = "../support/mod.rs"]
mod support;
use support::*;

mod campaign;
mod media;
mod mutate;

use std::fs;
use std::path::{Path, PathBuf};

use campaign::fuzz;
use firstlight::network::{self, Config, Network, Nic, render};
use firstlight::problem::Report;
use firstlight::ssh::{self, PublicKey, authorized_keys};
use firstlight::{fuzzing, yaml};

fn entries(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn corpus(name: &str) -> Vec<Vec<u8>> {
    entries(&format!("tests/fuzz/corpus/{name}")).iter().map(|path| fs::read(path).unwrap()).collect()
}

fn network_cases() -> Vec<Vec<u8>> {
    entries("tests/network/cases").iter().map(|case| fs::read(case.join("input")).unwrap()).collect()
}

fn put(folder: &Path, name: &str, bytes: &[u8]) -> PathBuf {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

fn renders(network: Network) -> bool {
    let nics = [Nic { name: "eth0".into(), mac: "52:54:00:00:00:01".parse().ok(), driver: None }];
    let mut report = Report::new("input");
    network::prepare(network.clone(), &nics, &mut report);
    let Some(network) = network::prepare(network, &[], &mut report) else { return false };
    for file in render::ALL.iter().flat_map(|renderer| renderer.render(&network, &mut report)) {
        assert!(!file.path.split('/').any(|name| name == ".."), "{}", file.path);
        assert!(!file.contents.contains(['\0', '\r']), "{}", file.contents);
    }
    // What is stored must read back, or the next boot would find its state damaged.
    assert_eq!(serde_json::from_value::<Network>(serde_json::to_value(&network).unwrap()).unwrap(), network);
    true
}

fn converts(input: &[u8]) -> bool {
    matches!(network::parse(input, &mut Report::new("input")), Some(Config::Given(given)) if renders(given.clone()))
}

#[test]
fn network_data() {
    fuzz(&network_cases(), converts);
}

#[test]
fn interfaces() {
    let mut corpus = corpus("interfaces");
    corpus.push(include_bytes!("../network/cases/debian/input").into());
    fuzz(&corpus, converts);
}

#[test]
fn yaml_tree() {
    fuzz(&[network_cases(), corpus("user-data")].concat(), |input| {
        yaml::parse(input, &mut Report::new("input")).map(|node| node.to_json()).is_some()
    });
}

#[test]
fn user_data() {
    let folder = tempfile::tempdir().unwrap();
    fuzz(&corpus("user-data"), |input| fuzzing::seed_file(&put(folder.path(), "user-data", input)));
}

#[test]
fn cust_cfg() {
    let machine = tempfile::tempdir().unwrap();
    fuzz(&corpus("cust.cfg"), |input| {
        put(machine.path(), "run/vmware-imc/cust.cfg", input);
        fuzzing::customization(machine.path()).is_some_and(renders)
    });
}

#[test]
fn key_lines() {
    fuzz(&corpus("keys"), |input| {
        let keys: Vec<PublicKey> =
            ssh::parse_keys(&String::from_utf8_lossy(input)).into_iter().flatten().collect();
        for key in &keys {
            assert!(!key.line().contains(['\n', '\r', '\0']));
            assert_eq!(PublicKey::parse(key.line()).as_ref(), Ok(key));
        }
        authorized_keys::merge(input, &keys[..keys.len() / 2], &keys[keys.len() / 2..]);
        !keys.is_empty()
    });
}

#[test]
fn kernel_command_line() {
    fuzz(&corpus("cmdline"), |input| fuzzing::cmdline(&String::from_utf8_lossy(input)));
}

#[test]
fn leases() {
    let machine = tempfile::tempdir().unwrap();
    fuzz(&[corpus("leases"), vec![dhcp_ack()]].concat(), |input| {
        for name in [
            "run/systemd/netif/leases/2",
            "run/NetworkManager/devices/2",
            "var/lib/dhcp/dhclient.leases",
            "var/lib/dhcpcd/eth0.lease",
            "var/lib/wicked/lease-eth0-dhcp-ipv4.xml",
        ] {
            put(machine.path(), name, input);
        }
        fuzzing::leases(machine.path())
    });
}

fn dhcp_ack() -> Vec<u8> {
    let header = [&[2, 1, 6][..], &[0; 13], &[192, 0, 2, 4], &[0; 216], &[99, 130, 83, 99]].concat();
    let routes = [121, 14, 0, 192, 0, 2, 1, 32, 192, 0, 2, 16, 192, 0, 2, 1];
    let options =
        [53, 1, 5, 52, 1, 3, 1, 4, 255, 255, 255, 0, 3, 4, 192, 0, 2, 1, 245, 4, 192, 0, 2, 16, 255];
    [&header[..], &routes, &options].concat()
}

#[test]
fn dhcp_replies() {
    let framed = |payload: &[u8]| {
        let length = |headers: usize| ((headers + payload.len()) as u16).to_be_bytes();
        let ip = [&[0x45, 0][..], &length(28), &[0, 0, 0, 0, 64, 17], &[0; 10]].concat();
        [&[0; 14][..], &ip, &[0, 67, 0, 68], &length(8), &[0, 0], payload].concat()
    };
    fuzz(&[dhcp_ack(), framed(&dhcp_ack())], |input| {
        fuzzing::dhcp_frame(input) | fuzzing::dhcp_frame(&framed(input))
    });
}
