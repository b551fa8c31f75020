//! CoreOS's `$private_ipv4` and similar variables.

use std::borrow::Cow;
use std::net::IpAddr;

use serde_json::Value as Json;

use crate::instance::Instance;

struct Variable {
    name: &'static str,
    environment: &'static str,
}

const VARIABLES: [Variable; 4] = [
    Variable { name: "private_ipv4", environment: "COREOS_PRIVATE_IPV4" },
    Variable { name: "public_ipv4", environment: "COREOS_PUBLIC_IPV4" },
    Variable { name: "private_ipv6", environment: "COREOS_PRIVATE_IPV6" },
    Variable { name: "public_ipv6", environment: "COREOS_PUBLIC_IPV6" },
];

impl Variable {
    /// From the metadata, OpenStack's attributes, Azure's IMDS, or else the network data.
    fn value(&self, instance: &Instance) -> Option<IpAddr> {
        let (scope, family) = self.name.split_once('_')?;
        let ec2_scope = if scope == "private" { "local" } else { scope };
        let metadata = |key: String| instance.metadata.get(&key).and_then(Json::as_str);
        let attribute = format!("OPENSTACK_{family}_{ec2_scope}").to_ascii_uppercase();
        let in_imds = format!("/network/interface/0/{family}/ipAddress/0/{scope}IpAddress");
        let given = [
            metadata(format!("{ec2_scope}-{family}")),
            metadata(format!("{ec2_scope}_{family}")),
            instance.attributes.get(&attribute).map(String::as_str),
            instance.metadata.get("imds").and_then(|imds| imds.pointer(&in_imds)?.as_str()),
        ];
        given.into_iter().flatten().find_map(|text| text.trim().parse().ok()).or_else(|| {
            let network = instance.network.as_ref()?.network.as_ref()?;
            let addresses = network.interfaces.iter().flat_map(|interface| &interface.ip.addresses);
            let mut addresses = addresses.map(|given| given.address.addr());
            addresses.find(|address| address.is_ipv4() == (family == "ipv4") && !address.is_loopback())
        })
    }
}

/// The addresses that are known, under their names in `/etc/environment`.
pub fn addresses(instance: &Instance) -> Vec<(&'static str, String)> {
    let known = |variable: &Variable| Some((variable.environment, variable.value(instance)?.to_string()));
    VARIABLES.iter().filter_map(known).collect()
}

/// Whose rules a cloud-config was written for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Every variable is replaced, by nothing if it is unknown, unless a backslash precedes it.
    CoreOs,
    /// The same text may be a shell variable here, so it is replaced only where it can hardly be one.
    CloudInit,
}

/// The text with addresses put in, and the variables that were replaced by nothing.
pub(super) fn substitute<'t>(
    text: &'t str,
    dialect: Dialect,
    instance: &Instance,
) -> (Cow<'t, str>, Vec<&'static str>) {
    let (mut text, mut unknown) = (Cow::Borrowed(text), Vec::new());
    for variable in &VARIABLES {
        let word = format!("${}", variable.name);
        if !text.contains(&word) {
            continue;
        }
        let value = variable.value(instance).map(|address| address.to_string());
        if dialect == Dialect::CloudInit && (value.is_none() || is_assigned(&text, variable.name)) {
            continue;
        }
        let mut pieces = text.split(&word);
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for after in pieces {
            let escaped = result.ends_with('\\');
            let longer_name = after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
            match dialect {
                Dialect::CoreOs if escaped => {
                    result.pop();
                    result += &word;
                }
                Dialect::CloudInit if escaped || longer_name => result += &word,
                _ => match &value {
                    Some(value) => result += value,
                    None => unknown.push(variable.name),
                },
            }
            result += after;
        }
        text = Cow::Owned(result);
    }
    unknown.dedup();
    (text, unknown)
}

/// An assignment, `read` and `for` all name the variable without a `$`.
fn is_assigned(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let is_used = before.ends_with('$') || before.ends_with("${");
        !is_used && !before.ends_with(in_word) && !after.starts_with(|c| in_word(c) || c == ':')
    })
}
