//! `hostname`, `fqdn`, `preserve_hostname` and `prefer_fqdn_over_hostname`.
//! The name is applied whenever the value from the platform or its user-data changes.

use anyhow::Result;
use nix::unistd::gethostname;

use super::{Inputs, Keys, Module, Step, network};
use crate::instance::Hostname;
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::Target;

pub const WORK: Work = Work::new("hostname", Frequency::OnChange);

pub struct Names {
    hostname: Option<Hostname>,
    fqdn: Option<Hostname>,
    pub preserve: bool,
    pub prefer_fqdn: Option<bool>,
}

impl Module for Names {
    const STEPS: &'static [Step] = &[Step { name: "hostname", phase: Phase::Network, since: 1, plan }];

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

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let names = &inputs.config().names;
    let Some((short, full)) = names.resolve(inputs.instance.hostname.as_ref()) else {
        plan.summary = "none given".into();
        return Ok(());
    };
    if names.preserve || inputs.lacks_applied_user_data() {
        plan.summary = "left as it is".into();
        return Ok(());
    }
    let name = if names.prefer_fqdn.unwrap_or(inputs.distribution.prefers_fqdn()) {
        full.fitted()
    } else {
        short.short()
    };
    plan.summary = name.to_owned();
    let mut is_due = false;
    plan.when_due(WORK.of(name).replacing(Target::file("/etc/hostname")), |_| {
        is_due = true;
        Ok(vec![Action::write("/etc/hostname", format!("{name}\n"), 0o644)])
    });
    // After the file, from which hostnamed would put the old name back. Its own task, so that a
    // read-only `/etc` still leaves a named machine.
    if is_due && inputs.context.root.is_live() {
        let tells_dhcp =
            inputs.instance.dhcp_registers_hostname && !gethostname().is_ok_and(|now| now == name);
        let requests = if tells_dhcp { network::request_lease_again(inputs.context) } else { Vec::new() };
        plan.task([Action::SetHostname(name.to_owned())].into_iter().chain(requests));
    }
    Ok(())
}
