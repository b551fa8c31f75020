//! What each part of a boot waits for while udev is still bringing devices up.

use super::{Run, Trigger};
use crate::instance::NetworkData;
use crate::media::{Device, SEED_LABELS};
use crate::network::{Network, Nic};
use crate::system::udev;

impl Run<'_> {
    /// Only a seed that has been seen proves that there is no need to wait for one.
    pub(super) fn await_seed(&mut self) {
        let earlier = self.instance.as_ref().map(|instance| instance.source.clone());
        let is_the_seed = |device: &Device| {
            // A seed that is baked into the image may be outranked by a disc, and so may a new one by the last.
            let is_partition =
                self.context.machine.path(&format!("sys/class/block/{}/partition", device.name)).exists();
            SEED_LABELS.iter().any(|label| device.has_label(label))
                && !is_partition
                && earlier.as_ref().is_none_or(|source| source.contains(&*device.path.to_string_lossy()))
        };
        // Such an identity can be any NIC's.
        let needs_all = self.context.config.pins_identity;
        let has_all =
            self.await_udev(|| !needs_all && self.context.machine.devices_now().iter().any(is_the_seed));
        self.has_all_devices = has_all;
    }

    /// With no data, the first NIC of all is wanted.
    pub(super) fn await_nics(&mut self, data: Option<&NetworkData>) {
        let machine = &self.context.machine;
        let has_all = self.await_udev(|| {
            let nics = machine.nics();
            data.and_then(|data| data.network.as_ref()).is_some_and(|network| has_its_nics(network, &nics))
                && nics.iter().all(|nic| udev::has_named(machine, nic))
        });
        self.has_all_devices = has_all;
    }

    pub(super) fn await_all_devices(&mut self) {
        self.has_all_devices = self.await_udev(|| false);
    }

    /// Says whether no device is left to wait for.
    fn await_udev(&self, is_there: impl Fn() -> bool) -> bool {
        self.has_all_devices
            || !matches!(self.trigger, Trigger::Stage(_))
            || !udev::wait(&self.context.machine, self.context.deadline(), is_there)
    }
}

/// A pattern or a driver may yet select more.
fn has_its_nics(network: &Network, nics: &[Nic]) -> bool {
    let mut wanted = network.interfaces.iter().filter_map(|it| Some((it, &it.kind.physical()?.matches)));
    !network.numbered_nics
        && wanted.all(|(interface, matches)| {
            (matches.is_empty() || matches.mac.is_some()) && !interface.select(nics).is_empty()
        })
}
