//! NICs that come after the boot, and `updates`.

use std::thread;

use crate::clouds::{self, MAC, Mock, SECOND_MAC};
use crate::namespace::in_namespace;
use crate::scratch::{KEY_B, Scratch};
use crate::vm::start;

const FLAG: &str = "run/udev/firstlight-hotplug";
const LISTING: &str = "/2021-01-03/meta-data/network/interfaces/macs";

/// On AWS, with the second NIC not yet listed.
fn booted(cloud_cfg: &str) -> (Scratch, Mock) {
    let (vm, mock) = start(&clouds::AWS);
    mock.edit(LISTING, &format!("{SECOND_MAC}/\n"), "");
    vm.put("etc/cloud/cloud.cfg", cloud_cfg).apply().clean();
    assert!(!vm.network().contains(SECOND_MAC));
    (vm, mock)
}

fn list_it(mock: &Mock) {
    mock.edit(LISTING, MAC, &format!("{SECOND_MAC}/\n{MAC}"));
}

#[test]
fn the_platform_is_awaited_and_nothing_else_is_done() {
    in_namespace(|| {
        let (vm, mock) = booted("");
        mock.edit("/2021-01-03/meta-data/local-hostname", "web-1", "renamed");
        mock.edit("/2021-01-03/meta-data/public-keys/1/openssh-key", KEY_B, "");
        let others = || {
            vm.stamps(&["etc/hostname", "etc/mine", "root", "etc/systemd/network/10-firstlight-eth0.network"])
        };
        let before = others();
        mock.server.clear_log();
        thread::scope(|scope| {
            let run = scope.spawn(|| vm.run(&["hotplug", SECOND_MAC]));
            while mock.requests("PUT").len() < 2 && !run.is_finished() {
                thread::sleep(std::time::Duration::from_millis(10));
            }
            list_it(&mock);
            run.join().unwrap().clean();
        });
        assert!(vm.network().contains("Table=101") && vm.has(FLAG));
        assert_eq!((others(), &vm.status()["status"]), (before, &"done".into()));

        vm.run(&["hotplug", "02:00:00:00:00:99", "--timeout=300ms"]).exits(0).says("does not describe");
        vm.apply().clean();
        assert_eq!(vm.read("etc/hostname"), "renamed\n");
    });
}

#[test]
fn updates_says_when_the_network_follows() {
    in_namespace(|| {
        for (when, on_hotplug, at_boot) in
            [("[boot-new-instance]", false, false), ("[boot]", false, true), ("[hotplug]", true, false)]
        {
            let cloud_cfg = format!("updates: {{network: {{when: {when}}}}}");
            let (vm, mock) = booted(&cloud_cfg);
            list_it(&mock);
            vm.run(&["hotplug", SECOND_MAC]).clean();
            assert_eq!([vm.has(FLAG), vm.network().contains(SECOND_MAC)], [on_hotplug; 2], "{when}");
            drop(mock);

            let (vm, mock) = booted(&cloud_cfg);
            list_it(&mock);
            vm.apply().clean();
            assert_eq!(vm.network().contains(SECOND_MAC), at_boot, "{when}");
        }
    });
}

#[test]
fn hetzner_describes_a_private_nic_and_a_platform_that_does_not_is_not_asked() {
    in_namespace(|| {
        let (vm, mock) = start(&clouds::HETZNER);
        std::fs::remove_dir_all(vm.machine.join("sys/class/net/eth1")).unwrap();
        vm.apply().clean();
        vm.nic("enp7s0", SECOND_MAC).run(&["hotplug", SECOND_MAC]).clean();
        assert!(vm.read("etc/systemd/network/10-firstlight-enp7s0.network").contains("DHCP=ipv4"));
        drop(mock);

        let (vm, mock) = start(&clouds::GCP);
        vm.apply().clean();
        mock.server.clear_log();
        vm.run(&["hotplug", SECOND_MAC]).clean();
        assert!(!vm.has(FLAG) && mock.server.log().is_empty());
    });
}
