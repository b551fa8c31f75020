//! The fetching of a current-shape OpenCHAMI boot with ten groups.

use std::time::Duration;

use crate::chami::{Cluster, OpenChami, SYSLOG, Shape, hostname};
use crate::measure::{milliseconds, report_ratio, report_times, sample};
use crate::scratch::{KEY_A, Scratch};

const DELAY: Duration = Duration::from_millis(20);

pub fn run() {
    let chami = OpenChami::start(Cluster::new(Shape::Current, KEY_A));
    chami.cluster().groups = (1..=10).map(|rank| format!("group{rank}")).collect();
    chami.server.set_delay(DELAY);
    let fetching = || {
        let node = node(&chami.url("/cloud-init"));
        chami.server.clear_log();
        node.run(&["apply"]).clean();
        assert_provisioned(&node, 1, &chami.cluster().groups);
        let gets = chami.server.log().into_iter().filter(|exchange| exchange.request.method == "GET");
        let arrivals: Vec<_> = gets.map(|exchange| exchange.request.arrived).collect();
        assert_eq!(arrivals.len(), 14);
        *arrivals.iter().max().unwrap() + DELAY - *arrivals.iter().min().unwrap()
    };
    let median = report_times("four files and ten includes", sample(31, fetching));
    report_ratio("ratio to two round trips", median / milliseconds(2 * DELAY), 1.5);
}

/// A machine with a kernel argument, which needs neither `useradd` nor `ssh-keygen`.
pub fn node(seed: &str) -> Scratch {
    let node = Scratch::new();
    node.put("etc/firstlight/config.d/node.yaml", "user: root\nhost_key_types: []\n")
        .put("root/.profile", "");
    node.fact("proc/cmdline", format!("ds=nocloud-net;s={seed}"));
    node
}

pub fn assert_provisioned(node: &Scratch, number: usize, groups: &[String]) {
    assert_eq!(node.read("etc/hostname").trim_end(), hostname(number));
    assert!(node.read("root/.ssh/authorized_keys").contains(KEY_A));
    for group in groups {
        assert_eq!(node.read(&format!("etc/groups/{group}")), format!("{group} {SYSLOG}"));
    }
}
