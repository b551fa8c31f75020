//! Matches a description with the NICs that a machine has.

use super::model::{Dhcp, DhcpIdentifier, Id, Interface, Kind, Mac, Network, Origin, Physical};

/// A physical NIC of this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nic {
    pub name: String,
    /// The permanent address.
    pub mac: Option<Mac>,
    pub driver: Option<String>,
}

impl Interface {
    /// The NICs that this interface stands for. There are none for a virtual one.
    pub fn select<'a>(&self, nics: &'a [Nic]) -> Vec<&'a Nic> {
        let Some(Physical { matches, rename, .. }) = self.kind.physical() else {
            return Vec::new();
        };
        let has_our_name = |nic: &Nic| self.name.as_ref().is_some_and(|name| name.as_str() == nic.name);
        let is_selected = |nic: &&Nic| {
            if matches.is_empty() {
                return has_our_name(nic);
            }
            let driver = nic.driver.as_deref().unwrap_or_default();
            // After a rename on an earlier run, the old name no longer matches.
            let renamed = *rename && has_our_name(nic);
            matches.mac.is_none_or(|mac| nic.mac == Some(mac))
                && matches.name.as_ref().is_none_or(|glob| glob.matches(&nic.name) || renamed)
                && (matches.drivers.is_empty() || matches.drivers.iter().any(|glob| glob.matches(driver)))
        };
        nics.iter().filter(is_selected).collect()
    }
}

impl Network {
    /// The fallback for a platform that gives no network data. It needs no preparing.
    pub fn dhcp_on(nic: &Nic) -> Self {
        let kind = Kind::nic(Physical { found_mac: nic.mac, ..Physical::by_mac(nic.mac, false) });
        let mut interface =
            Interface::new(Id::from_label(&nic.name), nic.name.parse().ok(), kind, Origin::default());
        // Clones of one image can share a machine id, and with it the DUID and the lease.
        let identifier = matches!(nic.mac, Some(Mac::Ethernet(_))).then_some(DhcpIdentifier::Mac);
        interface.ip.dhcp4 = Some(Dhcp { identifier, ..Dhcp::default() });
        Self { interfaces: vec![interface], ..Self::default() }
    }

    /// The current and the wanted name of each NIC that a prepared network renames.
    /// Two NICs may swap names, so one may have to go by way of a third.
    pub fn renames(&self, nics: &[Nic]) -> Vec<(String, String)> {
        let rename = |interface: &Interface| {
            let wanted = interface.name.as_ref()?.as_str();
            match interface.select(nics)[..] {
                [nic] if interface.kind.physical()?.rename && nic.name != wanted => {
                    Some((nic.name.clone(), wanted.to_owned()))
                }
                _ => None,
            }
        };
        self.interfaces.iter().filter_map(rename).collect()
    }
}
