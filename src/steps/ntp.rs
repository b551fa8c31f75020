//! `ntp`: the time servers, and a client that uses them.

use anyhow::Result;

use super::idle::Idle;
use super::{Inputs, Keys, Module, Step, line, packages};
use crate::base::{Node, join_lines};
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::{Root, Target, units};

const WORK: Work = Work::new("ntp", Frequency::UserData);
const MARK: &str = "# The next line was written by Firstlight.";
/// Where distributions keep chrony's pools, other than in its main file.
const CHRONY_POOLS: [&str; 2] = ["/etc/chrony/sources.d/ubuntu-ntp-pools.sources", "/etc/chrony.d/pool.conf"];
/// A line of chrony's main file, and the drop-in that it lets us use.
const CHRONY_DROP_INS: [(&str, &str); 2] = [
    ("confdir /etc/chrony/conf.d", "/etc/chrony/conf.d/firstlight.conf"),
    ("include /etc/chrony.d/*.conf", "/etc/chrony.d/firstlight.conf"),
];

struct Client {
    /// Also its package.
    name: &'static str,
    units: &'static [&'static str],
    /// Where its main file may be. systemd-timesyncd needs only a drop-in.
    files: &'static [&'static str],
}

/// In order of preference.
static CLIENTS: [Client; 4] = [
    Client {
        name: "chrony",
        units: &["chrony.service", "chronyd.service"],
        files: &["/etc/chrony/chrony.conf", "/etc/chrony.conf"],
    },
    Client { name: "systemd-timesyncd", units: &["systemd-timesyncd.service"], files: &[] },
    Client { name: "ntpsec", units: &["ntpsec.service"], files: &["/etc/ntpsec/ntp.conf", "/etc/ntp.conf"] },
    Client {
        name: "ntp",
        units: &["ntpsec.service", "ntp.service", "ntpd.service"],
        files: &["/etc/ntpsec/ntp.conf", "/etc/ntp.conf"],
    },
];

#[derive(Default)]
pub struct Ntp {
    enabled: bool,
    client: Option<&'static Client>,
    servers: Vec<String>,
    pools: Vec<String>,
}

impl Module for Ntp {
    const STEPS: &'static [Step] = &[
        Step::new("ntp", Phase::Settings, 1, configure).modules(&["ntp"]),
        Step::new("ntp-install", Phase::Packages, 1, install).modules(&["ntp"]),
        Step::new("ntp-start", Phase::Packages, 1, configure).modules(&["ntp"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        let usual = keys.take("system_info").and_then(|info| info.get("ntp_client"));
        let usual = usual.and_then(|node| client(keys, "system_info.ntp_client", node));
        let section = keys.section("ntp", |keys| {
            keys.ignore_idle(&[("peers", Idle::Empty), ("allow", Idle::Empty), ("config", Idle::Empty)]);
            let client = keys.take("ntp_client").map_or(usual, |node| client(keys, "ntp_client", node));
            let enabled = keys.boolean("enabled").unwrap_or(true);
            Some(Self { enabled, client, servers: hosts(keys, "servers"), pools: hosts(keys, "pools") })
        });
        section.unwrap_or_default()
    }
}

/// `None` leaves the choice to us.
fn client(keys: &mut Keys<'_>, key: &str, node: &Node) -> Option<&'static Client> {
    const KNOWN: &str = "`auto`, `chrony`, `systemd-timesyncd`, `ntpsec` or `ntp`";
    let name = node.text().or_else(|| keys.expected(key, node, KNOWN))?.trim();
    let client = CLIENTS.iter().find(|client| client.name == name);
    if client.is_none() && !["auto", ""].contains(&name) {
        keys.warn(key, node, "names a client that is not supported, so `auto` is used")
            .hint(format!("use {KNOWN}"));
    }
    client
}

fn hosts(keys: &mut Keys<'_>, key: &'static str) -> Vec<String> {
    let is_host = |host: &String| {
        !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".:-_%".contains(c))
    };
    keys.each(key, |keys, name, node| {
        line(node).filter(is_host).or_else(|| keys.expected(name, node, "a host name or an address"))
    })
}

fn configure(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let (ntp, root) = (&inputs.config().ntp, &inputs.context.root);
    // The final stage is only for a client that had to be installed.
    if !ntp.enabled || (inputs.engine.phase.is_final() && inputs.engine.is_done(&WORK)) {
        return Ok(());
    }
    let Some((client, unit)) = ntp.installed(root) else { return Ok(()) };
    plan.summary = client.name.into();
    let start = [
        Action::attempt(&["systemctl", "--no-reload", "enable", unit]),
        Action::attempt(&["systemctl", "--no-block", "restart", unit]),
    ];
    let files = Target::Files(client.main_file(root).into_iter().map(str::to_owned).collect());
    plan.when_due(WORK.replacing(files), |_| ntp.files(root, client));
    inputs.activate(plan, &WORK, |_| start.into());
    Ok(())
}

fn install(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let ntp = &inputs.config().ntp;
    if ntp.enabled && inputs.engine.is_due(&WORK) && ntp.installed(&inputs.context.root).is_none() {
        packages::install_for(inputs, plan, "ntp", &[ntp.client.unwrap_or(&CLIENTS[0]).name]);
    }
    Ok(())
}

impl Client {
    fn main_file(&self, root: &Root) -> Option<&'static str> {
        self.files.iter().find(|file| root.exists(file)).or(self.files.last()).copied()
    }
}

impl Ntp {
    fn installed(&self, root: &Root) -> Option<(&'static Client, &'static str)> {
        let mut clients = self.client.map_or(&CLIENTS[..], std::slice::from_ref).iter();
        clients.find_map(|client| {
            Some((client, *client.units.iter().find(|unit| units::is_installed(root, unit))?))
        })
    }

    /// With no servers or pools, the distribution's stay.
    fn files(&self, root: &Root, client: &Client) -> Result<Vec<Action>> {
        if self.servers.is_empty() && self.pools.is_empty() {
            return Ok(Vec::new());
        }
        let Some(main) = client.main_file(root) else {
            let text =
                format!("[Time]\nNTP=\nNTP={}\n", [self.servers.as_slice(), &self.pools].concat().join(" "));
            return Ok(vec![Action::write_unshown(
                "/etc/systemd/timesyncd.conf.d/firstlight.conf",
                text,
                0o644,
            )]);
        };
        let pools = self.pools.iter().map(|pool| format!("pool {pool} iburst"));
        let sources = pools.chain(self.servers.iter().map(|server| format!("server {server} iburst")));
        let text = root.text(main);
        let (ours, drop_in) = match CHRONY_DROP_INS
            .iter()
            .find(|(reads, _)| text.lines().any(|line| line.trim() == *reads))
        {
            Some((_, path)) => (String::new(), Some(Action::write_unshown(path, join_lines(sources), 0o644))),
            None => (join_lines(sources.map(|source| format!("{MARK}\n{source}"))), None),
        };
        let mut actions = Vec::from_iter(drop_in);
        actions.push(Action::edit(root, main, |old| without_sources(old) + &ours)?);
        for pools in CHRONY_POOLS.iter().filter(|pools| client.name == "chrony" && root.exists(pools)) {
            actions.push(Action::edit(root, pools, without_sources)?);
        }
        Ok(actions)
    }
}

/// Drops our earlier sources, and turns the distribution's into comments.
fn without_sources(config: &str) -> String {
    let mut kept = Vec::new();
    let mut lines = config.lines();
    while let Some(line) = lines.next() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            _ if line == MARK => _ = lines.next(),
            // `minsane 3` would keep ntpd from trusting one or two servers.
            ["pool" | "server", ..] | ["tos", .., "minsane", _] => kept.push(format!("#{line}")),
            _ => kept.push(line.to_owned()),
        }
    }
    join_lines(kept)
}
