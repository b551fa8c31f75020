//! Keeps network data away from the NIC that carries the root file system.

use crate::base::{Report, Severity};
use crate::network::model::Interface;
use crate::network::{Network, Nic};

/// Takes the NIC out of a prepared network, so that it stays as the initramfs set it up. All of the
/// network goes if something stands on that NIC.
pub fn spare(network: &mut Network, nic: &Nic, nics: &[Nic], has_ip_argument: bool, report: &mut Report) {
    let is_boot_nic = |interface: &Interface| interface.select(nics).contains(&nic);
    let Some(at) = network.interfaces.iter().position(is_boot_nic) else { return };
    let interface = &network.interfaces[at];
    let users = || {
        network.interfaces.iter().filter(|other| other.kind.lower().into_iter().any(|id| *id == interface.id))
    };
    let is_member = users().any(|other| other.kind.members().into_iter().any(|id| *id == interface.id));
    let is_renamed = interface.name.as_ref().is_some_and(|name| name.as_str() != nic.name);
    if interface.ip.dhcp4.is_some() && interface.activation.is_none() && !is_renamed && !is_member {
        return;
    }
    let is_beneath_others = users().next().is_some();
    let what = if is_beneath_others {
        network.interfaces.clear();
        "the network"
    } else {
        network.interfaces.remove(at);
        "that NIC"
    };
    let cause =
        format!("the root file system comes over {}, so {what} stays as the initramfs set it up", nic.name);
    // With `ip=`, the owner has said how that NIC is to be.
    let severity = if has_ip_argument && !is_beneath_others { Severity::Note } else { Severity::Warning };
    report
        .add(severity, None, cause)
        .hint("give that NIC DHCP beside its addresses, or set it up with `ip=`");
}
