//! `network: {config: disabled}`, with which an image keeps its own network files.

use super::{Keys, Module};

pub struct NetworkSwitch {
    pub is_off: bool,
}

impl Module for NetworkSwitch {
    fn read(keys: &mut Keys<'_>) -> Self {
        let Some(node) = keys.take("network") else { return Self { is_off: false } };
        let is_off = node.get("config").and_then(|config| config.text()) == Some("disabled");
        if !is_off {
            keys.warn("network", node, "was ignored")
                .hint("put network data into the seed's `network-config`");
        }
        Self { is_off }
    }
}
