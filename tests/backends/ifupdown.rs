//! Our `interfaces` file, as ifupdown reads it.

use std::collections::BTreeMap;

use crate::inputs::{networks, prepared, render};
use crate::tree::{ROOT, Tree, in_tree};

const FILE: &str = "/etc/network/interfaces.d/10-firstlight";

fn run(tree: &Tree, program: &str, arguments: &[&str]) -> String {
    let mut command = tree.command(program);
    let output = command.args(["-i", &format!("{ROOT}{FILE}")]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// Each interface's options and their values.
fn options(text: &str) -> BTreeMap<&str, Vec<(&str, &str)>> {
    let mut options: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut name = "";
    for line in text.lines() {
        if let Some(rest) = line.strip_prefix("iface ") {
            name = rest.split(' ').next().unwrap();
        }
        options
            .entry(name)
            .or_default()
            .extend(line.strip_prefix("    ").and_then(|line| line.split_once(' ')));
    }
    options.remove("");
    options
}

#[test]
fn ifquery_gives_back_every_option() {
    let networks = networks();
    in_tree(|tree| {
        for (input, network) in &networks {
            let files = render("ifupdown", network);
            tree.install(&files);
            let text = &files.iter().find(|file| file.path == FILE).unwrap().contents;

            let auto =
                text.lines().filter_map(|line| line.strip_prefix("auto ")).filter(|name| *name != "lo");
            let listed = run(tree, "ifquery", &["--list", "--exclude=lo"]);
            assert_eq!(listed.lines().collect::<Vec<_>>(), auto.collect::<Vec<_>>(), "{input}");

            for (name, options) in options(text) {
                let read = run(tree, "ifquery", &[name]);
                for (option, value) in options {
                    let (option, value) = match option {
                        "post-up" => ("up", value),
                        "pre-down" => ("down", value),
                        // ifupdown splits off the prefix length.
                        "address" => (option, value.split('/').next().unwrap()),
                        _ => (option, value),
                    };
                    let line = format!("{option}: {value}");
                    assert!(read.lines().any(|read| read == line), "{input}: no {line:?} in:\n{read}");
                }
            }
        }
    });
}

#[test]
fn ifup_would_build_a_bond_with_a_vlan_from_the_bottom_up() {
    let network = prepared(include_bytes!("../network/cases/metal3/input"));
    in_tree(|tree| {
        tree.install(&render("ifupdown", &network));
        let plan = run(tree, "ifup", &["--no-act", "--all"]);
        let steps = [
            "ip link set dev fabric1 mtu 9000",
            "ip link add name bond0 type bond",
            "ip link set dev bond0 mtu 9000",
            "ip link add link bond0 name bond0.300 type vlan id 300",
            "ip addr add 198.51.100.31/255.255.255.128",
            "ip link add link bond0 name oam type vlan id 20",
            "ip route append 0.0.0.0/0 via 192.0.2.1 dev oam",
            "ip -6 addr add 2001:db8:20::31/64",
            "ip -6 route append ::/0 via 2001:db8:20::1 dev oam",
        ];
        steps.iter().fold(plan.as_str(), |rest, step| {
            rest.split_once(step).unwrap_or_else(|| panic!("no {step:?} in its place in:\n{plan}")).1
        });
    });
}
