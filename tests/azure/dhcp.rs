//! Firstlight's own DHCP against dnsmasq. The machine is `/`, as the test's namespaces show it.

use std::net::UdpSocket;
use std::thread;
use std::time::Duration;

use socket2::SockRef;

use crate::cable::{Dnsmasq, addresses_and_routes, plug_in};
use crate::fabric::{Cloud, FALLBACK, Fabric, IMDS, LEASED, MAC};
use crate::namespace::{in_namespace, ip};
use crate::scratch::{KEY_A, Ran};
use crate::tools;
use crate::vm::{Vm, hold_fabric_addresses};

impl Dnsmasq {
    /// Its router does not exist, so only `routes` lead anywhere.
    fn routing(routes: &str) -> Self {
        Self::start(&format!(
            "--dhcp-range=10.0.0.4,10.0.0.4,infinite --dhcp-option=3,10.0.0.99
             --dhcp-option=245,c0:00:02:10 --dhcp-option={routes}"
        ))
    }

    fn with_routes(option: u8) -> Self {
        let route = |address: &str| {
            let bytes = address.split('.').map(|byte| format!("{:02x}", byte.parse::<u8>().unwrap()));
            format!("20:{}:0a:00:00:01", bytes.collect::<Vec<_>>().join(":"))
        };
        let routes = [LEASED, FALLBACK, IMDS].map(route).join(":");
        let spelled = [LEASED, FALLBACK, IMDS].map(|address| format!("{address}/32,10.0.0.1")).join(",");
        Self::routing(&format!("{option},{}", if option == 121 { spelled } else { routes }))
    }
}

/// Gives the test an `eth0` that is down. At its far end, in another namespace, are the gateway
/// 10.0.0.1, the fabric, and the DHCP server that `serve` starts.
fn wired<S: Send>(wireserver: &'static str, serve: impl FnOnce() -> S + Send, test: impl FnOnce(&Vm)) {
    if !tools::available(&["dnsmasq", "useradd", "ssh-keygen"]) {
        return;
    }
    in_namespace(|| {
        let far_end = || {
            hold_fabric_addresses();
            let mut cloud = Cloud::azure(&[KEY_A]);
            cloud.wireserver = wireserver;
            (Fabric::start(cloud), serve())
        };
        let (fabric, _server) = plug_in(MAC, "10.0.0.1/24", far_end);
        test(&Vm::beside(fabric));
    });
}

fn run(vm: &Vm, arguments: &[&str]) -> Ran {
    vm.run(&[arguments, &["--machine=/", "--provider=azure", "--timeout=20s", "-v"]].concat())
}

fn start_network() {
    ip("link set eth0 up");
    ip("address add 10.0.0.4/24 dev eth0");
    ip("route add default via 10.0.0.1");
}

/// Answers each request with packets that are cut short, overlong or meant for another client.
fn babbler() {
    let socket = UdpSocket::bind("0.0.0.0:67").unwrap();
    SockRef::from(&socket).bind_device(Some(b"gateway")).unwrap();
    socket.set_broadcast(true).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    thread::spawn(move || {
        let mut request = [0; 1500];
        while socket.recv(&mut request).is_ok() {
            let head = [&[2], &request[1..240]].concat();
            let mut for_another = [&head[..], &[53, 1, 2, 245, 4, 192, 0, 2, 16, 255]].concat();
            for_another[4] ^= 1;
            let options: [&[u8]; 4] = [
                &[53],
                &[53, 1, 2, 245, 200, 1],
                &[53, 1, 2, 245, 3, 1, 2, 3, 121, 2, 99, 0, 255],
                &[245; 8000],
            ];
            let damaged = options.map(|options| [&head, options].concat());
            for packet in [Vec::new(), head[..30].to_vec(), for_another].iter().chain(&damaged) {
                let _ = socket.send_to(packet, "255.255.255.255:68");
            }
        }
    });
}

#[test]
fn with_no_lease_file_a_query_finds_the_wireserver_while_port_68_is_taken() {
    wired(
        LEASED,
        || Dnsmasq::with_routes(121),
        |vm| {
            start_network();
            let _other_client = UdpSocket::bind("0.0.0.0:68").unwrap();
            let before = addresses_and_routes();
            run(vm, &["check-in"]).exits(0);
            vm.assert_ready();
            assert_eq!(addresses_and_routes(), before);
        },
    );
}

fn early_stage_borrows_a_lease(routes_option: u8) {
    wired(
        LEASED,
        || Dnsmasq::with_routes(routes_option),
        |vm| {
            let before = addresses_and_routes();
            let log = run(vm, &["apply", "--stage=early"]).exits(0).err;
            assert!(vm.has("etc/hostname"), "{log}");
            assert_eq!(vm.hostname(), "imds-name");
            assert_eq!(addresses_and_routes(), before);
            assert!(vm.fabric.states().is_empty());

            start_network();
            run(vm, &["apply", "--stage=online"]).exits(0);
            vm.assert_provisioned("imds-name", KEY_A);
        },
    );
}

#[test]
fn the_early_stage_names_the_machine_through_a_lease_that_it_removes() {
    early_stage_borrows_a_lease(121);
}

#[test]
fn microsofts_option_for_routes_serves_as_well() {
    early_stage_borrows_a_lease(249);
}

#[test]
fn the_early_stage_leaves_a_running_network_as_it_is() {
    wired(
        FALLBACK,
        || Dnsmasq::with_routes(121),
        |vm| {
            start_network();
            let before = addresses_and_routes();
            run(vm, &["apply", "--stage=early"]).exits(0);
            assert_eq!(addresses_and_routes(), before);
        },
    );
}

#[test]
fn without_a_usable_dhcp_reply_the_online_stage_does_the_work() {
    wired(FALLBACK, babbler, |vm| {
        let before = addresses_and_routes();
        run(vm, &["apply", "--stage=early"]).exits(0);
        assert_eq!(addresses_and_routes(), before);
        assert!(vm.kvp_report().starts_with("result=error|reason=no DHCP server gave a lease on eth0|"));

        start_network();
        run(vm, &["apply", "--stage=online"]).exits(0);
        vm.assert_provisioned("imds-name", KEY_A);
        assert!(vm.kvp_report().starts_with("result=success|"));
    });
}

#[test]
fn a_lease_on_a_secondary_nic_is_explained_to_the_host() {
    wired(
        FALLBACK,
        || Dnsmasq::routing("121,10.9.0.0/16,10.0.0.1"),
        |vm| {
            run(vm, &["apply", "--stage=early"]).exits(0);
            assert!(vm.kvp_report().contains("secondary NIC"), "{}", vm.kvp_report());
        },
    );
}
