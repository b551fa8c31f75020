//! The same seed under Debian's cloud-init and under Firstlight.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use crate::harness::{Agent, Guest, Lab};
use crate::user_data::{ADDRESS, MAC, seed};

const CLUSTER_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g cluster";
const ABSENT: &str = "(absent)";

/// A fact, with its value under cloud-init and under Firstlight. docs/cloud-init.md lists each.
const DELIBERATE_DIFFERENCES: &[(&str, &str, &str)] = &[
    // `permissions: 644` is read as octal.
    ("mode of /opt/seed/bare-mode", "1204 root:root", "644 root:root"),
    // Debian 12's cloud-init is older than `source`.
    ("content of /opt/seed/fetched", "same", "from the source"),
    // A random seed is a secret.
    ("mode of /opt/seed/random", "644 root:root", "600 root:root"),
    // An account with no password gets `*`.
    ("password of exporter", "!", "*"),
    ("password of root", "!*", "*"),
    // The default user has no comment.
    ("comment of ops", "Debian", ""),
    // A user with no keys gets no empty file for them.
    ("mode of /home/backup-job/.ssh", "700 backup-job:users", ABSENT),
    ("mode of /home/backup-job/.ssh/authorized_keys", "600 backup-job:users", ABSENT),
    // OpenCHAMI's keys are the platform's keys, with or without a template.
    ("keys in /home/ops/.ssh/authorized_keys", "the owner's", "the cluster's, the owner's"),
    // A group's member may be made by the same document.
    ("members of builders", "root", "capi, root"),
    // Each user has a sudoers file of their own, and the folder keeps the distribution's mode.
    ("mode of /etc/sudoers.d", "750 root:root", "755 root:root"),
    ("mode of /etc/sudoers.d/90-cloud-init-users", "440 root:root", ABSENT),
    ("mode of /etc/sudoers.d/90-firstlight-backup-job", ABSENT, "440 root:root"),
    ("mode of /etc/sudoers.d/90-firstlight-capi", ABSENT, "440 root:root"),
    ("mode of /etc/sudoers.d/90-firstlight-ops", ABSENT, "440 root:root"),
];

type Facts = BTreeMap<String, String>;

fn sorted<'a>(items: impl Iterator<Item = &'a str>) -> String {
    let mut items: Vec<_> = items.filter(|item| !item.is_empty()).collect();
    items.sort_unstable();
    items.join(", ")
}

fn accounts(guest: &Guest, facts: &mut Facts) {
    let table = |name: &str| -> Vec<Vec<String>> {
        let text = guest.sudo(&format!("cat /etc/{name}"));
        text.lines().map(|line| line.split(':').map(str::to_owned).collect()).collect()
    };
    let groups = table("group");
    for group in &groups {
        facts.insert(format!("id of the group {}", group[0]), group[2].clone());
        facts.insert(format!("members of {}", group[0]), sorted(group[3].split(',')));
    }
    for user in table("passwd") {
        let group = groups.iter().find(|group| group[2] == user[3]).unwrap();
        for (what, value) in ["id", "group", "comment", "home", "shell"]
            .iter()
            .zip([&user[2], &group[0], &user[4], &user[5], &user[6]])
        {
            facts.insert(format!("{what} of {}", user[0]), value.clone());
        }
    }
    for user in table("shadow") {
        facts.insert(format!("password of {}", user[0]), user[1].clone());
        facts.insert(
            format!("ageing of {}", user[0]),
            format!("expired={} {}", user[2] == "0", user[3..].join(":")),
        );
    }
}

fn files(guest: &Guest, facts: &mut Facts) {
    let places =
        "/home /srv /root/.ssh /opt/seed /run/kubeadm /etc/sudoers.d /etc/hostname /etc/ssh/ssh_host_*";
    for line in guest.sudo(&format!(r"find {places} -printf '%p %m %u:%g\n'")).lines() {
        let (path, mode) = line.split_once(' ').unwrap();
        facts.insert(format!("mode of {path}"), mode.to_owned());
    }
    // With -z a whole file is one line, so that its line breaks are compared too.
    for file in guest.sudo("grep -rzH '' /opt/seed /run/kubeadm /etc/hostname").split_terminator('\0') {
        let (path, content) = file.split_once(':').unwrap();
        facts.insert(format!("content of {path}"), content.to_owned());
    }
}

fn access(lab: &Lab, guest: &Guest, facts: &mut Facts) {
    let keys = guest.sudo("grep -rzH '' --include=authorized_keys /home /srv /root");
    let keys = keys.replace(&lab.public_key(), "the owner's").replace(CLUSTER_KEY, "the cluster's");
    for file in keys.split_terminator('\0') {
        let (path, content) = file.split_once(':').unwrap();
        facts.insert(format!("keys in {path}"), sorted(content.lines()));
    }
    facts.insert("sudo rules".into(), sorted(guest.sudo("grep -rhv '^#' /etc/sudoers.d").lines()));
    facts.insert("sshd".into(), guest.sudo("sshd -T | grep -E '^(passwordauthentication|permitrootlogin) '"));
    facts.insert("host name".into(), guest.ssh("uname -n"));
}

/// What the system's own programs make of the settings, whichever files hold them.
fn settings(guest: &Guest, facts: &mut Facts) {
    for (what, command) in [
        ("apt's settings", "apt-config dump | grep -E 'Proxy|Recommends|Pipeline'"),
        ("apt's sources", "grep -h . /etc/apt/sources.list /etc/apt/sources.list.d/*"),
        ("apt's keys", "cd /etc/apt; sha256sum cloud-init.gpg.d/* trusted.gpg.d/*"),
        ("debconf", "echo get greeting/word | debconf-communicate"),
        ("locale", ". /etc/default/locale; echo $LANG"),
        ("keyboard", ". /etc/default/keyboard; echo $XKBMODEL $XKBLAYOUT $XKBVARIANT $XKBOPTIONS"),
        ("rsyslog", "grep -v '^#' /etc/rsyslog.d/20-cloud-config.conf /etc/rsyslog.d/30-more.conf"),
        ("output", "grep runcmd$ /var/log/seed-output"),
        ("bootcmd", "cat /var/seen-by-bootcmd"),
    ] {
        facts.insert(what.into(), sorted(guest.sudo(command).lines()));
    }
}

fn facts_under(agent: Agent) -> Facts {
    let boot = move || {
        let lab = Lab::enter_with(agent);
        let meta_data = format!("instance_data:\n  v1:\n    public_keys: [{CLUSTER_KEY}]\n");
        let (user_data, vendor_data) =
            (include_str!("seeds/comparison.yaml"), include_str!("seeds/comparison-vendor.yaml"));
        let key = format!("{:?}", include_str!("../fixtures/openpgp/one.asc"));
        let user_data = &user_data.replace("@SIGNING_KEY@", &key);
        let mut guest = Guest::new(&lab);
        guest.file("/srv/bookworm/Packages", "");
        // Growing the root is slow, and is not compared.
        guest.file("/etc/growroot-disabled", "").nic(MAC);
        guest.disc(seed(&lab, &meta_data, user_data, vendor_data)).boot("ops", ADDRESS);

        let mut facts = Facts::new();
        accounts(&guest, &mut facts);
        files(&guest, &mut facts);
        access(&lab, &guest, &mut facts);
        settings(&guest, &mut facts);
        facts
    };
    // A thread never leaves a lab's network.
    thread::spawn(boot).join().unwrap()
}

#[test]
fn cloud_init_makes_the_same_accounts_and_files() {
    let (theirs, ours) = (facts_under(Agent::CloudInit), facts_under(Agent::FirstlightOnFullImage));
    let both = theirs.keys().chain(ours.keys()).map(|fact| {
        let [theirs, ours] = [&theirs, &ours].map(|facts| facts.get(fact).map_or(ABSENT, String::as_str));
        (fact.as_str(), theirs, ours)
    });
    let found: BTreeSet<_> = both.filter(|(_, theirs, ours)| theirs != ours).collect();
    let deliberate = DELIBERATE_DIFFERENCES.iter().copied().collect();
    let (new, gone): (Vec<_>, Vec<_>) =
        (found.difference(&deliberate).collect(), deliberate.difference(&found).collect());
    assert!(new.is_empty() && gone.is_empty(), "new differences: {new:#?}\nno longer found: {gone:#?}");

    // Two agents that both ignored the seed would agree too.
    assert_eq!(ours["keys in /root/.ssh/authorized_keys"], "the cluster's, the owner's");
    assert_eq!(ours["content of /run/kubeadm/kubeadm.yaml"], "name: 'node-1'\nid: first\n");
    assert_eq!(ours["mode of /opt/seed/deferred"], "440 capi:docker");
}
