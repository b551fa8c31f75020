//! Our kernel arguments, as NetworkManager reads them in an initramfs.

use firstlight::network::Network;
use firstlight::network::render::dracut;
use firstlight::problem::Report;

use crate::inputs::{networks, prepared, render};
use crate::tree::{Tree, in_tree};

/// The profiles, and the complaints. dracut passes on every word of the file, the marker's too.
fn generate(tree: &Tree, network: &Network) -> (String, String) {
    // There is no file where every interface is left out.
    let text: String = render("dracut", network).into_iter().map(|file| file.contents).collect();
    let mut command = tree.command("/usr/lib/NetworkManager/nm-initrd-generator");
    let output = command.args(["--stdout", "--"]).args(text.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_generator_takes_every_argument() {
    let networks = networks();
    in_tree(|tree| {
        for (input, network) in &networks {
            let (profiles, complaints) = generate(tree, network);
            assert_eq!(complaints, "", "{input}");
            for argument in dracut::arguments(network, &mut Report::new("in")) {
                let Some(("bond" | "vlan" | "bridge", rest)) = argument.split_once('=') else { continue };
                let name = rest.split(':').next().unwrap();
                assert!(profiles.contains(&format!("\ninterface-name={name}\n")), "{input}: {profiles}");
            }
        }
    });
}

#[test]
fn a_bond_with_vlans_keeps_its_settings_and_starts_no_dhcp() {
    let network = prepared(include_bytes!("../network/cases/metal3/input"));
    in_tree(|tree| {
        let (profiles, _) = generate(tree, &network);
        for line in [
            "mode=802.3ad",
            "lacp_rate=fast",
            "mtu=9000",
            "cloned-mac-address=02:00:00:00:03:01",
            "id=20",
            "address1=192.0.2.31/24,192.0.2.1",
            "address1=2001:db8:20::31/64,2001:db8:20::1",
            "route1=198.51.100.128/25",
            "dns=192.0.2.53;203.0.113.53;",
        ] {
            assert!(profiles.lines().any(|read| read == line), "no {line} in:\n{profiles}");
        }
        assert!(!profiles.contains("method=auto"), "{profiles}");
    });
}
