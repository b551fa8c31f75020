//! Makes one instance of whatever the disc and the network sources said.

use super::disc::Disc;
use super::network;
use super::sources::{Answers, answer, is_usable_key};
use crate::base::text::decode_base64;
use crate::base::{Node, Severity, quote};
use crate::instance::{Document, Field, Hostname, Instance};
use crate::system::Machine;

const IMDS: &str = "IMDS";
const USER_DATA: &str = "userData in IMDS";

/// `earlier` is what an earlier boot of this instance read, when its disc is gone.
pub fn combine(
    instance: &mut Instance,
    disc: Option<&Disc>,
    answers: &Answers,
    machine: &Machine,
    earlier: Option<&Instance>,
) {
    let absent = Node::default();
    let document = answer(&answers.imds).unwrap_or(&absent);
    let is_named =
        earlier.is_some_and(|earlier| earlier.hostname.is_some()) || answers.is_existing_disk(disc);
    hostname(instance, disc, answers, is_named);
    admin(instance, disc, document);
    keys(instance, disc, answers);
    // A key that is damaged in IMDS may be one that the disc gave whole.
    instance.keep_unread_keys(earlier);
    user_data(instance, disc, document, earlier);
    instance.reading(IMDS, |instance, report| {
        instance.offer_network(report, |report| network::from_imds(document, machine, report));
    });

    // Attributes come from a source that `apply` does not ask.
    instance.unknown.insert(Field::Metadata);
    if let Some(mut copy) = answer(&answers.imds).map(Node::to_json) {
        if let Some(compute) = copy.get_mut("compute").and_then(|compute| compute.as_object_mut()) {
            compute.retain(|key, _| key != "userData" && key != "customData");
        }
        instance.metadata.insert("imds".into(), copy);
    } else if earlier.is_some() {
        instance.unknown.insert(Field::Network);
    }
    let [dynamic, public] = answer(&answers.addresses).cloned().unwrap_or_default();
    let size = document.text_at("compute.vmSize").map(str::to_owned);
    let values = [("AZURE_IPV4_DYNAMIC", dynamic), ("AZURE_IPV4_VIRTUAL", public), ("AZURE_VMSIZE", size)];
    instance.attributes.extend(values.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
}

/// The first valid name. Once the disc is gone, a resource name must not replace the one it gave.
fn hostname(instance: &mut Instance, disc: Option<&Disc>, answers: &Answers, is_named: bool) {
    let in_imds = |path| answer(&answers.imds)?.text_at(path);
    let on_disc = disc.map_or("", |disc| disc.file.as_str());
    let computer_names = [
        (on_disc, disc.and_then(|disc| disc.settings.host_name.as_deref())),
        (IMDS, in_imds("compute.osProfile.computerName")),
        (on_disc, disc.and_then(|disc| disc.settings.computer_name.as_deref())),
    ];
    let resource_names = [
        ("Azure Stack's identity endpoint", answer(&answers.stack_name).and_then(Option::as_deref)),
        (IMDS, in_imds("compute.name")),
    ];
    for (source, name) in computer_names.into_iter().chain(resource_names.into_iter().filter(|_| !is_named)) {
        let Some(name) = name else { continue };
        // A scale set calls its members `web_3`, which Azure's DNS refuses.
        let parsed = match name.contains('_') {
            true => Err(format!("{} is not a valid host name: it has an underscore", quote(name))),
            false => Hostname::parse(name),
        };
        match parsed {
            Ok(hostname) => return instance.hostname = Some(hostname),
            Err(cause) => _ = instance.report(Severity::Warning, source, cause),
        }
    }
}

fn admin(instance: &mut Instance, disc: Option<&Disc>, document: &Node) {
    let on_disc = disc.and_then(|disc| Some((disc.file.as_str(), disc.settings.user_name.as_deref()?)));
    let in_imds = document.text_at("compute.osProfile.adminUsername").map(|name| (IMDS, name));
    instance.admin_user = on_disc.into_iter().chain(in_imds).find_map(|(source, name)| {
        name.parse().map_err(|cause: String| _ = instance.report(Severity::Warning, source, cause)).ok()
    });
    instance.password = disc.and_then(|disc| disc.settings.password.clone());
    let disabled = disc
        .and_then(|disc| disc.settings.disable_password_authentication)
        .or_else(|| document.at("compute.osProfile.disablePasswordAuthentication").and_then(Node::boolean));
    instance.ssh_password_auth =
        disabled.map(|disabled| !disabled).or(instance.password.as_ref().map(|_| true));
}

/// IMDS's keys if all are usable; otherwise the disc and the certificates add theirs.
fn keys(instance: &mut Instance, disc: Option<&Disc>, answers: &Answers) {
    instance.reading(IMDS, |instance, report| {
        answers.imds_keys().for_each(|key| instance.read_keys(Some(key), report))
    });
    if !instance.ssh_keys.is_empty() && !instance.unknown.contains(&Field::SshKeys) {
        return;
    }
    let bundle = answer(&answers.certificates).map_or(&[][..], Vec::as_slice);
    let listed = disc.map_or(&[][..], |disc| &disc.settings.keys);
    instance.reading(disc.map_or("the WireServer's certificates", |disc| &disc.file), |instance, report| {
        // Certificates that no disc names may be meant for something else, so they are the last resort.
        if listed.is_empty() && instance.ssh_keys.is_empty() && !answers.is_existing_disk(disc) {
            bundle.iter().for_each(|key| instance.offer_keys(&key.line, None, report));
        }
        for key in listed {
            let certified =
                bundle.iter().find(|certified| Some(&certified.fingerprint) == key.fingerprint.as_ref());
            match (key.value.as_deref(), certified, &key.fingerprint) {
                (Some(value), ..) if is_usable_key(value) || certified.is_none() => {
                    instance.offer_keys(value, None, report)
                }
                (_, Some(certified), _) => instance.offer_keys(&certified.line, None, report),
                (_, _, Some(fingerprint)) if !instance.provisional => {
                    let cause = format!("no certificate has the fingerprint {fingerprint}");
                    report.warn(None, format!("SSH key skipped: {cause}"));
                    instance.unknown.insert(Field::SshKeys);
                }
                _ => {}
            }
        }
    });
    // An empty list in IMDS withdraws nothing: the keys may have come from the disc, which is gone.
    if instance.ssh_keys.is_empty() && (disc.is_none() || instance.provisional) {
        instance.unknown.insert(Field::SshKeys);
    }
}

/// Custom data wins, as in cloud-init. Only the first boot can read it, so later boots keep that copy.
fn user_data(instance: &mut Instance, disc: Option<&Disc>, document: &Node, earlier: Option<&Instance>) {
    instance.unknown.insert(Field::UserData);
    let custom = disc.and_then(|disc| Some((disc, disc.settings.custom_data.as_ref()?)));
    instance.user_data = custom.and_then(|(disc, data)| {
        Document::unless_blank(format!("CustomData in {}", disc.file), data.expose().to_vec())
    });
    let keeps_custom =
        earlier.and_then(|earlier| earlier.user_data.as_ref()).is_some_and(|data| data.name != USER_DATA);
    let Some(encoded) = document.text_at("compute.userData").filter(|_| !keeps_custom) else { return };
    instance.reading(IMDS, |instance, report| match (decode_base64(encoded), &instance.user_data) {
        (Some(bytes), None) => instance.user_data = Document::unless_blank(USER_DATA, bytes),
        (Some(bytes), Some(custom)) if custom.bytes.expose() == bytes => {}
        (Some(_), Some(_)) => _ = report.warn(None, "`userData` was ignored: custom data wins"),
        (None, _) => _ = report.error(None, "`userData` is not base64"),
    });
}

/// Whether IMDS has user-data that `earlier` did not run with.
pub fn brings_user_data(answers: &Answers, earlier: &Instance) -> bool {
    let given =
        answer(&answers.imds).and_then(|document| decode_base64(document.text_at("compute.userData")?));
    given.is_some_and(|given| earlier.user_data.as_ref().is_none_or(|stored| stored.bytes.expose() != given))
}
