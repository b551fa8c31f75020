//! `netplan generate` on our file.

use std::fs;

use firstlight::network::render::{File, Renderer};
use firstlight::problem::Report;

use crate::inputs::{networks, prepared, render};
use crate::tree::{ROOT, Tree, in_tree};
use crate::{models, tools};

/// The part of `netplan generate` that reads the file, without the time that Python takes to start.
const GENERATOR: &str = "/lib/netplan/generate";

fn generated(tree: &Tree, name: &str) -> String {
    fs::read_to_string(tree.installed(&format!("/run/systemd/network/10-netplan-{name}"))).unwrap()
}

#[test]
fn every_case_and_sample_is_accepted() {
    in_tree(|tree| {
        for (name, network) in networks() {
            tree.install(&render("netplan", &network));
            let output = tree.command("netplan").args(["generate", "--root-dir", ROOT]).output().unwrap();
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success() && !errors.contains("Permissions"), "{name}: {errors}");
            let units = fs::read_dir(tree.installed("/run/systemd/network")).unwrap();
            let units = units.filter(|unit| unit.as_ref().unwrap().path().extension().unwrap() == "network");
            // A VLAN that SR-IOV filters in the NIC has none.
            let in_hardware = render("netplan", &network)[0].contents.matches("renderer: sriov").count();
            assert_eq!(units.count() + in_hardware, network.interfaces.len(), "{name}");
        }
    });
}

#[test]
fn random_networks_are_accepted() {
    in_tree(|tree| {
        let refusals = (0..300).filter_map(|seed| {
            tree.install(&render("netplan", &models::network(seed)));
            let output = tree.command(GENERATOR).args(["--root-dir", ROOT]).output().unwrap();
            (!output.status.success())
                .then(|| format!("seed {seed}: {}", String::from_utf8_lossy(&output.stderr)))
        });
        assert_eq!(refusals.collect::<String>(), "");
    });
}

#[test]
fn bond_times_reach_networkd_in_their_units() {
    in_tree(|tree| {
        let input = "bonds: {b: {parameters: {mode: balance-alb, up-delay: 1s, learn-packet-interval: 5}}}";
        tree.install(&render("netplan", &prepared(input.as_bytes())));
        tools::run(tree.command(GENERATOR).args(["--root-dir", ROOT]));
        let unit = generated(tree, "b.netdev");
        for line in ["MIIMonitorSec=100ms", "UpDelaySec=1000ms", "LearnPacketIntervalSec=5"] {
            assert!(unit.lines().any(|written| written == line), "no {line} in:\n{unit}");
        }
    });
}

#[test]
fn a_pattern_keeps_the_name_that_sorts_last() {
    in_tree(|tree| {
        tree.install(&render("netplan", &prepared(b"ethernets: {all: {match: {name: 'e*'}}, eth0: {}}")));
        tools::run(tree.command(GENERATOR).args(["--root-dir", ROOT]));
        assert!(generated(tree, "~all.network").contains("\nName=e*\n"));
    });
}

#[test]
fn netplans_own_examples_come_out_as_they_would_without_us() {
    in_tree(|tree| {
        let made_of = |files: &[File]| {
            tree.install(files);
            // It may complain of Open vSwitch, or of SR-IOV, which it would with the example too.
            let is_accepted =
                tree.command(GENERATOR).args(["--root-dir", ROOT]).output().unwrap().status.success();
            (
                is_accepted,
                tools::run(tree.command("sh").args(["-c", &format!("grep -r . {ROOT}/run | sort")])),
            )
        };
        let examples =
            tools::run(tree.command("sh").args(["-c", "ls /usr/share/doc/netplan/examples/*.yaml"]));
        let mut passed_through = 0;
        for path in examples.lines().filter(|path| !path.ends_with("network_manager.yaml")) {
            let contents = tools::run(tree.command("cat").arg(path));
            let (network, mut report) = (prepared(contents.as_bytes()), Report::new(path));
            let ours = made_of(&Renderer::by_name("netplan").unwrap().render(&network, &mut report));
            let theirs = made_of(&[File { path: "/etc/netplan/a.yaml".into(), mode: 0o600, contents }]);
            assert_eq!((ours.0, report.problems()), (theirs.0, &[][..]), "{path}");
            if network.netplan.is_some() {
                assert_eq!(ours.1, theirs.1, "{path}");
                passed_through += 1;
            }
        }
        assert!(passed_through > 10);
    });
}
