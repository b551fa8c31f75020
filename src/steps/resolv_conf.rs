//! `manage_resolv_conf` and `resolv_conf`.

use anyhow::Result;

use super::reader::{is_boolean, word};
use super::{Inputs, Keys, Module, Step};
use crate::base::join_lines;
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::Target;

const WORK: Work = Work::new("resolv-conf", Frequency::UserData);
const FILE: &str = "/etc/resolv.conf";
const FOR_RESOLVED: &str = "/etc/systemd/resolved.conf.d/firstlight.conf";

pub struct ResolvConf(Option<Resolver>);

struct Resolver {
    servers: Vec<String>,
    domain: Vec<String>,
    search: Vec<String>,
    sort: Vec<String>,
    options: Vec<String>,
}

impl Module for ResolvConf {
    const STEPS: &'static [Step] = &[Step::new("resolv-conf", Phase::Accounts, 2, plan)
        .modules(&["resolv_conf"])
        .keys(&["manage_resolv_conf"])];

    fn read(keys: &mut Keys<'_>) -> Self {
        let is_managed = keys.boolean("manage_resolv_conf") == Some(true);
        let resolver = keys.section("resolv_conf", |keys| {
            let options =
                keys.members("options", |keys, path, name, node| match (node.boolean(), word(node)) {
                    _ if name.contains(|c: char| !c.is_ascii_graphic()) => {
                        keys.expected(path, node, "named by one word")
                    }
                    (Some(is_on), _) if is_boolean(node) => is_on.then(|| name.to_owned()),
                    (_, value) => {
                        Some(format!("{name}:{}", value.or_else(|| keys.expected(path, node, "one word"))?))
                    }
                });
            let [servers, domain, search, sort] =
                ["nameservers", "domain", "searchdomains", "sortlist"].map(|key| keys.words(key));
            Some(Resolver { servers, domain, search, sort, options })
        });
        // An empty file would take the system's name servers away.
        Self(resolver.filter(|it| is_managed && it.lines().next().is_some()))
    }
}

impl Resolver {
    fn lines(&self) -> impl Iterator<Item = String> {
        let lists = [
            ("domain", &self.domain),
            ("search", &self.search),
            ("sortlist", &self.sort),
            ("options", &self.options),
        ];
        let lists = lists.into_iter().filter(|(_, words)| !words.is_empty());
        let servers = self.servers.iter().map(|server| format!("nameserver {server}"));
        servers.chain(lists.map(|(keyword, words)| format!("{keyword} {}", words.join(" "))))
    }
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Some(resolver) = &inputs.config().resolv_conf.0 else { return Ok(()) };
    let link = inputs.context.root.link_target(FILE);
    let is_resolveds =
        link.as_ref().is_some_and(|target| target.to_string_lossy().contains("systemd/resolv"));
    let file = if is_resolveds { FOR_RESOLVED } else { FILE };
    plan.when_due(WORK.replacing(Target::file(file)), |plan| {
        plan.summary = file.into();
        if !is_resolveds {
            // What a link leads to is made anew on each boot.
            let old = if link.is_some() { String::new() } else { inputs.context.root.text(FILE) };
            let is_kept = |line: &&str| resolver.servers.is_empty() && line.starts_with("nameserver");
            let kept: Vec<String> = old.lines().filter(is_kept).map(str::to_owned).collect();
            if resolver.servers.is_empty() && kept.is_empty() {
                plan.warn("`resolv_conf`", "it was ignored: with no `nameservers`, no name would resolve");
                return Ok(Vec::new());
            }
            let text = join_lines(kept.into_iter().chain(resolver.lines()));
            let unlink = link.map(|_| Action::Remove(FILE.into()));
            return Ok(unlink.into_iter().chain([Action::write_unshown(FILE, text, 0o644)]).collect());
        }
        if !resolver.sort.is_empty() || !resolver.options.is_empty() {
            plan.warn("`resolv_conf`", "`sortlist` and `options` were ignored: systemd-resolved has neither");
        }
        let domains = [&resolver.search[..], &resolver.domain].concat().join(" ");
        let text = format!("[Resolve]\nDNS={}\nDomains={domains}\n", resolver.servers.join(" "));
        Ok(vec![Action::write_unshown(FOR_RESOLVED, text, 0o644)])
    });
    if is_resolveds {
        let restart = ["systemctl", "--no-block", "try-restart", "systemd-resolved.service"];
        inputs.activate(plan, &WORK, |_| vec![Action::attempt(&restart)]);
    }
    Ok(())
}
