//! `.link` files, with which udev renames and tunes a NIC.

use super::NOT_VIRTUAL;
use crate::network::model::{Interface, Offload};
use crate::network::render::lines::Lines;

pub fn unit(interface: &Interface) -> Option<Lines> {
    let nic = interface.kind.physical()?;
    if !nic.rename && !nic.wake_on_lan && nic.offloads.is_empty() {
        return None;
    }
    let mut unit = Lines::ini();
    unit.section("Match");
    // udev sees the kernel's first name, not the predictable one, so the MAC is the surer match.
    match nic.permanent_mac().filter(|_| nic.rename || !nic.matches.may_select_several()) {
        Some(mac) => unit.set("PermanentMACAddress", mac),
        None if nic.matches.is_empty() => unit.each("OriginalName", &interface.name),
        None => unit.each("OriginalName", &nic.matches.name).set("Type", NOT_VIRTUAL),
    };
    unit.spaced("Driver", &nic.matches.drivers);

    // Only one file applies to a NIC, so this one has to repeat what 99-default.link would do.
    unit.section("Link");
    if nic.rename {
        unit.each("Name", &interface.name);
    } else {
        unit.set("NamePolicy", "keep kernel database onboard slot path");
        unit.set("AlternativeNamesPolicy", "database onboard slot path");
    }
    unit.set("MACAddressPolicy", "persistent");
    unit.each("WakeOnLan", nic.wake_on_lan.then_some("magic"));
    for (offload, on) in &nic.offloads {
        unit.flag(offload_key(*offload), *on);
    }
    Some(unit)
}

fn offload_key(offload: Offload) -> &'static str {
    match offload {
        Offload::ReceiveChecksum => "ReceiveChecksumOffload",
        Offload::TransmitChecksum => "TransmitChecksumOffload",
        Offload::TcpSegmentation => "TCPSegmentationOffload",
        Offload::Tcp6Segmentation => "TCP6SegmentationOffload",
        Offload::GenericSegmentation => "GenericSegmentationOffload",
        Offload::GenericReceive => "GenericReceiveOffload",
        Offload::LargeReceive => "LargeReceiveOffload",
    }
}
