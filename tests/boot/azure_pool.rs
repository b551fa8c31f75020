//! Pre-provisioned Azure VMs, with real link events from QEMU's monitor.

use std::thread::sleep;
use std::time::Duration;

use crate::azure::{ADDRESS, POOL_MAC, SECONDARY_MAC, dhcp, dhcp_log, fabric, guest};
use crate::fabric::Endpoint::Reprovision;
use crate::fabric::ovf::Ovf;
use crate::fabric::{Fabric, MAC};
use crate::harness::host::wait_for;
use crate::harness::{Guest, Lab};

fn placeholder(kind: &str) -> Option<Ovf> {
    Some(Ovf::linux("placeholder", "nobody-yet").platform("PreprovisionedVMType", kind))
}

fn hand_over(fabric: &Fabric, guest: &mut Guest) {
    let polls = fabric.count(Reprovision);
    wait_for("a poll", || fabric.count(Reprovision) > polls);
    assert_eq!(fabric.states(), ["Ready"]);
    let customer = Ovf::linux("customer", "ops").custom_data("#!/bin/sh\necho ran >/var/custom\n");
    fabric.cloud().hand_over(&customer);
    guest.log_in("ops", ADDRESS);
    guest.check_units();
    assert_eq!(guest.ssh("uname -n; cat /var/custom; getent passwd nobody-yet || true"), "customer\nran");
    assert_eq!(fabric.states(), ["Ready", "Ready"]);
    assert_eq!(guest.status()["status"], "done");
}

#[test]
fn running_follows_its_link_to_another_network_and_outlasts_a_restart() {
    let lab = Lab::enter();
    let (fabric, in_the_pool) = (fabric(&lab), dhcp(&lab, "192.0.2.40"));
    fabric.cloud().pool("Running");
    let mut guest = guest(&lab, MAC, placeholder("Running"));
    guest.power_on().wait_for_console("waiting for the move");
    assert_eq!((fabric.states(), fabric.count(Reprovision)), (vec!["Ready".into()], 0));

    assert_eq!(guest.monitor("set_link nic-tap0 off"), "");
    drop(in_the_pool);
    let _of_the_customer = dhcp(&lab, ADDRESS);
    // The guest's driver reads the link's state some time after it is told of a change.
    sleep(Duration::from_secs(3));
    assert_eq!(guest.monitor("set_link nic-tap0 on"), "");
    wait_for("a poll", || fabric.count(Reprovision) > 0);
    assert!(dhcp_log(&lab).contains(&format!("DHCPACK(br0) {ADDRESS}")));

    guest.cut_power().remove_discs().power_on().wait_for_console("waiting for a customer");
    hand_over(&fabric, &mut guest);
}

#[test]
fn savable_outlasts_the_units_limit_and_passes_over_a_secondary_nic() {
    let lab = Lab::enter();
    let (fabric, _dhcp) = (fabric(&lab), dhcp(&lab, ADDRESS));
    fabric.cloud().pool("Savable");
    let mut guest = guest(&lab, POOL_MAC, placeholder("Savable"));
    let limit = "/etc/systemd/system/firstlight-early.service.d/test.conf";
    guest.file(limit, "[Service]\nTimeoutStartSec=25\n");
    guest.power_on().wait_for_console("NIC to be replaced");

    assert_eq!(guest.monitor("device_del nic-tap0"), "");
    guest.wait_for_console("waiting for a customer").plug_nic(SECONDARY_MAC);
    wait_for("the secondary's lease", || dhcp_log(&lab).contains("DHCPACK(br0) 192.0.2.32"));
    sleep(Duration::from_secs(25));
    assert_eq!(fabric.count(Reprovision), 0);
    hand_over(&fabric, guest.plug_nic(MAC));
}
