//! `hostname`, `fqdn`, `preserve_hostname` and `prefer_fqdn_over_hostname`.

use super::{Keys, Module};
use crate::instance::Hostname;

pub struct Names {
    hostname: Option<Hostname>,
    fqdn: Option<Hostname>,
    pub preserve: bool,
    pub prefer_fqdn: Option<bool>,
}

impl Module for Names {
    fn read(keys: &mut Keys<'_>) -> Self {
        let mut name = |key| {
            let parse = |text: &str| {
                if text.trim().is_empty() { Some(None) } else { Hostname::parse(text).ok().map(Some) }
            };
            keys.value(key, "a host name: letters, digits, `-` and `.`", |node| parse(node.text()?)).flatten()
        };
        let (hostname, fqdn) = (name("hostname"), name("fqdn"));
        Self {
            hostname,
            fqdn,
            preserve: keys.boolean("preserve_hostname").unwrap_or(false),
            prefer_fqdn: keys.boolean("prefer_fqdn_over_hostname"),
        }
    }
}

impl Names {
    /// The name whose first label is the host name, and the fully qualified one, given the platform's.
    pub fn resolve<'a>(&'a self, platform: Option<&'a Hostname>) -> Option<(&'a Hostname, &'a Hostname)> {
        let short = self.hostname.as_ref().or(self.fqdn.as_ref()).or(platform)?;
        // The platform's domain still counts if the user only repeated its host name.
        let of_platform =
            platform.filter(|platform| !short.as_str().contains('.') && platform.short() == short.short());
        Some((short, self.fqdn.as_ref().or(of_platform).unwrap_or(short)))
    }
}
