//! Google Compute Engine.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use reqwest::Method;

use crate::base::{Node, Severity, quote, yaml};
use crate::config::Context;
use crate::instance::{Field, Instance};
use crate::provider::seed::Downloaded;
use crate::provider::service::{Answers, Call, CheckIn, Cloud, Route, Service};
use crate::provider::{Fetched, Wants, detect};
use crate::system::Distribution;
use crate::system::host_keys::KeyType;

pub static GCP: Cloud = Cloud {
    aliases: &["gce"],
    known_as: "gce",
    check_in: Some(CheckIn {
        once: true,
        is_optional: true,
        needs_instance: false,
        calls: publish_host_keys,
        summary: "the host keys are published as guest attributes",
    }),
    ..Cloud::new("gcp", evidence, |_| &SERVICE)
};

static SERVICE: Service = Service {
    addresses: &["http://169.254.169.254", "http://[fd20:ce::254]"],
    prefix: "computeMetadata/v1/",
    headers: &[("metadata-flavor", "Google")],
    routes,
    ..Service::new("GCE", ID, parse)
};

const ID: &str = "instance/id";
const HOSTNAME: &str = "instance/hostname";
const ZONE: &str = "instance/zone";
const OWN: &str = "instance/attributes/?recursive=true";
const PROJECT: &str = "project/attributes/?recursive=true";
const ATTRIBUTES: [(&str, &str); 4] = [
    (HOSTNAME, "GCP_HOSTNAME"),
    ("instance/machine-type", "GCP_MACHINE_TYPE"),
    ("instance/network-interfaces/0/ip", "GCP_IP_LOCAL_0"),
    ("instance/network-interfaces/0/access-configs/0/external-ip", "GCP_IP_EXTERNAL_0"),
];

fn evidence(context: &Context) -> Option<String> {
    detect::dmi_is(context, "product_name", &["Google Compute Engine", "Google"])
        .or_else(|| detect::dmi_starts(context, "product_serial", "GoogleCloud-"))
}

fn routes(_: &Downloaded, wants: Wants) -> Vec<Route> {
    let mut routes = vec![Route::text(HOSTNAME)];
    routes.extend([OWN, PROJECT].map(Route::json).into_iter().filter(|_| wants.keys || !wants.as_afterburn));
    routes.extend((!wants.as_afterburn).then(|| Route::optional(ZONE)));
    routes.extend(ATTRIBUTES.iter().filter(|_| wants.attributes).map(|(route, _)| Route::optional(*route)));
    routes
}

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    answers.set_id(answers.replies.text(ID).as_deref())?;
    answers.hostname_at(HOSTNAME);
    if let Some(whole) = answers.instance.hostname.clone().filter(|_| !answers.as_afterburn()) {
        answers.instance.hostname = whole.short().parse().ok();
        answers.keep("hostname", Some(whole.as_str()));
    }
    for (route, name) in ATTRIBUTES {
        let value = answers.optional_text(route).filter(|value| !value.is_empty());
        answers.attribute(name, value);
    }
    let zone = answers.optional_text(ZONE);
    let zone = zone.as_deref().and_then(|path| path.rsplit('/').next());
    answers.keep("availability-zone", zone);
    answers.keep("region", zone.and_then(|zone| Some(zone.rsplit_once('-')?.0)));

    let own = answers.document(OWN, &[Field::SshKeys, Field::UserData]);
    let project = answers.document(PROJECT, &[Field::SshKeys]);
    if own.is_null() {
        // They may block the project's keys.
        answers.instance.unknown.insert(Field::SshKeys);
    } else {
        read_keys(&mut answers, &own, &project);
    }
    answers.user_data_in(OWN, &own, "user-data");
    if own.text_at("user-data-encoding") == Some("base64") {
        answers.decode_user_data(true);
    }
    answers.done()
}

/// Each line is `user:key`. Afterburn gives everybody's to one account, and cloud-init only that account's.
fn read_keys(answers: &mut Answers<'_>, own: &Node, project: &Node) {
    let has_old_list = own.text_at("sshKeys").is_some();
    let mut lists = vec![(OWN, own.text_at("sshKeys"))];
    lists.extend((!(has_old_list && answers.as_afterburn())).then(|| (OWN, own.text_at("ssh-keys"))));
    if !has_old_list && !own.is_true_at("block-project-ssh-keys") {
        lists.extend(["sshKeys", "ssh-keys"].map(|name| (PROJECT, project.text_at(name))));
    }
    let (user, mut others) = (default_user(answers.request.context), BTreeSet::new());
    for (route, list) in lists {
        for line in list.unwrap_or_default().lines().filter(|line| !has_lapsed(line)) {
            let (owner, key) = line
                .split_once(':')
                .filter(|(owner, _)| !owner.trim().contains(' '))
                .unwrap_or((&user, line));
            if answers.as_afterburn() || [&user, "cloudinit"].contains(&owner.trim()) {
                answers.add_keys(route, Some(&Node::from_text(key)));
            } else {
                others.insert(quote(owner));
            }
        }
    }
    if !others.is_empty() {
        let cause = format!("the keys of {} are not installed", Vec::from_iter(others).join(", "));
        answers
            .instance
            .report(Severity::Note, "`ssh-keys`", cause)
            .hint(format!("only those of `{user}` and `cloudinit` are"));
    }
}

fn default_user(context: &Context) -> String {
    let chosen = context.choices.user.as_ref().or(context.config.user.as_ref()).map(|user| user.as_str());
    let in_image =
        context.config.image.get(&["system_info", "default_user", "name"]).and_then(|it| it.node.text());
    chosen.or(in_image).map_or_else(|| Distribution::of(&context.root).usual_user().to_owned(), str::to_owned)
}

/// A key whose date cannot be read stays, as under cloud-init.
fn has_lapsed(line: &str) -> bool {
    let expiry = || {
        let comment = yaml::parse_or_null(line.split_once(" google-ssh ")?.1.as_bytes());
        let (time, zone) = comment.text_at("expireOn")?.split_at_checked("2026-01-02T03:04:05".len())?;
        let zone: i64 = if zone == "Z" { 0 } else { zone.replace(':', "").parse::<i16>().ok()?.into() };
        let offset = Duration::from_secs((zone / 100 * 3600 + zone % 100 * 60).unsigned_abs());
        let time = humantime::parse_rfc3339_weak(time).ok()?;
        if zone < 0 { time.checked_add(offset) } else { time.checked_sub(offset) }
    };
    expiry().is_some_and(|expiry| expiry < SystemTime::now())
}

/// `gcloud compute ssh` reads them there, where the project has guest attributes switched on.
fn publish_host_keys(context: &Context, _: &Instance) -> Vec<Call> {
    let publish = |kind: KeyType| {
        let line = context.root.text(&format!("{}.pub", kind.path()));
        let mut words = line.split_whitespace();
        let target =
            format!("instance/guest-attributes/hostkeys/{}", crate::base::text::in_url(words.next()?));
        Some(Call { method: Method::PUT, target, content_type: "text/plain", body: words.next()?.to_owned() })
    };
    KeyType::ALL.into_iter().filter_map(publish).collect()
}
