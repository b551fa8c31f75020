//! Azure, with a mock fabric and dnsmasq on the lab's bridge.

use std::fs;

use crate::fabric::ovf::Ovf;
use crate::fabric::{ADDRESSES, ASSET_TAG, Cloud, Fabric, LEASED, MAC, SWAPPED_VM_ID, VM_ID};
use crate::harness::host::Daemon;
use crate::harness::{Disc, Guest, Lab};

const ADDRESS: &str = "192.0.2.30";

#[test]
fn udf_disc_names_the_guest_before_its_first_dhcp_request_and_ready_is_seen() {
    let lab = Lab::enter();
    for address in ADDRESSES {
        lab.run(&format!("ip address add {address}/32 dev br0"));
    }
    let mut cloud = Cloud::azure(&[&lab.public_key()]);
    cloud.wireserver = LEASED;
    let fabric = Fabric::start(cloud);
    let dhcp_log = lab.dir().join("dnsmasq.log");
    let options = format!(
        "--keep-in-foreground --conf-file=/dev/null --pid-file= --user=root --port=0 --no-ping --leasefile-ro
         --dhcp-range={ADDRESS},static,255.255.255.0 --dhcp-host={MAC},{ADDRESS} --dhcp-option-force=245,c0:00:02:10
         --log-dhcp --log-facility={}",
        dhcp_log.display()
    );
    let _dnsmasq = Daemon::spawn("dnsmasq", options.split_whitespace());

    let ovf = Ovf::linux("disc-name", "ops").with("DisableSshPasswordAuthentication", "true");
    let mut guest = Guest::new(&lab);
    guest.dmi("chassis_asset_tag", ASSET_TAG).dmi("product_uuid", SWAPPED_VM_ID).nic(MAC);
    guest.disc(Disc::udf("rd_rdfe_stable", &[("ovf-env.xml", ovf.xml())])).boot("ops", ADDRESS);

    let status = guest.status();
    assert_eq!(
        [&status["status"], &status["platform"], &status["instance_id"]],
        ["done", "azure", VM_ID],
        "{status:#}"
    );
    assert_eq!(guest.ssh("uname -n"), "disc-name");
    assert_eq!(fabric.states(), ["Ready"]);
    assert_eq!(guest.sudo("sshd -T | grep ^passwordauthentication"), "passwordauthentication no");

    // Firstlight's own requests carry no name, so every name here is networkd's.
    let log = fs::read_to_string(dhcp_log).unwrap();
    let names: Vec<_> =
        log.lines().filter_map(|line| Some(line.split_once("client provides name: ")?.1)).collect();
    assert!(!names.is_empty() && names.iter().all(|name| *name == "disc-name"), "{log}");
}
