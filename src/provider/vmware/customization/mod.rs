//! Guest Customization: the files that VMware Tools hands over once, and the status that the host awaits.

mod answer;
mod arrival;
mod ini;
mod script;
mod settings;

use std::time::UNIX_EPOCH;

pub use answer::Package;
pub use arrival::{AWAITED, FirstBoot};

use super::metadata;
use crate::base::problem::has_errors;
use crate::base::{Report, Secret, quote};
use crate::instance::{CustomScript, Document, Field, Instance};
use crate::system::Machine;
use answer::Failure;
use ini::Ini;

/// As a source of fields. It is stored, and must not change.
pub const NAME: &str = "customization";
const FOLDERS: [&str; 2] = ["run/vmware-imc", "var/run/vmware-imc"];
/// Tools writes it last.
const SETTINGS: &str = "cust.cfg";
const NICS: &str = "nics.txt";

fn folder(machine: &Machine) -> Option<&'static str> {
    FOLDERS.into_iter().find(|folder| machine.path(folder).join(SETTINGS).is_file())
}

pub fn is_present(machine: &Machine) -> bool {
    folder(machine).is_some()
}

pub fn read(machine: &Machine, part: &mut Instance) -> Option<Package> {
    let folder = folder(machine)?;
    let file = |name: &str, report: &mut Report| {
        let bytes = machine.read(&format!("{folder}/{name}")).filter(|_| !name.contains('/'));
        if bytes.is_none() {
            report.error(None, format!("{} is not beside it, or cannot be read", quote(name)));
        }
        bytes
    };
    let nics = machine.text(&format!("{folder}/{NICS}")).unwrap_or_default();
    let nics = nics.chars().filter(|c| c.is_ascii_digit() || *c == ',').collect();
    let (mut wants_gc_status, mut refusal) = (false, None);
    part.reading(format!("/{folder}/{SETTINGS}"), |part, report| {
        let Some(ini) = file(SETTINGS, report).and_then(|bytes| Ini::parse(&bytes, report)) else {
            return part.unknown.extend([Field::Metadata, Field::Network]);
        };
        wants_gc_status = ini.is_yes("MISC", "POST-GC-STATUS") == Some(true);
        if let Some(name) = ini.get("CLOUDINIT", "USERDATA") {
            let bytes = file(name, report).map(with_unix_line_ends);
            part.user_data =
                bytes.and_then(|bytes| Document::unless_blank(format!("/{folder}/{name}"), bytes));
        }
        if let Some(name) = ini.get("CLOUDINIT", "METADATA") {
            return match file(name, report) {
                Some(bytes) => part.reading(format!("/{folder}/{name}"), |part, report| {
                    metadata::read(&bytes, part, report)
                }),
                None => part.unknown.extend([Field::Metadata, Field::Network]),
            };
        }
        // With no marker, each package is a customization of its own.
        let marker =
            ini.get("MISC", "MARKER-ID").map_or_else(|| time_of_arrival(machine, folder), str::to_owned);
        let by_default = ini.is_yes("MISC", "DEFAULT-RUN-POST-CUST-SCRIPT") == Some(true);
        if let Some(name) = ini.get("CUSTOM-SCRIPT", "SCRIPT-NAME") {
            if let Err(why) = script::permission(by_default) {
                report.warn(None, format!("the script was not run: {why:#}"));
                refusal = Some(Failure::ScriptDisabled);
            } else if let [Some(text), Some(launcher)] = [name, script::LAUNCHER]
                .map(|name| file(name, report).map(with_unix_line_ends).map(Secret::new))
            {
                part.custom_script = Some(CustomScript { text, launcher, marker: marker.clone() });
            }
        }
        settings::read(&ini, marker, part, report);
    });
    let failure = has_errors(&part.problems).then(|| match () {
        () if part.unknown.contains(&Field::Metadata) => Failure::MalformedData,
        () if part.unknown.contains(&Field::Network) => Failure::Network,
        () => Failure::General,
    });
    Some(Package {
        folder,
        nics,
        wants_gc_status,
        failure: failure.or(refusal),
        network: part.network.clone().filter(|data| data.network.is_some()),
        has_script: part.custom_script.is_some(),
        steps: steps_for(part),
    })
}

/// The steps that apply what the package gives, besides the network's.
fn steps_for(part: &Instance) -> Vec<&'static str> {
    let has_user_data = part.user_data.is_some();
    let gives_a_login = has_user_data || !part.ssh_keys.is_empty();
    let steps = [
        ("precustomization", part.custom_script.is_some()),
        ("hostname", has_user_data || part.hostname.is_some()),
        ("password", has_user_data || part.root_password.is_some()),
        ("timezone", part.timezone.is_some()),
        ("user-data", has_user_data),
        ("account", gives_a_login),
        ("ssh-keys", gives_a_login),
    ];
    steps.into_iter().filter_map(|(name, is_needed)| is_needed.then_some(name)).collect()
}

fn time_of_arrival(machine: &Machine, folder: &str) -> String {
    let written = machine.path(folder).join(SETTINGS).metadata().and_then(|found| found.modified());
    written
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
        .unwrap_or_default()
        .as_nanos()
        .to_string()
}

/// vCenter keeps the line ends of the browser that the text was pasted into.
fn with_unix_line_ends(bytes: Vec<u8>) -> Vec<u8> {
    if bytes.contains(&0) {
        return bytes;
    }
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    lines
        .flat_map(|line| line.strip_suffix(b"\r\n").map_or([line, b""], |text| [text, b"\n"]).concat())
        .collect()
}
