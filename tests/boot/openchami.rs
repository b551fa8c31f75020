//! A node of an OpenCHAMI cluster, with a mock server and dnsmasq on the lab's bridge.

use std::process::Command;

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};

use crate::chami::{Cluster, MAC, OpenChami, Shape, field};
use crate::harness::host::{Daemon, run, wait_for};
use crate::harness::{Guest, Lab};
use crate::http::Reply;

const ADDRESS: &str = "192.0.2.40";

fn dhcp() -> Daemon {
    let options = format!(
        "--keep-in-foreground --conf-file=/dev/null --pid-file= --user=root --port=0 --no-ping --leasefile-ro
         --dhcp-range={ADDRESS},static,255.255.255.0 --dhcp-host={MAC},{ADDRESS}"
    );
    Daemon::spawn("dnsmasq", options.split_whitespace())
}

#[test]
fn a_kernel_argument_alone_provisions_the_node() {
    let lab = Lab::enter();
    let cluster = Cluster::new(Shape::Current, &lab.public_key());
    let chami = OpenChami::start_at("192.0.2.1:8081", None, cluster, |_| None);
    let _dnsmasq = dhcp();

    let mut guest = Guest::new(&lab);
    guest.nic(MAC).kernel_argument(&format!("ds=nocloud-net;s={}", chami.url("/cloud-init")));
    guest.boot("root", ADDRESS);

    let status = guest.status();
    assert_eq!([&status["status"], &status["instance_id"]], ["done", "i-00010000"], "{status:#}");
    assert_eq!(guest.ssh("uname -n"), "de0001");
    assert_eq!(guest.ssh("grep -h . /etc/groups/*"), "compute 10.0.0.9\nslurm 10.0.0.9");
    let calls = chami.calls();
    assert_eq!(calls.len(), 1);
    assert_eq!(chami.server.log().last().unwrap().request.method, "POST");
    let host_key = field(&calls[0], "pub_key_ed25519").unwrap();
    assert_eq!(host_key.trim(), guest.ssh("cat /etc/ssh/ssh_host_ed25519_key.pub"));
}

#[test]
fn the_seed_comes_through_wireguard_and_a_lost_reply_to_the_call_home_is_no_failure() {
    const INSIDE: &str = "100.97.0.1";
    let (lab, none) = (Lab::enter(), None::<&str>);
    // wireguard-go keeps its socket there.
    unshare(CloneFlags::CLONE_NEWNS).unwrap();
    mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none).unwrap();
    mount(Some("tmpfs"), "/run", Some("tmpfs"), MsFlags::empty(), none).unwrap();
    let (_dnsmasq, _wireguard) = (dhcp(), Daemon::spawn("wireguard-go", ["-f", "wg0"]));
    wait_for("wireguard-go", || std::path::Path::new("/run/wireguard/wg0.sock").exists());
    let server_key = lab.run(&format!(
        "umask 77; wg genkey >key; wg set wg0 private-key key listen-port 58036
         ip address add {INSIDE}/16 dev wg0; ip link set wg0 up; wg pubkey <key"
    ));
    let wg = |arguments: String| run(Command::new("wg").args(arguments.split(' ')));
    let cluster = Cluster::new(Shape::Current, &lab.public_key());
    let chami = OpenChami::start_at("0.0.0.0:27777", None, cluster, move |request| {
        let is_inside = request.to.ip().to_string() == INSIDE;
        if request.path().ends_with("/wg-init") {
            let asked: serde_json::Value = serde_json::from_str(&request.body).unwrap();
            wg(format!("set wg0 peer {} allowed-ips 100.97.0.2", asked["public_key"].as_str().unwrap()));
            let reply = serde_json::json!({
                "message": "ok", "client-vpn-ip": "100.97.0.2", "server-ip": INSIDE,
                "server-public-key": server_key, "server-port": "58036",
            });
            return Some(Reply::new(201, reply.to_string()));
        }
        if request.path().contains("/phone-home/") && is_inside {
            wg(format!("set wg0 peer {} remove", wg("show wg0 peers".into())));
        }
        (!is_inside && request.method == "GET").then(|| Reply::status(403))
    });

    let mut guest = Guest::new(&lab);
    guest.nic(MAC).kernel_argument(&format!(
        "ds=nocloud-net;s=http://{INSIDE}:27777/cloud-init ochami_wg_ip=192.0.2.1"
    ));
    guest.boot("root", ADDRESS).ssh("firstlight status --wait");

    assert_eq!(guest.ssh("uname -n; grep -h . /etc/groups/*"), "de0001\ncompute 10.0.0.9\nslurm 10.0.0.9");
    assert_eq!(
        Vec::from_iter(chami.calls().iter().map(|call| call.to.ip().to_string())),
        [INSIDE, "192.0.2.1"]
    );
    assert!(
        !guest.ssh("ls /sys/class/net").contains("firstlight") && lab.run("wg show wg0 peers").is_empty()
    );
}
