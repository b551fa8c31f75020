//! `.network` files: which device is meant, and what is built on it.

use super::{NOT_VIRTUAL, ip};
use crate::base::Report;
use crate::network::model::{Activation, BondOption, Id, Interface, Kind, Network};
use crate::network::render::lines::Lines;
use crate::network::render::stack::UsedBy;

pub fn unit(network: &Network, interface: &Interface, used_by: &UsedBy, report: &mut Report) -> Lines {
    let nic = interface.kind.physical();
    let mut unit = Lines::ini();
    write_match(&mut unit, interface);
    write_link(&mut unit, interface);

    unit.section("Network");
    ip::write_network_keys(&mut unit, interface, &network.dns_for(interface));
    // A bridge has no carrier until it has a port, and guests may add those much later.
    let is_empty_bridge = matches!(&interface.kind, Kind::Bridge(bridge) if bridge.ports.is_empty());
    unit.enable("ConfigureWithoutCarrier", interface.ignore_carrier || is_empty_bridge)
        .enable("KeepConfiguration", interface.keep_configuration)
        .enable("EmitLLDP", nic.is_some_and(|nic| nic.emit_lldp));
    write_membership(&mut unit, &interface.id, used_by);

    if let Some(mode) = nic.and_then(|nic| nic.infiniband_mode) {
        // The manual of systemd 252 has this section, but its parser skips it.
        unit.section("IPoIB").set("Mode", mode);
        let message =
            format!("`{}`: `infiniband-mode: {mode}` has no effect under systemd 252", interface.id);
        report.warn(interface.origin, message);
    }
    ip::write_sections(&mut unit, interface, report);
    unit
}

fn write_match(unit: &mut Lines, interface: &Interface) {
    unit.section("Match");
    let Some(nic) = interface.kind.physical().filter(|nic| !nic.matches.is_empty()) else {
        unit.set("Name", interface.label());
        return;
    };
    if let Some(mac) = nic.permanent_mac().filter(|_| nic.rename) {
        unit.set("PermanentMACAddress", mac).spaced("Driver", &nic.matches.drivers);
        return;
    }
    // Either name will do, so that the NIC comes up even if its rename fails.
    let new_name = nic.rename.then_some(interface.label());
    let names = nic.matches.name.iter().flat_map(|glob| new_name.into_iter().chain([glob.as_str()]));
    unit.each("PermanentMACAddress", nic.matches.mac)
        .spaced("Name", names)
        .spaced("Driver", &nic.matches.drivers)
        .each("Type", nic.matches.may_select_several().then_some(NOT_VIRTUAL));
}

fn write_link(unit: &mut Lines, interface: &Interface) {
    let policy = interface.activation.map(|activation| match activation {
        Activation::Manual => "manual",
        Activation::Off => "always-down",
    });
    // One dead bond member must not hold up the boot.
    let is_awaited = !interface.optional && policy.is_none() && interface.reaches_a_network();
    unit.section("Link")
        .each("MACAddress", interface.mac)
        .each("MTUBytes", interface.mtu)
        .each("ActivationPolicy", policy)
        .flag("RequiredForOnline", (!is_awaited).then_some(false));
}

fn write_membership(unit: &mut Lines, id: &Id, used_by: &UsedBy) {
    unit.each("VLAN", &used_by.vlans).each("VXLAN", &used_by.vxlans).each("VRF", used_by.vrf);
    if let Some((name, bond)) = used_by.bond {
        unit.set("Bond", name)
            .enable("PrimarySlave", bond.options.member(BondOption::Primary) == Some(id))
            .enable("ActiveSlave", bond.options.member(BondOption::ActiveSlave) == Some(id));
    }
    if let Some((name, port)) = used_by.bridge {
        unit.set("Bridge", name);
        unit.section("Bridge").each("Cost", port.cost).each("Priority", port.priority);
    }
}
