//! The name, keys and attributes on each cloud, against the round trips that they need and beside Afterburn.

use std::fs;
use std::process::Command;
use std::time::Duration;

use crate::measure::{milliseconds, report_ratio, report_times, sample, time};
use crate::scratch::{KEY_A, Scratch};
use crate::{afterburn, clouds, tools};

const DELAY: Duration = Duration::from_millis(20);

pub fn run() {
    let unknown = Scratch::new();
    unknown.dmi("sys_vendor", "Example").dmi("product_name", "Server").dmi("product_uuid", clouds::UUID);
    let detect = || {
        let start = std::time::Instant::now();
        unknown.run(&["detect"]).exits(3);
        start.elapsed()
    };
    report_times("detect, on an unknown machine", sample(101, detect));

    let has_afterburn = tools::command("afterburn").arg("--version").output().is_ok();
    for cloud in clouds::ALL {
        let mock = cloud.serve(KEY_A);
        mock.server.set_delay(DELAY);
        let vm = cloud.machine(&mock);
        afterburn::show_it(&vm, "root", "root");
        let files = [
            vm.root.join("name"),
            vm.root.join("attributes"),
            vm.root.join("root/.ssh/authorized_keys.d/afterburn"),
        ];
        let provision = |mut agent: Command| {
            files.iter().for_each(|file| _ = fs::remove_file(file));
            agent
                .env("SSL_CERT_FILE", vm.root.join("etc/ca.pem"))
                .args(["--provider", cloud.name, "--ssh-keys=root", "--hostname"])
                .arg(&files[0]);
            let taken = time(agent.arg("--attributes").arg(&files[1]));
            assert!(fs::read_to_string(&files[2]).unwrap().contains(KEY_A));
            taken
        };
        let is_compared = has_afterburn && cloud.name != "lxd";
        let rounds =
            sample(11, || (provision(vm.command()), is_compared.then(|| provision(afterburn::command(&vm)))));
        let ours = report_times(cloud.name, rounds.iter().map(|round| round.0));
        let what = format!("  ratio to {} round trips", cloud.round_trips);
        report_ratio(&what, ours / milliseconds(cloud.round_trips * DELAY), 1.3);
        if is_compared {
            report_times("  Afterburn", rounds.iter().filter_map(|round| round.1));
        }
    }
}
