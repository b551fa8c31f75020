use std::task::Poll;

use tokio::time::sleep;

use crate::wire::{self, Dnsmasq, reaches_wireserver};
use crate::*;

/// The system's own client runs these commands while we hold the lease, and must keep its network.
fn survives_takeover(commands: &[&str]) {
    isolated(async || {
        let _server = Dnsmasq::on("eth0", &[]);
        let lease = acquire(&["eth0"]).await;
        for command in commands {
            ip(command);
        }
        lease.release().await.unwrap();
        assert!(reaches_wireserver());
        assert_eq!(ip("-4 -oneline address show eth0").lines().count(), 1);
        assert!(!ip("-4 route").contains("proto dhcp"));
    });
}

#[test]
fn a_client_that_adds_the_same_address_keeps_it() {
    survives_takeover(&["address add 10.0.0.4/24 dev eth0", "route add default via 10.0.0.1 src 10.0.0.4"]);
}

#[test]
fn a_client_that_renews_our_address_keeps_it() {
    survives_takeover(&[
        "address replace 10.0.0.4/32 dev eth0",
        "route add default via 10.0.0.1 dev eth0 onlink",
    ]);
}

#[test]
fn a_client_that_flushes_the_link_first_keeps_its_address() {
    survives_takeover(&[
        "-4 address flush eth0",
        "address add 10.0.0.4/24 dev eth0",
        "route add default via 10.0.0.1",
    ]);
}

#[test]
fn what_was_there_before_stays() {
    isolated(async || {
        let (_server, _silent) = (Dnsmasq::on("eth0", &[]), wire::silent("eth1"));
        ip("link set eth0 up");
        ip("link set eth1 up");
        for address in ["10.0.0.4/24", "10.0.0.4/32"] {
            ip(&format!("address add {address} dev eth0"));
            ip("route replace default via 10.0.0.1");
            let before = state();
            acquire(&["eth0", "eth1"]).await.release().await.unwrap();
            assert_eq!(state(), before);
        }
    });
}

#[test]
fn no_answer_leaves_nothing_and_names_the_nics() {
    isolated(async || {
        let _silent = [wire::silent("eth0"), wire::silent("eth1")];
        let before = state();
        let failed = TemporaryLease::acquire(&nics(&["eth0", "eth1"]), Deadline::after(MOMENT), &log()).await;
        assert_eq!(failed.err().unwrap().to_string(), "no DHCP server gave a lease on eth0, eth1");
        assert_eq!(state(), before);
    });
}

#[test]
fn dropping_it_at_any_step_leaves_nothing() {
    isolated(async || {
        let _server = Dnsmasq::on("eth0", &[]);
        let before = state();
        for steps in 1.. {
            let mut acquiring = Box::pin(acquire(&["eth0"]));
            let mut left = steps;
            let finished = std::future::poll_fn(|context| {
                left -= 1;
                match acquiring.as_mut().poll(context) {
                    Poll::Pending if left > 0 => Poll::Pending,
                    outcome => Poll::Ready(outcome.is_ready()),
                }
            })
            .await;
            drop(acquiring);
            // A request that was still queued would go out now.
            sleep(Duration::from_millis(1)).await;
            assert_eq!(state(), before, "after {steps} steps");
            if finished {
                break;
            }
        }
    });
}
