//! Whether other machines can reach one that has this network.

use std::collections::{HashMap, HashSet};

use super::model::{Id, Interface, Network};

impl Network {
    /// Whether some interface comes up at boot, asks for an address, and has a NIC beneath it.
    pub fn is_reachable(&self) -> bool {
        // A member's traffic goes to its bond or bridge.
        let members: HashSet<&Id> = self.interfaces.iter().flat_map(|upper| upper.kind.members()).collect();
        let mut uppers: HashMap<&Id, Vec<&Interface>> = HashMap::new();
        for upper in &self.interfaces {
            upper.kind.lower().into_iter().for_each(|id| uppers.entry(id).or_default().push(upper));
        }
        let nics = self.interfaces.iter().filter(|interface| interface.kind.physical().is_some());
        let mut wired: Vec<&Interface> = nics.collect();
        while let Some(interface) = wired.pop() {
            if interface.reaches_a_network()
                && interface.activation.is_none()
                && !members.contains(&interface.id)
            {
                return true;
            }
            wired.extend(uppers.remove(&interface.id).unwrap_or_default());
        }
        false
    }
}
