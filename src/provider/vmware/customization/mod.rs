//! Guest Customization: the files that VMware Tools hands over once, and the status that the host awaits.

mod ini;
mod settings;

use std::time::Duration;

use anyhow::{Result, ensure};
use slog::info;
use tokio::time::sleep;

use super::metadata;
use crate::base::problem::has_errors;
use crate::base::{Deadline, quote};
use crate::config::Context;
use crate::instance::{Document, Field, Instance};
use crate::system::Machine;
use crate::transport::retry::poll_until;
use crate::transport::rpci::Rpci;
use ini::Ini;

const FOLDERS: [&str; 2] = ["run/vmware-imc", "var/run/vmware-imc"];
/// As long as cloud-init waits.
const HAND_OVER_WAIT: Duration = Duration::from_secs(15);
/// As long as Tools' own five rounds.
const RECONNECT_WAIT: Duration = Duration::from_secs(25);
const POLL: Duration = Duration::from_millis(50);
const LOG_PATH: &str = "/run/firstlight/status.json";

const RUNNING: u8 = 4;
const DONE: u8 = 5;
const SCRIPT_DISABLED: u8 = 6;
const MALFORMED_DATA: u8 = 9;
const GENERAL_FAILURE: u8 = 100;
const NETWORK_FAILURE: u8 = 101;
const CONNECT_NICS: u8 = 103;
const QUERY_NICS: u8 = 104;

/// A package that was handed over in this boot. The host waits for its status.
pub struct Package {
    /// The NICs that the host disconnected, as it numbers them.
    nics: Option<String>,
    wants_gc_status: bool,
    failure: Option<u8>,
}

fn folder(machine: &Machine) -> Option<&'static str> {
    FOLDERS.into_iter().find(|folder| machine.path(folder).join("cust.cfg").is_file())
}

pub fn is_present(machine: &Machine) -> bool {
    folder(machine).is_some()
}

/// Tools hands the files over only if it has the plugin, finds `cloud-init`, and is told to.
pub fn may_arrive(Context { root, config, .. }: &Context) -> bool {
    let has_plugin = || {
        let mut folders = vec!["lib".to_owned(), "lib64".to_owned()];
        let architectures = root.list("/usr/lib").into_iter().filter(|name| name.contains("-linux-"));
        folders.extend(architectures.map(|name| format!("lib/{name}")));
        let is_in =
            |lib, tools| root.exists(format!("/usr/{lib}/{tools}/plugins/vmsvc/libdeployPkgPlugin.so"));
        folders.iter().any(|lib| is_in(lib, "open-vm-tools") || is_in(lib, "vmware-tools"))
    };
    root.exists("/usr/bin/cloud-init")
        && config.image.boolean(&["disable_vmware_customization"]) == Some(false)
        && has_plugin()
}

pub async fn await_hand_over(context: &Context) {
    if context.deadline().has_passed() {
        return;
    }
    let given = context.config.image.get(&["datasource", "VMware", "vmware_cust_file_max_wait"]);
    let wait = given.and_then(|given| given.node.integer()).map_or(HAND_OVER_WAIT, Duration::from_secs);
    info!(context.log, "waiting up to {} s for VMware Tools to hand over cust.cfg", wait.as_secs());
    context.deadline().within(wait).bound(poll_until(POLL, || is_present(&context.machine))).await;
}

pub fn read(machine: &Machine, part: &mut Instance) -> Option<Package> {
    let folder = folder(machine)?;
    let file = |name: &str| machine.read(&format!("{folder}/{name}"));
    let nics = machine
        .text(&format!("{folder}/nics.txt"))
        .map(|text| text.chars().filter(|c| c.is_ascii_digit() || *c == ',').collect());
    let (mut wants_gc_status, mut has_script) = (false, false);
    part.reading(format!("/{folder}/cust.cfg"), |part, report| {
        let bytes = file("cust.cfg").or_else(|| {
            report.error(None, "the file cannot be read");
            None
        });
        let Some(ini) = bytes.and_then(|bytes| Ini::parse(&bytes, report)) else {
            return part.unknown.extend([Field::Metadata, Field::Network]);
        };
        wants_gc_status = ini.is_yes("MISC", "POST-GC-STATUS") == Some(true);
        let mut named = |key: &str| {
            let name = ini.get("CLOUDINIT", key)?;
            let bytes = file(name).filter(|_| !name.contains('/'));
            if bytes.is_none() {
                report.error(None, format!("`{key}` names {}, which is not beside it", quote(name)));
            }
            Some((format!("/{folder}/{name}"), bytes))
        };
        let (raw_metadata, user_data) = (named("METADATA"), named("USERDATA"));
        part.user_data =
            user_data.and_then(|(name, bytes)| Document::unless_blank(name, with_unix_line_ends(bytes?)));
        match raw_metadata {
            Some((name, Some(bytes))) => {
                part.reading(name, |part, report| metadata::read(&bytes, part, report))
            }
            Some((_, None)) => part.unknown.extend([Field::Metadata, Field::Network]),
            None => {
                has_script = ini.get("CUSTOM-SCRIPT", "SCRIPT-NAME").is_some();
                if has_script {
                    report.warn(None, "`[CUSTOM-SCRIPT] SCRIPT-NAME` is not supported: the host is told that it did not run");
                }
                settings::read(&ini, part, report);
            }
        }
    });
    let failure = has_errors(&part.problems).then(|| match () {
        () if part.unknown.contains(&Field::Metadata) => MALFORMED_DATA,
        () if part.unknown.contains(&Field::Network) => NETWORK_FAILURE,
        () => GENERAL_FAILURE,
    });
    Some(Package { nics, wants_gc_status, failure: failure.or(has_script.then_some(SCRIPT_DISABLED)) })
}

/// vCenter keeps the line ends of the browser that the text was pasted into.
fn with_unix_line_ends(bytes: Vec<u8>) -> Vec<u8> {
    String::from_utf8(bytes)
        .map_or_else(|binary| binary.into_bytes(), |text| text.replace("\r\n", "\n").into())
}

impl Package {
    /// Reconnects the NICs whatever else happened: without that the VM stays offline.
    pub async fn finish(self, context: &Context, rpci: &mut Rpci, network_failed: bool) -> Result<String> {
        let mut failure = self.failure.or(network_failed.then_some(NETWORK_FAILURE));
        if !rpci.has_transport() {
            return Ok("there is no channel to the host".into());
        }
        let mut outcomes = Vec::new();
        if self.wants_gc_status {
            outcomes.push(rpci.set("gc.status", "Started").map_err(Into::into));
        }
        outcomes.push(update(rpci, RUNNING, 0, "").map(drop));
        if let Some(nics) = self.nics.as_deref().filter(|nics| !nics.is_empty()) {
            let reconnected = reconnect(context, rpci, nics).await;
            failure = failure.or(reconnected.is_err().then_some(NETWORK_FAILURE));
            outcomes.push(reconnected);
        }
        let (state, code) = failure.map_or((DONE, 0), |code| (RUNNING, code));
        outcomes.push(update(rpci, state, code, "").map(drop));
        if self.wants_gc_status {
            let status =
                if failure.is_some() { "Failed: see `firstlight status` in the guest" } else { "Successful" };
            outcomes.push(rpci.set("gc.status", status).map_err(Into::into));
        }
        outcomes.into_iter().collect::<Result<()>>()?;
        Ok(format!("customization {}", if failure.is_some() { "failed" } else { "done" }))
    }
}

fn update(rpci: &mut Rpci, state: u8, code: u8, text: &str) -> Result<String> {
    let at = if text.is_empty() { "" } else { "@" };
    let reply = rpci.request(&format!("deployPkg.update.state {state} {code} {LOG_PATH}{at}{text}"))?;
    Ok(String::from_utf8_lossy(&reply.unwrap_or_default()).trim().to_owned())
}

async fn reconnect(context: &Context, rpci: &mut Rpci, nics: &str) -> Result<()> {
    let deadline = context.deadline().within(RECONNECT_WAIT);
    loop {
        // The host can miss a request, or refuse it while it is busy.
        let outcome = ask_to_reconnect(rpci, nics, deadline).await;
        if outcome.is_ok() || deadline.has_passed() {
            return outcome;
        }
        sleep(deadline.within(POLL * 10).remaining()).await;
    }
}

async fn ask_to_reconnect(rpci: &mut Rpci, nics: &str, deadline: Deadline) -> Result<()> {
    let round = deadline.within(RECONNECT_WAIT / 5);
    if update(rpci, RUNNING, CONNECT_NICS, nics)? == "queryNicsSupported" {
        while update(rpci, RUNNING, QUERY_NICS, nics)? != "connected" {
            ensure!(!round.has_passed(), "the host has not reconnected the NICs ({nics})");
            sleep(POLL * 4).await;
        }
    }
    Ok(())
}
