//! The NIC that the machine booted from.

use super::Machine;
use crate::network::{Mac, Nic};

/// How `root=` starts, where it is not a URL or `SERVER:/PATH`.
const NETWORK_ROOTS: [&str; 6] = ["/dev/nfs", "nfs:", "nfs4:", "iscsi:", "nbd:", "dhcp"];

impl Machine {
    /// The MAC in `BOOTIF=`, else that of [`Self::boot_nic`].
    pub fn boot_mac(&self) -> Option<Mac> {
        self.bootif().or_else(|| self.boot_nic()?.mac)
    }

    /// The NIC that PXE or `ip=` names; else the one with the default route, or any route; else the first.
    pub fn boot_nic(&self) -> Option<Nic> {
        let (nics, mut routes) = (self.nics(), self.ipv4_routes());
        routes.sort_by_key(|(_, destination)| !destination.is_unspecified());
        let in_arguments = self.cmdline().values("ip").flat_map(|value| value.split(':'));
        let mut names = self
            .cmdline()
            .values("bootdev")
            .chain(in_arguments)
            .chain(routes.iter().map(|(name, _)| name.as_str()));
        let from_pxe = self.bootif().and_then(|mac| nics.iter().find(|nic| nic.mac == Some(mac)));
        let named = || names.find_map(|name| nics.iter().find(|nic| nic.name == name));
        from_pxe.or_else(named).or(nics.first()).cloned()
    }

    /// Whether the root file system comes over the network, as dracut, live-boot and casper are told so.
    pub fn has_network_root(&self) -> bool {
        let cmdline = self.cmdline();
        let root = cmdline.value("root").unwrap_or_default().trim_start_matches("live:");
        NETWORK_ROOTS.iter().any(|start| root.starts_with(start))
            || (root.contains(":/") && !root.starts_with("block:"))
            || ["netroot", "nfsroot", "fetch", "netboot", "iscsi_target_name"]
                .iter()
                .any(|key| cmdline.value(key).is_some())
            || ["rd.iscsi.firmware", "rd.iscsi.ibft"].iter().any(|key| cmdline.value(key) == Some("1"))
            || cmdline.values("ip").any(|value| value == "ibft")
    }

    /// Debian's initramfs leaves a file for each NIC that it has set up.
    pub fn has_klibc_network(&self) -> bool {
        self.list("run").iter().any(|name| name.starts_with("net-") && name.ends_with(".conf"))
    }

    fn bootif(&self) -> Option<Mac> {
        let bootif = self.cmdline().value("BOOTIF")?;
        // PXE puts the hardware type, `01-`, before the address.
        bootif.parse().ok().or_else(|| bootif.get(3..)?.parse().ok())
    }
}
