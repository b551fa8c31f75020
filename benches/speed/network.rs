//! `firstlight network`: a bond beside cloud-init's converter, and how the time grows with the VLANs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use firstlight::network::render::ALL;
use serde_json::json;

use crate::measure::{report_ratio, report_times, sample, time};
use crate::scratch::{Ran, Scratch};

const NICS: [(&str, &str); 2] = [("eth0", "02:00:00:00:00:0a"), ("eth1", "02:00:00:00:00:0b")];

pub fn run() {
    let scratch = Scratch::new();
    for (name, mac) in NICS {
        scratch.nic(name, mac);
    }
    beside_cloud_init(&scratch);
    let (few, many) = (network_data(&scratch, 400), network_data(&scratch, 4000));
    for backend in ALL.iter().map(|renderer| renderer.name) {
        let output = Ran::of(&mut convert(&scratch, &many, backend)).exits(0);
        assert!(output.out.contains("10.15.160.2"), "{backend} lacks the last VLAN");
        let rounds = sample(11, || [&few, &many].map(|input| time(&mut convert(&scratch, input, backend))));
        let small = report_times(&format!("{backend}: 400 VLANs"), rounds.iter().map(|round| round[0]));
        let large = report_times(&format!("{backend}: 4,000 VLANs"), rounds.iter().map(|round| round[1]));
        report_ratio(&format!("{backend}: ratio"), large / small, 12.0);
    }
}

/// An LACP bond with an address, and this many VLANs that each have one too.
fn network_data(scratch: &Scratch, vlans: u16) -> PathBuf {
    let mut links: Vec<_> =
        NICS.iter().map(|(id, mac)| json!({"id": id, "type": "phy", "ethernet_mac_address": mac})).collect();
    links.push(json!({
        "id": "bond", "type": "bond", "ethernet_mac_address": NICS[0].1, "bond_links": ["eth0", "eth1"],
        "bond_mode": "802.3ad", "bond_miimon": 100, "bond_xmit_hash_policy": "layer3+4", "bond_lacp_rate": "fast",
    }));
    let subnet = |link: &str, address: &str| json!({"id": link, "link": link, "type": "ipv4", "ip_address": address, "netmask": "255.255.255.0"});
    let mut networks = vec![subnet("bond", "192.0.2.5")];
    for tag in 1..=vlans {
        let id = format!("v{tag}");
        links.push(json!({"id": id, "type": "vlan", "vlan_link": "bond", "vlan_id": tag}));
        networks.push(subnet(&id, &format!("10.{}.{}.2", tag / 256, tag % 256)));
    }
    let path = scratch.path(&format!("{vlans}-vlans.json"));
    fs::write(&path, json!({"links": links, "networks": networks}).to_string()).unwrap();
    path
}

fn convert(scratch: &Scratch, input: &Path, backend: &str) -> Command {
    let mut command = scratch.command();
    command.arg("network").arg(input).args(["--renderer", backend]);
    command
}

fn beside_cloud_init(scratch: &Scratch) {
    let (input, output) = (network_data(scratch, 0), scratch.path("output"));
    let write_netplan = |command: &mut Command| {
        let _ = fs::remove_dir_all(&output);
        let taken = time(command.arg(&output));
        let file = fs::read_dir(output.join("etc/netplan")).unwrap().next().unwrap().unwrap();
        assert!(fs::read_to_string(file.path()).unwrap().contains("802.3ad"));
        taken
    };
    let net_convert = |mut command: Command| {
        command.args(["devel", "net-convert", "--kind=network_data.json", "--output-kind=netplan"]);
        command.args(NICS.map(|(name, mac)| format!("--mac={name},{mac}")));
        write_netplan(command.args(["--distro=debian", "--network-data"]).arg(&input).arg("--directory"))
    };
    let rounds = sample(21, || {
        (write_netplan(convert(scratch, &input, "netplan").arg("--output")), cloud_init().map(net_convert))
    });

    let ours = report_times("a bond to netplan: Firstlight", rounds.iter().map(|round| round.0));
    let Some(mut command) = cloud_init() else {
        return println!("  cloud-init is not unpacked, so there is no comparison: run benches/cloud-init");
    };
    let version = Ran::of(command.arg("--version")).exits(0).out;
    let what = format!("a bond to netplan: cloud-init {}", version.split_whitespace().last().unwrap());
    let theirs = report_times(&what, rounds.iter().filter_map(|round| round.1));
    println!("  {:.1} percent of cloud-init's time", 100.0 * ours / theirs);
}

/// The copy that `benches/cloud-init` unpacks.
fn cloud_init() -> Option<Command> {
    let cache =
        env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let bin = cache?.join("firstlight/cloud-init/bin");
    let mut command = Command::new(bin.join("python"));
    command.arg(bin.join("cloud-init"));
    bin.join("cloud-init").exists().then_some(command)
}
