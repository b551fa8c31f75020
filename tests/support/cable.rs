//! A NIC that is down, with servers at its far end. For runs whose machine is `/`, as a test's namespaces show it.

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;
use std::{fs, thread};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::gettid;

use super::namespace::ip;
use super::tools;

/// What the real machine could tell the agent, if the tests themselves run in a cloud.
const HIDDEN: [&str; 12] = [
    "/dev/incus",
    "/dev/lxd",
    "/sys/class/block",
    "/sys/class/dmi",
    "/run/systemd",
    "/run/NetworkManager",
    "/run/wicked",
    "/var/lib/dhcp",
    "/var/lib/dhclient",
    "/var/lib/dhcpcd",
    "/var/lib/NetworkManager",
    "/var/lib/wicked",
];

/// Makes `eth0`, and calls `serve` in another namespace, where its peer `gateway` has this address.
pub fn plug_in<S: Send>(mac: &str, gateway: &str, serve: impl FnOnce() -> S + Send) -> S {
    for dir in HIDDEN.into_iter().filter(|dir| Path::new(dir).exists()) {
        mount(Some("tmpfs"), dir, Some("tmpfs"), MsFlags::empty(), None::<&str>).unwrap();
    }
    let guest = gettid();
    let far_end = || {
        unshare(CloneFlags::CLONE_NEWNET).unwrap();
        ip("link set lo up");
        ip(&format!("link add gateway up type veth peer name eth0 address {mac} netns {guest}"));
        ip(&format!("address add dev gateway {gateway}"));
        serve()
    };
    thread::scope(|scope| scope.spawn(far_end).join().unwrap())
}

pub fn addresses_and_routes() -> String {
    ip("-4 -oneline address") + &ip("-4 route show table all")
}

pub struct Dnsmasq(Child);

impl Dnsmasq {
    pub fn start(options: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let log = dir.path().join("log");
        let mut command = tools::command("dnsmasq");
        command.args(["--no-daemon", "--conf-file=/dev/null", "--port=0", "--no-ping", "--leasefile-ro"]);
        command
            .args(options.split_whitespace())
            .stdout(Stdio::null())
            .stderr(fs::File::create(&log).unwrap());
        let mut server = Self(command.spawn().unwrap());
        while !fs::read_to_string(&log).unwrap().contains("IP range") {
            assert_eq!(server.0.try_wait().unwrap(), None, "{}", fs::read_to_string(&log).unwrap());
            thread::sleep(Duration::from_millis(5));
        }
        server
    }
}

impl Drop for Dnsmasq {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
