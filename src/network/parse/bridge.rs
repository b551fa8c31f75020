//! Bridge settings, as netplan and as bridge-utils spell them.

use std::collections::HashMap;

use super::section::{Section, text_at};
use super::value::{Seconds, Within};
use crate::base::{Node, Severity};
use crate::network::model::{Bridge, Expected, Id, Port};

/// A port's name and the value for it.
type PortValues = Vec<(Node, Node)>;

/// The `parameters` of version 2.
pub fn read_netplan(parameters: &mut Section, bridge: &mut Bridge) -> Option<()> {
    bridge.stp = parameters.optional("stp").or(Some(true));
    bridge.priority = parameters.optional("priority");
    bridge.forward_delay_ms = time(parameters, "forward-delay");
    bridge.hello_time_ms = time(parameters, "hello-time");
    bridge.max_age_ms = time(parameters, "max-age");
    bridge.ageing_time_ms = time(parameters, "ageing-time").or_else(|| time(parameters, "aging-time"));
    let ports: Vec<Id> = bridge.ports.iter().map(|port| port.id.clone()).collect();
    read_ports(parameters, bridge, ["path-cost", "port-priority"], |parameters, key| {
        // cloud-init's schema has one number for all ports.
        if let Some(all) =
            parameters.node(key).filter(|node| key == "path-cost" && node.integer::<u32>().is_some())
        {
            return ports.iter().map(|id| (text_at(id.as_str(), all.position), all.clone())).collect();
        }
        let entries = parameters.entries(key, Severity::Warning).iter();
        entries.map(|entry| (text_at(&entry.key, entry.position), entry.value.clone())).collect()
    });
    Some(())
}

/// The `bridge_*` keys of version 1 and of Debian's stanzas.
pub fn read_bridge_utils(params: &mut Section, bridge: &mut Bridge) {
    let ports = params.words::<Id>("bridge_ports", Severity::Error);
    if ports.iter().any(|id| ["all", "regex", "noregex"].contains(&id.as_str()))
        && let Some(node) = params.node("bridge_ports")
    {
        params.refuse("bridge_ports", node, Severity::Error, &Expected::new("each port by its name"));
    }
    bridge.ports.extend(ports.into_iter().filter(|id| id.as_str() != "none").map(Port::from));
    bridge.stp = params.optional("bridge_stp");
    bridge.priority = params.optional("bridge_bridgeprio");
    bridge.forward_delay_ms = time(params, "bridge_fd");
    bridge.hello_time_ms = time(params, "bridge_hello");
    bridge.max_age_ms = time(params, "bridge_maxage");
    bridge.ageing_time_ms = time(params, "bridge_ageing");
    read_ports(params, bridge, ["bridge_pathcost", "bridge_portprio"], |params, key| {
        let mut values = Vec::new();
        for item in params.items(key) {
            match item.text().and_then(|text| text.trim().split_once([' ', '\t'])) {
                Some((port, value)) => {
                    values.push((text_at(port, item.position), text_at(value, item.position)));
                }
                None => params.refuse(key, item, Severity::Warning, &Expected::new("a port and a number")),
            }
        }
        values
    });
}

fn time(section: &mut Section, key: &'static str) -> Option<u32> {
    section.optional(key).map(|Seconds { ms }| ms)
}

fn read_ports(
    section: &mut Section,
    bridge: &mut Bridge,
    [cost, priority]: [&'static str; 2],
    values: impl Fn(&mut Section, &'static str) -> PortValues,
) {
    let mut ports: HashMap<Id, &mut Port> = HashMap::new();
    for port in &mut bridge.ports {
        ports.entry(port.id.clone()).or_insert(port);
    }
    for key in [cost, priority] {
        for (name, value) in values(section, key) {
            let Some(port) = ports.get_mut(&Id::from_label(name.text().unwrap_or_default())) else {
                section.refuse(key, &name, Severity::Warning, &Expected::new("a port of this bridge"));
                continue;
            };
            if key == cost {
                let cost = section.convert::<Within<1, 65535>>(key, &value, Severity::Warning);
                port.cost = cost.map(|Within(cost)| cost as u16);
            } else {
                let priority = section.convert::<Within<0, 63>>(key, &value, Severity::Warning);
                port.priority = priority.map(|Within(priority)| priority as u8);
            }
        }
    }
}
