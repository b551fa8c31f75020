//! What each fuzz target does with its input. Each says whether the input was accepted, and panics on a fault.

use std::fs;
use std::path::{Path, PathBuf};

use firstlight::media::{self, Mounting};
use firstlight::network::{self, Config, Network, Nic, render};
use firstlight::problem::Report;
use firstlight::ssh::{self, PublicKey, authorized_keys};
use firstlight::system::{ntfs, openpgp};
use firstlight::{fuzzing, yaml};
use tempfile::TempDir;

const LEASE_FILES: [&str; 5] = [
    "run/systemd/netif/leases/2",
    "run/NetworkManager/devices/2",
    "var/lib/dhcp/dhclient.leases",
    "var/lib/dhcpcd/eth0.lease",
    "var/lib/wicked/lease-eth0-dhcp-ipv4.xml",
];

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
    // What is stored must read back, or the next boot would find its state damaged.
    assert_eq!(serde_json::from_value::<Network>(serde_json::to_value(&network).unwrap()).unwrap(), network);
    let Some(network) = network::prepare(network, &[], &mut report) else { return false };
    for file in render::ALL.iter().flat_map(|renderer| renderer.render(&network, &mut report)) {
        assert!(!file.path.split('/').any(|name| name == ".."), "{}", file.path);
        assert!(!file.contents.contains(['\0', '\r']), "{}", file.contents);
    }
    true
}

/// The four formats, and every backend.
pub fn network(input: &[u8]) -> bool {
    match network::parse(input, &mut Report::new("input")) {
        Some(Config::Given(given)) => renders(given),
        _ => false,
    }
}

/// Also the YAML tree.
pub fn user_data(input: &[u8]) -> bool {
    let _ = yaml::parse(input, &mut Report::new("input")).map(|node| node.to_json());
    fuzzing::seed_file(&put(TempDir::new().unwrap().path(), "user-data", input))
}

pub fn cust_cfg(input: &[u8]) -> bool {
    let machine = TempDir::new().unwrap();
    put(machine.path(), "run/vmware-imc/cust.cfg", input);
    fuzzing::customization(machine.path()).is_some_and(renders)
}

/// A platform's name, then its documents, each after a line `==> PATH`.
pub fn platforms(input: &[u8]) -> bool {
    let mut lines = input.split_inclusive(|byte| *byte == b'\n');
    let text = |line: &[u8]| String::from_utf8_lossy(line).trim().to_owned();
    let (name, mut files) = (text(lines.next().unwrap_or_default()), Vec::new());
    for line in lines {
        if let Some(path) = line.strip_prefix(b"==> ") {
            files.push((text(path), Vec::new()));
        } else if let Some((_, bytes)) = files.last_mut() {
            bytes.extend(line);
        }
    }
    let read = fuzzing::platform(&name, &files, TempDir::new().unwrap().path());
    let Some((stored, network)) = read else { return false };
    assert!(fuzzing::is_readable_instance(&stored), "{stored}");
    network.map(renders);
    stored["id"].is_string() || stored["hostname"].is_string()
}

/// SSH keys, which alone count as accepted. Also sshd's settings and OpenPGP keys.
pub fn keys(input: &[u8]) -> bool {
    let keys: Vec<PublicKey> =
        ssh::parse_keys(&String::from_utf8_lossy(input)).into_iter().flatten().collect();
    for key in &keys {
        assert!(!key.line().contains(['\n', '\r', '\0']));
        assert_eq!(PublicKey::parse(key.line()).as_ref(), Ok(key));
    }
    authorized_keys::merge(input, &keys[..keys.len() / 2], &keys[keys.len() / 2..]);
    let root = TempDir::new().unwrap();
    put(root.path(), "etc/ssh/sshd_config", input);
    let packets = openpgp::dearmour(&String::from_utf8_lossy(input));
    openpgp::select(packets.as_deref().unwrap_or(input), "");
    fuzzing::sshd_config(root.path());
    !keys.is_empty()
}

/// The kernel command line, DHCP replies and the clients' lease files.
pub fn boot(input: &[u8]) -> bool {
    let length = |headers: usize| ((headers + input.len()) as u16).to_be_bytes();
    let ip = [&[0x45, 0][..], &length(28), &[0, 0, 0, 0, 64, 17], &[0; 10]].concat();
    let framed = [&[0; 14][..], &ip, &[0, 67, 0, 68], &length(8), &[0, 0], input].concat();
    let machine = TempDir::new().unwrap();
    LEASE_FILES.iter().for_each(|name| _ = put(machine.path(), name, input));
    fuzzing::cmdline(&String::from_utf8_lossy(input))
        | fuzzing::dhcp_frame(input)
        | fuzzing::dhcp_frame(&framed)
        | fuzzing::leases(machine.path())
}

/// Labels and partition tables, and ISO 9660, UDF, FAT and NTFS.
pub fn images(input: &[u8]) -> bool {
    let part = |at: u64, length| Some(input.get(usize::try_from(at).ok()?..)?.get(..length)?.to_vec());
    if ntfs::top_names(&part).is_some() {
        return true;
    }
    let machine = TempDir::new().unwrap();
    fs::create_dir_all(machine.path().join("sys/class/block/sr0")).unwrap();
    let image = put(machine.path(), "dev/sr0", input);
    media::scan(machine.path());
    let Ok(mut volume) = media::open(&image, Mounting::Never) else { return false };
    let lists = ["", "openstack"].map(|folder| volume.list(folder).is_ok());
    let files = ["meta-data", "openstack/latest/meta_data.json"].map(|name| volume.read(name).is_ok());
    !lists.contains(&false) && !files.contains(&false)
}
