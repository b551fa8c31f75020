//! A node of an OpenCHAMI cluster, with a mock server and dnsmasq on the lab's bridge.

use crate::chami::{Cluster, MAC, OpenChami, Shape, field};
use crate::harness::host::Daemon;
use crate::harness::{Guest, Lab};

const ADDRESS: &str = "192.0.2.40";

#[test]
fn a_kernel_argument_alone_provisions_the_node() {
    let lab = Lab::enter();
    let cluster = Cluster::new(Shape::Current, &lab.public_key());
    let chami = OpenChami::start_at("192.0.2.1:8081", None, cluster, |_| None);
    let options = format!(
        "--keep-in-foreground --conf-file=/dev/null --pid-file= --user=root --port=0 --no-ping --leasefile-ro
         --dhcp-range={ADDRESS},static,255.255.255.0 --dhcp-host={MAC},{ADDRESS}"
    );
    let _dnsmasq = Daemon::spawn("dnsmasq", options.split_whitespace());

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
