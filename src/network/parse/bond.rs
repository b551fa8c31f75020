//! Bond options, under any of the names that the formats give them.

use super::section::{Section, text_at};
use crate::base::problem::closest;
use crate::base::yaml::Entry;
use crate::base::{Node, Report, Severity, quote};
use crate::network::model::{Bond, BondMode, BondOption, Expected, Id, Interface, Kind, Token};

/// Names other than the kernel's, most of them netplan's.
const ALIASES: &[(&str, BondOption)] = &[
    ("all_members_active", BondOption::AllSlavesActive),
    ("arp_ip_targets", BondOption::ArpIpTarget),
    ("down_delay", BondOption::Downdelay),
    ("fail_over_mac_policy", BondOption::FailOverMac),
    ("gratuitious_arp", BondOption::NumGratArp),
    ("gratuitous_arp", BondOption::NumGratArp),
    ("learn_packet_interval", BondOption::LpInterval),
    ("mii_monitor_interval", BondOption::Miimon),
    ("num_unsol_na", BondOption::NumGratArp),
    ("packets_per_member", BondOption::PacketsPerSlave),
    ("primary_reselect_policy", BondOption::PrimaryReselect),
    ("transmit_hash_policy", BondOption::XmitHashPolicy),
    ("up_delay", BondOption::Updelay),
];

/// Open vSwitch's modes, which version 1 allows as `bond-mode`, each with the kernel's that needs the same of the switch.
pub const SWITCH_MODES: [(&str, BondMode); 2] =
    [("balance-tcp", BondMode::Lacp), ("balance-slb", BondMode::ActiveBackup)];

/// State that the kernel reports and nobody can set.
const READ_ONLY: &[&str] =
    &["ad_actor_key", "ad_aggregator", "ad_num_ports", "ad_partner_key", "ad_partner_mac", "mii_status"];

/// Reads a mapping that holds nothing but options.
pub fn read_options(options: &mut Section, bond: &mut Bond) -> Option<()> {
    for entry in options.drain() {
        read_option(options, entry, bond);
    }
    Some(())
}

/// Reads the keys that start with `bond` as options. Call it last: it reports all other keys.
pub fn read_prefixed_options(section: &mut Section, bond: &mut Bond) {
    for entry in section.drain() {
        if entry.key.to_ascii_lowercase().starts_with("bond") {
            read_option(section, entry, bond);
        } else {
            section.unsupported(&entry.key, &entry.value);
        }
    }
}

fn read_option(section: &mut Section, entry: &Entry, bond: &mut Bond) {
    let key = entry.key.as_str();
    let folded = key.trim().to_ascii_lowercase().replace('-', "_");
    let name = folded.trim_start_matches("bond_");
    let Some(items) = entry.value.items().map(Node::text).collect::<Option<Vec<_>>>() else {
        return section.refuse(key, &entry.value, Severity::Warning, &Expected::new("a value or a list"));
    };
    let text = items.join(",");
    let text = text.trim();
    if text.is_empty() || READ_ONLY.contains(&name) {
        return;
    }
    let node = text_at(text, entry.value.position);
    let alias = ALIASES.iter().find(|(alias, _)| *alias == name).map(|(_, option)| *option);
    match (name, alias.or(name.parse().ok())) {
        ("mode", _) => set_mode(section, key, &node, bond),
        ("slaves", _) => {
            let members = text.split([',', ' ', '\t']).filter(|word| !matches!(*word, "" | "none"));
            bond.members.extend(members.map(Id::from_label));
        }
        (_, Some(option)) => set_known(section, key, option, &node, bond),
        (_, None) => keep_unknown(section, entry, name, &node, bond),
    }
}

fn set_mode(section: &mut Section, key: &str, node: &Node, bond: &mut Bond) {
    bond.mode_origin = node.position.into();
    bond.mode = match SWITCH_MODES.into_iter().find(|(name, _)| key != "mode" && node.text() == Some(name)) {
        Some((name, mode)) => {
            section
                .report
                .warn(node.position, format!("the kernel has no bond mode `{name}`, so {mode} was used"));
            mode
        }
        None => section.convert(key, node, Severity::Error).unwrap_or_default(),
    };
}

/// The kernel's default loses packets unless the switch is set up for it.
pub fn check_mode(Interface { id, kind, origin, .. }: &Interface, report: &mut Report) {
    if let Kind::Bond(bond) = kind
        && bond.mode_origin.0.is_none()
        && bond.members.len() > 1
    {
        report
            .warn(*origin, format!("the bond `{id}` has no mode, so it is {}", bond.mode))
            .hint("give the mode that the switch expects");
    }
}

fn set_known(section: &mut Section, key: &str, option: BondOption, node: &Node, bond: &mut Bond) {
    let text = match (option, node.boolean()) {
        // The version 1 schema declares this option a boolean.
        (BondOption::ArpValidate, Some(true)) => "active",
        (BondOption::ArpValidate, Some(false)) => "none",
        _ => node.text().unwrap_or_default(),
    };
    match option.value_type().parse(text) {
        Ok(value) => {
            if let Some(earlier) = bond.options.0.insert(option, value.clone()).filter(|old| *old != value) {
                let message = format!("bond option `{option}` is set twice, so `{earlier}` was ignored");
                section.report.warn(node.position, message);
            }
        }
        Err(expected) => section.refuse(key, node, Severity::Warning, &expected),
    }
}

fn keep_unknown(section: &mut Section, entry: &Entry, name: &str, node: &Node, bond: &mut Bond) {
    let Ok(token) = name.parse::<Token>() else {
        return section.unsupported(&entry.key, node);
    };
    let Some(value) = section.convert::<Token>(&entry.key, node, Severity::Warning) else { return };
    let path = quote(&section.path_to(&entry.key));
    let message = format!("{path} (`{value}`) is not a known bond option; only some backends pass it on");
    let problem = section.report.warn(entry.position, message);
    let known = BondOption::ALL.iter().map(|option| option.as_str());
    if let Some(known) = closest(name, known.chain(ALIASES.iter().map(|(alias, _)| *alias))) {
        problem.hint(format!("did you mean `{known}`?"));
    }
    bond.unknown_options.insert(token, value);
}
