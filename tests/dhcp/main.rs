//! Our DHCP client against dnsmasq and a hand-made server, each at the far end of a veth.

#[path = "../support/mod.rs"]
mod support;
use support::*;

mod asking;
mod bad_server;
mod leasing;
mod releasing;
mod wire;

use std::fs;
use std::net::Ipv4Addr;
use std::time::Duration;

use firstlight::deadline::Deadline;
use firstlight::network::Nic;
use firstlight::transport::dhcp::{self, TemporaryLease};
use namespace::ip;

/// Held by every server here, as by Azure's.
const WIRESERVER: Ipv4Addr = Ipv4Addr::new(168, 63, 129, 16);
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(20);
/// For waits that are meant to run out.
const MOMENT: Duration = Duration::from_millis(200);

/// Runs `test` in a network of its own, with strict reverse-path filtering.
fn isolated(test: impl AsyncFnOnce()) {
    namespace::in_namespace(|| {
        if tools::available(&["dnsmasq"]) {
            fs::write("/proc/sys/net/ipv4/conf/all/rp_filter", "1").unwrap();
            block_on(test());
        }
    });
}

fn block_on(future: impl Future<Output = ()>) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future);
}

fn log() -> slog::Logger {
    slog::Logger::root(slog::Discard, slog::o!())
}

fn nics(names: &[&str]) -> Vec<Nic> {
    names.iter().map(|&name| Nic { name: name.to_owned(), mac: None, driver: None }).collect()
}

async fn ask(names: &[&str]) -> anyhow::Result<Ipv4Addr> {
    tokio::time::timeout(PATIENCE, dhcp::ask_option_245(&nics(names), &log())).await.unwrap()
}

async fn acquire(names: &[&str]) -> TemporaryLease {
    TemporaryLease::acquire(&nics(names), Deadline::after(PATIENCE), &log()).await.unwrap()
}

/// The links that are up, and every IPv4 address and route.
fn state() -> (Vec<String>, String, String) {
    let up = ip("-brief link show up").lines().map(|line| line.split(['@', ' ']).take(1).collect()).collect();
    let addresses = ip("-4 -brief address").split_whitespace().filter(|word| word.contains('/')).collect();
    (up, addresses, ip("-4 route show table all").replace("linkdown ", ""))
}

/// The main table, each route up to its link, sorted.
fn routes() -> Vec<String> {
    let table = ip("-4 route");
    let mut routes: Vec<String> = table.lines().map(|line| line.split(" proto").take(1).collect()).collect();
    routes.sort();
    routes
}
