//! A NIC that is down, and nothing to bring it up but us. The machine is `/`, as the test's namespaces show it.

use crate::cable::{Dnsmasq, addresses_and_routes, plug_in};
use crate::clouds::{self, Cloud, MAC, Mock};
use crate::namespace::{in_namespace, ip};
use crate::scratch::{KEY_A, Ran, Scratch};
use crate::tools;
use crate::vm::KEYS;

fn wired(cloud: &'static Cloud, has_dhcp: bool) -> (Scratch, Mock, Option<Dnsmasq>) {
    let (mock, server) = plug_in(MAC, "192.0.2.1/24", || {
        ip("route add 169.254.0.0/16 dev gateway");
        (cloud.serve(KEY_A), has_dhcp.then(|| Dnsmasq::start("--dhcp-range=192.0.2.10,192.0.2.10")))
    });
    (cloud.machine(&mock), mock, server)
}

fn apply(vm: &Scratch, cloud: &Cloud, options: &[&str]) -> Ran {
    vm.run(&[&["apply", "--machine=/", "-v", "--provider", cloud.name], options].concat())
}

crate::for_each_cloud!(the_early_stage_reads_what_it_can_reach_and_leaves_no_trace);

fn the_early_stage_reads_what_it_can_reach_and_leaves_no_trace(cloud: &'static Cloud) {
    if !tools::available(&["dnsmasq"]) {
        return;
    }
    let (vm, mock, _server) = wired(cloud, cloud.name != "digitalocean");
    mock.state().password = Some("s3cret").filter(|_| cloud.has_password_server);
    let before = addresses_and_routes();
    apply(&vm, cloud, &["--stage=early", if cloud.name == "lxd" { "--timeout=1s" } else { "-v" }]).exits(0);

    // The one needs DNS, and this machine lacks the other's socket.
    assert_eq!(vm.has(KEYS) && vm.has("etc/mine"), !["packet", "lxd"].contains(&cloud.name));
    assert_eq!((addresses_and_routes(), ip("link show eth0 up")), (before, String::new()));
    assert_eq!(mock.state().password, None);
}

#[test]
fn a_run_by_hand_makes_a_link_too_and_checks_in_over_one() {
    if !tools::available(&["dnsmasq"]) {
        return;
    }
    in_namespace(|| {
        let (vm, mock, _server) = wired(&clouds::SCALEWAY, true);
        apply(&vm, &clouds::SCALEWAY, &[]).exits(0);
        assert!(vm.has("etc/mine") && !ip("-4 address show eth0").contains("inet"));
        assert_eq!(mock.requests("PATCH").len(), 1);
    });
}

#[test]
fn ipv6_alone_needs_no_lease() {
    in_namespace(|| {
        let mock = plug_in(MAC, "fe80::a9fe:a9fe/64 nodad", || {
            let index = nix::net::if_::if_nametoindex("gateway").unwrap();
            clouds::HETZNER.serve_at(&format!("[fe80::a9fe:a9fe%{index}]"), KEY_A)
        });
        let vm = clouds::HETZNER.machine(&mock);
        apply(&vm, &clouds::HETZNER, &["--stage=early"]).exits(0).says("[fe80::a9fe:a9fe%eth0]");
        assert!(vm.has("etc/mine"));
    });
}

#[test]
fn without_a_lease_the_online_stage_gets_its_turn() {
    in_namespace(|| {
        let (vm, _mock, _) = wired(&clouds::GCP, false);
        apply(&vm, &clouds::GCP, &["--stage=early", "--timeout=1s"]).exits(0);
        assert!(vm.network().contains("DHCP=ipv4") && vm.has("run/firstlight/online-pending"));

        for command in
            ["link set eth0 up", "address add 192.0.2.10/24 dev eth0", "route add default via 192.0.2.1"]
        {
            ip(command);
        }
        apply(&vm, &clouds::GCP, &["--stage=online"]).exits(0);
        assert!(vm.has("etc/mine"));
    });
}
