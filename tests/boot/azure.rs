//! Azure, with a mock fabric and dnsmasq on the lab's bridge.

use std::fs;

pub use crate::azure_lab::{ADDRESS, POOL_MAC, SECONDARY_MAC, dhcp, fabric};
use crate::fabric::ovf::Ovf;
use crate::fabric::{ASSET_TAG, Endpoint, FALLBACK, MAC};
use crate::fabric::{SWAPPED_VM_ID, VM_ID};
use crate::harness::host::wait_for;
use crate::harness::{Agent, Disc, Guest, Lab};
use crate::http::{Reply, Server};

pub fn dhcp_log(lab: &Lab) -> String {
    fs::read_to_string(lab.dir().join("dnsmasq.log")).unwrap_or_default()
}

/// Firstlight's own requests carry no name, so every name here is networkd's.
fn names_in_dhcp(lab: &Lab) -> Vec<String> {
    let log = dhcp_log(lab);
    log.lines().filter_map(|line| Some(line.split_once("client provides name: ")?.1.to_owned())).collect()
}

pub fn guest<'lab>(lab: &'lab Lab, mac: &str, disc: Option<Ovf>) -> Guest<'lab> {
    let mut guest = Guest::new(lab);
    guest.dmi("chassis_asset_tag", ASSET_TAG).dmi("product_uuid", SWAPPED_VM_ID).nic(mac);
    if let Some(ovf) = disc {
        guest.disc(Disc::udf("rd_rdfe_stable", &[("ovf-env.xml", ovf.xml())]));
    }
    guest
}

pub fn usual_disc() -> Option<Ovf> {
    Some(Ovf::linux("disc-name", "ops").with("DisableSshPasswordAuthentication", "true"))
}

#[test]
fn udf_disc_names_the_guest_before_its_first_dhcp_request_and_is_ejected() {
    let lab = Lab::enter();
    let (fabric, _dhcp) = (fabric(&lab), dhcp(&lab, ADDRESS));
    let mut guest = guest(&lab, MAC, usual_disc());
    guest.boot("ops", ADDRESS);

    let status = guest.status();
    assert_eq!(
        [&status["status"], &status["platform"], &status["instance_id"]],
        ["done", "azure", VM_ID],
        "{status:#}"
    );
    assert_eq!(guest.ssh("uname -n"), "disc-name");
    assert_eq!(fabric.states(), ["Ready"]);
    assert_eq!(guest.sudo("sshd -T | grep ^passwordauthentication"), "passwordauthentication no");
    assert!(guest.monitor("info block").contains("tray open"), "{}", guest.monitor("info block"));
    let names = names_in_dhcp(&lab);
    assert!(!names.is_empty() && names.iter().all(|name| name == "disc-name"), "{names:?}");
}

#[test]
fn a_late_name_reaches_dhcp_and_a_late_ready_does_not_hold_up_sshd() {
    let lab = Lab::enter();
    let (fabric, _dhcp) = (fabric(&lab), dhcp(&lab, ADDRESS));
    fabric
        .cloud()
        .always(Endpoint::Instance, Reply::status(410))
        .always(Endpoint::Health, Reply::status(503));
    let mut guest = guest(&lab, MAC, None);
    // No new network files, whose reload would make a request anyway.
    guest.file("/etc/cloud/cloud.cfg", "datasource: {Azure: {apply_network_config: false}}\n");
    guest.file("/etc/hostname", "image-name\n").file("/etc/firstlight/config.d/test.yaml", "timeout: 20s\n");
    guest.power_on();
    wait_for("networkd's request", || !names_in_dhcp(&lab).is_empty());
    fabric.cloud().recover().always(Endpoint::Health, Reply::status(503));
    guest.log_in("ops", ADDRESS);
    let names = names_in_dhcp(&lab);
    assert_eq!([&names[0], names.last().unwrap()], ["image-name", "imds-name"], "{}", dhcp_log(&lab));

    wait_for("multi-user.target", || guest.ssh("systemctl is-active multi-user.target || true") == "active");
    assert_eq!(guest.ssh("systemctl is-active firstlight-check-in || true"), "activating");
    assert!(fabric.states().is_empty());
    fabric.cloud().recover();
    guest.expect_failure_of("firstlight-online.service").check_units();
    assert_eq!((fabric.states(), &guest.status()["status"]), (vec!["Ready".into()], &"done".into()));
}

#[test]
fn waagent_starts_beside_us_without_provisioning_again() {
    let lab = Lab::enter_with(Agent::FirstlightOnFullImage);
    let (fabric, _dhcp) = (fabric(&lab), dhcp(&lab, ADDRESS));
    fabric.cloud().wireserver = FALLBACK;
    // A host that is too old for the agent's faster channel.
    let _host_plugin = Server::start(&[format!("{FALLBACK}:32526")], |_| Reply::status(404));
    let mut guest = guest(&lab, MAC, usual_disc().map(|ovf| ovf.platform("ProvisionGuestAgent", "true")));
    guest.file("/etc/systemd/system/walinuxagent.service.d/test.conf", "[Unit]\nConditionVirtualization=\n");
    guest.boot("ops", ADDRESS);
    let identity =
        || guest.sudo("cat /etc/ssh/ssh_host_*.pub /etc/shadow /etc/hostname ~ops/.ssh/authorized_keys");
    let before = identity();

    let log = || guest.sudo("cat /var/log/waagent.log 2>/dev/null || true");
    wait_for("the agent to go on to extensions", || log().contains("is the most current agent"));
    let log = log();
    assert!(log.contains("Provisioning already completed, skipping"), "{log}");
    // The guest has no temporary disk for it to mount.
    let mut errors =
        log.lines().filter(|line| line.contains("ERROR Daemon") && !line.contains("ResourceDisk"));
    assert!(!log.contains("provisioning handler") && errors.next().is_none(), "{log}");
    assert!(fabric.states().iter().all(|state| state == "Ready"), "{log}");
    assert!(
        fabric.server.log().iter().any(|it| it.request.header("x-ms-agent-name") == Some("WALinuxAgent"))
    );
    assert_eq!(identity(), before);
}
