use crate::wire::{self, Dnsmasq, reaches_wireserver};
use crate::*;

const PRIMARY: &str = "121,0.0.0.0/0,10.0.0.1,168.63.129.16/32,10.0.0.1";

/// Takes a lease with these options, and checks its routes, that it works, and that it goes again.
fn lease_gives(options: &[&str], expected: &[&str]) {
    isolated(async || {
        let server = Dnsmasq::on("eth0", &[options, &["245,a8:3f:81:10"]].concat());
        let before = state();

        let lease = acquire(&["eth0"]).await;
        assert_eq!(lease.wireserver(), Some(WIRESERVER));
        assert_eq!(routes(), expected);
        assert!(reaches_wireserver());
        assert!(!ip("-4 address show eth0").contains("forever"));

        lease.release().await.unwrap();
        assert_eq!(state(), before);
        let log = server.log();
        assert!(
            log.contains("DHCPACK") && !log.contains("DHCPRELEASE") && !log.contains("provides name"),
            "{log}"
        );
    });
}

#[test]
fn option_121_comes_before_249_and_3() {
    lease_gives(
        &[PRIMARY, "249,192.0.2.0/24,10.0.0.2", "3,10.0.0.3"],
        &["10.0.0.0/24 dev eth0", "168.63.129.16 via 10.0.0.1 dev eth0", "default via 10.0.0.1 dev eth0"],
    );
}

#[test]
fn option_249_comes_before_3() {
    lease_gives(
        &["249,168.63.129.16/32,10.0.0.1", "3,10.0.0.3"],
        &["10.0.0.0/24 dev eth0", "168.63.129.16 via 10.0.0.1 dev eth0"],
    );
}

#[test]
fn option_3_is_the_last_resort() {
    lease_gives(&[], &["10.0.0.0/24 dev eth0", "default via 10.0.0.1 dev eth0"]);
}

#[test]
fn a_host_address_reaches_its_router() {
    lease_gives(&["1,255.255.255.255"], &["10.0.0.1 dev eth0", "default via 10.0.0.1 dev eth0"]);
}

#[test]
fn routes_without_a_gateway_go_in_first() {
    lease_gives(
        &["1,255.255.255.255", "121,0.0.0.0/0,10.0.0.1,10.0.0.0/30,0.0.0.0"],
        &["10.0.0.0/30 dev eth0", "default via 10.0.0.1 dev eth0"],
    );
}

#[test]
fn a_route_that_the_kernel_refuses_costs_only_itself() {
    isolated(async || {
        let _server = Dnsmasq::on("eth0", &["121,192.0.2.0/24,10.0.0.255,0.0.0.0/0,10.0.0.1"]);
        // This makes the first gateway a broadcast address.
        ip("address add 10.0.0.9/24 dev eth0");
        let lease = acquire(&["eth0"]).await;
        assert!(!ip("-4 route").contains("192.0.2.0") && reaches_wireserver());
        lease.release().await.unwrap();
    });
}

#[test]
fn the_primary_nic_is_chosen_though_it_answers_last() {
    if !tools::available(&["tc"]) {
        return;
    }
    isolated(async || {
        let _secondary = Dnsmasq::on("eth0", &["3"]);
        let _silent = wire::silent("eth1");
        let _primary = Dnsmasq::on("eth2", &[PRIMARY]);
        // A queue that holds nothing loses whatever the primary NIC sends.
        let queue = |arguments: &str| tools::run(tools::command("tc").args(arguments.split(' ')));
        queue("qdisc add dev eth2 root pfifo limit 0");
        let before = state();

        let (lease, _) = tokio::join!(acquire(&["eth0", "eth1", "eth2"]), async {
            tokio::time::sleep(MOMENT).await;
            queue("qdisc del dev eth2 root")
        });
        assert!(routes().iter().all(|route| route.ends_with("eth2")) && reaches_wireserver());

        lease.release().await.unwrap();
        assert_eq!(state(), before);
    });
}

#[test]
fn a_default_route_will_do_when_another_nic_stays_silent() {
    isolated(async || {
        let (_silent, _server) = (wire::silent("eth0"), Dnsmasq::on("eth1", &[]));
        let lease = acquire(&["eth0", "eth1"]).await;
        assert_eq!(lease.wireserver(), None);
        assert!(reaches_wireserver());
    });
}

#[test]
fn the_accelerated_twin_is_left_alone() {
    isolated(async || {
        let (_twin, _server) = (wire::silent("enP1s1"), Dnsmasq::on("eth0", &[PRIMARY]));
        let nic = |name: &str, driver: &str| Nic {
            name: name.into(),
            mac: wire::MAC.parse().ok(),
            driver: Some(driver.into()),
        };
        let nics = [nic("enP1s1", "mlx5_core"), nic("eth0", "hv_netvsc")];
        let _lease = TemporaryLease::acquire(&nics, Deadline::after(PATIENCE), &log()).await.unwrap();
        assert_eq!(state().0, ["lo", "eth0"]);
    });
}
