//! Finding the WireServer through the leases of each DHCP client.

use crate::fabric::{Cloud, Endpoint, FALLBACK, LEASED};
use crate::http::{Reply, Server};
use crate::namespace::ip;
use crate::scratch::KEY_A;
use crate::vm::{PATIENT, Vm, lab, on_azure};

const NETWORKD: &str = "run/systemd/netif/leases/2";
const DHCLIENT: &str = "var/lib/dhcp/dhclient.eth0.leases";

fn vm_with_leased_wireserver() -> Vm {
    let mut cloud = Cloud::azure(&[KEY_A]);
    cloud.wireserver = LEASED;
    Vm::on(cloud)
}

fn dhcpcd_lease() -> Vec<u8> {
    let mut packet = vec![2, 1, 6];
    packet.resize(236, 0);
    packet.extend([0x63, 0x82, 0x53, 0x63, 53, 1, 5, 0, 0, 245, 4, 192, 0, 2, 16, 255]);
    packet
}

#[test]
fn every_lease_format_leads_to_the_wireserver() {
    let wicked = "<lease><family>ipv4</family><type>dhcp</type><ipv4:dhcp><options>
        <unknown-245><code>245</code><data>c0:00:02:10</data></unknown-245></options></ipv4:dhcp></lease>";
    let two_blocks = "lease {\n  option unknown-245 a:3e:90:8c;\n  expire 1 2001/01/01 00:00:00;\n}\n\
                      lease {\n  option option-245 c0:0:2:10;\n  expire never;\n}\n";
    let leases: [(&str, &[u8]); 7] = [
        (NETWORKD, b"# This is private data. Do not parse.\nADDRESS=10.0.0.4\nOPTION_245=c0000210\n"),
        (
            "run/NetworkManager/devices/2",
            b"[device]\nmanaged=true\n\n[dhcp4]\ndhcp4.private_245=c0:00:02:10\n",
        ),
        ("var/lib/dhclient/dhclient--eth0.lease", two_blocks.as_bytes()),
        ("var/lib/NetworkManager/dhclient-1f2e-eth0.lease", b"lease {\n  option unknown-245 c0:0:2:10;\n}\n"),
        ("var/lib/dhcpcd/eth0.lease", &dhcpcd_lease()),
        ("var/lib/wicked/lease-eth0-dhcp-ipv4.xml", wicked.as_bytes()),
        ("run/wicked/leaseinfo.eth0.dhcp.ipv4", b"INTERFACE='eth0'\nUNKNOWN_245='c0:00:02:10'\n"),
    ];
    lab(|| {
        for (path, lease) in leases {
            println!("{path}");
            let vm = vm_with_leased_wireserver();
            vm.fact(path, lease).run(&["check-in", "--timeout=10s"]).clean();
            vm.assert_ready();
        }
    });
}

#[test]
fn dhclients_quoted_spelling_is_an_address() {
    lab(|| {
        ip("address add 100.72.34.108/32 dev lo");
        let quoted = Server::start(&["100.72.34.108:80"], |_| Reply::status(404));
        let vm = vm_with_leased_wireserver();
        vm.fact(DHCLIENT, "lease {\n  option unknown-245 \"dH\\\"l\";\n}\n");
        vm.run(&["check-in", "--timeout=2s"]).exits(1).says("100.72.34.108");
        assert!(!quoted.log().is_empty());
    });
}

#[test]
fn a_dns_server_is_never_taken_for_the_wireserver() {
    lab(|| {
        ip("address add 198.51.100.53/32 dev lo");
        ip("address add 198.51.100.54/32 dev lo");
        let dns = Server::start(&["198.51.100.53:80", "198.51.100.54:80"], |_| Reply::status(404));
        let vm = vm_with_leased_wireserver();
        let lease = "lease {\n  interface \"eth0\";\n  option domain-name-servers 198.51.100.53,198.51.100.54;\n  \
                     option unknown-245 c0:0:2:10;\n}\n";
        vm.fact(DHCLIENT, lease);
        vm.apply().clean();
        vm.assert_provisioned("imds-name", KEY_A);
        assert!(dns.log().is_empty());
    });
}

#[test]
fn a_lease_without_the_option_leads_to_the_fallback_with_one_log_line() {
    on_azure(|vm| {
        vm.fact("var/lib/NetworkManager/internal-1f2e-eth0.lease", "ADDRESS=192.0.2.13\n");
        let log = vm.run(&["check-in", PATIENT]).clean().err;
        assert_eq!(
            log.lines().filter(|line| line.contains("fallback") && line.contains(FALLBACK)).count(),
            1,
            "{log}"
        );
        assert_eq!(vm.fabric.order(), [Endpoint::GoalState, Endpoint::Health]);
    });
}

#[test]
fn a_stale_lease_does_not_hold_up_the_fallback() {
    lab(|| {
        ip("address add 10.62.144.140/32 dev lo");
        for reply in [Reply::Silence, Reply::cut(), Reply::ok("<html>someone's web server</html>")] {
            let stale = Server::start(&["10.62.144.140:80"], move |_| reply.clone());
            let vm = Vm::azure();
            vm.fact(DHCLIENT, "lease {\n  option unknown-245 a:3e:90:8c;\n  expire never;\n}\n");
            vm.run(&["check-in", "--timeout=3s"]).exits(0);
            vm.assert_ready();
            assert!(stale.log().iter().all(|exchange| exchange.request.method == "GET"));
        }
    });
}

#[test]
fn a_lease_that_arrives_while_waiting_is_used() {
    lab(|| {
        let vm = vm_with_leased_wireserver();
        let mut run = vm.command().args(["check-in", "-q", "--timeout=20s"]).spawn().unwrap();
        while vm.fabric.count(Endpoint::GoalState) == 0 && run.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        vm.fact(NETWORKD, "OPTION_245=c0000210\n");
        assert!(run.wait().unwrap().success());
        vm.assert_ready();
    });
}

#[test]
fn damaged_leases_lead_to_the_fallback() {
    on_azure(|vm| {
        vm.fact(NETWORKD, "OPTION_245=c00002\n")
            .fact("run/NetworkManager/devices/2", b"[dhcp4]\ndhcp4.private_245=\xff\xfe:1\n")
            .fact(DHCLIENT, "lease { option unknown-245 \"unclosed")
            .fact("var/lib/dhcpcd/eth0.lease", &dhcpcd_lease()[..248])
            .fact("var/lib/wicked/lease-eth0-dhcp-ipv4.xml", "<a>".repeat(100_000));
        vm.run(&["check-in", PATIENT]).exits(0);
        vm.assert_ready();
    });
}
