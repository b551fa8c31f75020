//! `manage_etc_hosts`, on every boot.

use anyhow::Result;

use super::{Inputs, Keys, Module, Step};
use crate::base::join_lines;
use crate::instance::Hostname;
use crate::plan::{Action, Phase, Plan};
use crate::system::Family;
use crate::userdata::template;

const HOSTS: &str = "/etc/hosts";
const MARK: &str = "# Written by Firstlight.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EtcHosts {
    LeftAlone,
    WholeFile,
    OneLine,
}

impl Module for EtcHosts {
    const STEPS: &'static [Step] = &[Step::new("etc-hosts", Phase::Disks, 1, plan)
        .modules(&["update_etc_hosts"])
        .keys(&["manage_etc_hosts"])];

    fn read(keys: &mut Keys<'_>) -> Self {
        let mode =
            keys.value("manage_etc_hosts", "true, false or `localhost`", |node| match node.text()?.trim() {
                "localhost" => Some(Self::OneLine),
                "template" => Some(Self::WholeFile),
                _ => Some(if node.boolean()? { Self::WholeFile } else { Self::LeftAlone }),
            });
        mode.unwrap_or(Self::LeftAlone)
    }
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let mode = inputs.config().etc_hosts;
    if mode == EtcHosts::LeftAlone || inputs.lacks_applied_user_data() {
        return Ok(());
    }
    let root = &inputs.context.root;
    let known =
        inputs.instance.hostname.clone().or_else(|| Hostname::parse(root.text("/etc/hostname").trim()).ok());
    let Some((short, full)) = inputs.config().names.resolve(known.as_ref()) else {
        plan.warn("manage_etc_hosts", "there is no host name to put into /etc/hosts");
        return Ok(());
    };
    let (hostname, fqdn) = (short.short(), full.as_str());
    let (address, template) = match inputs.distribution.family {
        Family::Debian => ("127.0.1.1", "debian"),
        Family::Suse => ("127.0.1.1", "suse"),
        Family::RedHat => ("127.0.0.1", "redhat"),
        Family::Other => ("127.0.0.1", inputs.distribution.id.as_str()),
    };
    let entry =
        if fqdn == hostname { format!("{address} {fqdn}") } else { format!("{address} {fqdn} {hostname}") };
    plan.summary = fqdn.to_owned();
    if mode == EtcHosts::OneLine {
        plan.task([Action::edit(root, HOSTS, |old| with_entry(old, &entry))?]);
        return Ok(());
    }
    let path = format!("/etc/cloud/templates/hosts.{template}.tmpl");
    let template = root.text(&path);
    let filled = fill(&template, hostname, fqdn);
    if filled.is_none() && !template.is_empty() {
        plan.warn(&path, "only `{{hostname}}` and `{{fqdn}}` are supported, so this template was not used");
    }
    plan.task([Action::write_unshown(HOSTS, filled.unwrap_or_else(|| whole_file(&entry)), 0o644)]);
    Ok(())
}

fn with_entry(old: &str, entry: &str) -> String {
    let ours = format!("{entry} {MARK}");
    let mut lines: Vec<&str> = old.lines().filter(|line| *line == ours || !line.ends_with(MARK)).collect();
    let has_entry = |line: &&str| line.split_whitespace().take(entry.split(' ').count()).eq(entry.split(' '));
    if !lines.iter().any(has_entry) {
        lines.push(&ours);
    }
    join_lines(lines)
}

fn whole_file(entry: &str) -> String {
    join_lines([
        "# Firstlight writes this file on every boot, because `manage_etc_hosts` is true.",
        entry,
        "127.0.0.1 localhost",
        "::1 localhost ip6-localhost ip6-loopback",
        "ff02::1 ip6-allnodes",
        "ff02::2 ip6-allrouters",
    ])
}

fn fill(template: &str, hostname: &str, fqdn: &str) -> Option<String> {
    let (_, source) = template
        .split_once('\n')
        .filter(|(header, _)| header.starts_with("##") && header.contains("jinja"))?;
    template::fill(
        source,
        [("hostname".into(), hostname.into()), ("fqdn".into(), fqdn.into())].into_iter().collect(),
    )
}
