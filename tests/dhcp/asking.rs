use std::net::UdpSocket;
use std::{env, thread};

use tokio::time::{sleep, timeout};

use crate::wire::{self, Dnsmasq};
use crate::*;

#[test]
fn an_offer_is_enough_and_port_68_stays_with_its_owner() {
    isolated(async || {
        let (_silent, _down) = (wire::silent("eth0"), wire::silent("eth1"));
        let server = Dnsmasq::on("eth2", &["245,c0:00:02:10"]);
        ip("link set eth0 up");
        ip("link set eth2 up");
        ip("address add 10.0.0.4/24 dev eth2");
        let system_client = UdpSocket::bind("0.0.0.0:68").unwrap();
        let before = state();

        assert_eq!(ask(&["eth0", "eth1", "eth2"]).await.unwrap(), Ipv4Addr::new(192, 0, 2, 16));

        assert_eq!(state(), before);
        assert!(server.log().contains("DHCPDISCOVER") && !server.log().contains("DHCPREQUEST"));
        system_client.set_read_timeout(Some(PATIENCE)).unwrap();
        assert!(system_client.recv(&mut [0; 1500]).is_ok());
    });
}

#[test]
fn it_goes_on_until_the_link_is_up() {
    isolated(async || {
        let _server = Dnsmasq::on("eth0", &["245,a8:3f:81:10"]);
        let (answer, _) = tokio::join!(ask(&["eth0"]), async {
            sleep(MOMENT).await;
            ip("link set eth0 up")
        });
        assert_eq!(answer.unwrap(), WIRESERVER);
    });
}

#[test]
fn an_offer_without_a_usable_option_245_is_no_answer() {
    isolated(async || {
        let servers = [Dnsmasq::on("eth0", &[]), Dnsmasq::on("eth1", &["245,00:00:00:00"])];
        ip("link set eth0 up");
        ip("link set eth1 up");
        let mut asking = Box::pin(ask(&["eth0", "eth1"]));
        while !servers.iter().all(|server| server.log().matches("DHCPOFFER").count() >= 2) {
            assert!(timeout(MOMENT, &mut asking).await.is_err());
        }
    });
}

#[test]
fn it_fails_at_once_without_a_nic() {
    isolated(async || {
        for names in [&[][..], &["gone", "lo"]] {
            assert_eq!(ask(names).await.unwrap_err().to_string(), "there is no Ethernet NIC for DHCP");
        }
    });
}

#[test]
fn it_fails_at_once_without_privilege() {
    const UNPRIVILEGED: &str = "FIRSTLIGHT_TEST_UNPRIVILEGED";
    if env::var_os(UNPRIVILEGED).is_some() {
        return block_on(async {
            assert!(format!("{:#}", ask(&["eth0"]).await.unwrap_err()).contains("not permitted"));
        });
    }
    isolated(async || {
        let _silent = wire::silent("eth0");
        if tools::available(&["setpriv"]) {
            let mut rerun = tools::command("setpriv");
            rerun.args(["--bounding-set=-all", "--inh-caps=-all"]).arg(env::current_exe().unwrap());
            rerun.args(["--exact", thread::current().name().unwrap()]).env(UNPRIVILEGED, "1");
            assert!(tools::run(&mut rerun).contains(" 1 passed"));
        }
    });
}
