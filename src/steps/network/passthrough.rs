//! Fits version 2 input to the image's netplan, where one thing that it lacks would fail every device.

use std::fs;
use std::os::unix::fs::DirBuilderExt;

use anyhow::{Context as _, Result};

use super::prerequisites::{has_program, has_systemd, runs};
use crate::base::{Report, yaml};
use crate::config::Context;
use crate::network::Network;
use crate::network::model::{Kind, Passthrough, Special};
use crate::network::render::netplan;
use crate::system::network_backend::NETWORK_MANAGER;
use crate::system::{Tool, tool};

const GENERATORS: [&str; 2] = ["/usr/libexec/netplan/generate", "/lib/netplan/generate"];
const MOST_UNKNOWN_KEYS: usize = 8;

/// Takes out what this netplan lacks. The error says why that is not enough.
pub fn fit(Context { root, .. }: &Context, network: &mut Network, report: &mut Report) -> Result<(), String> {
    let has_other =
        network.interfaces.iter().any(|it| matches!(it.kind, Kind::Special(Special::Other { .. })));
    let Some(given) = &mut network.netplan else { return Ok(()) };
    if given.needs_network_manager && has_systemd(root) && !runs(root, NETWORK_MANAGER) {
        let cause = "it asks for NetworkManager, which is not enabled";
        if has_other || !given.settings.is_empty() {
            return Err(cause.into());
        }
        given.remove_key("renderer");
        report.warn(None, format!("{cause}, so netplan uses networkd"));
    }
    if given.needs_open_vswitch && has_systemd(root) && !has_program(root, "ovs-vsctl") {
        return Err("it asks for Open vSwitch, which is not installed".into());
    }
    let generator = GENERATORS.into_iter().find(|path| root.is_live() && tool::find(path).is_some());
    let Some(generator) = generator else { return Ok(()) };
    for _ in 0..MOST_UNKNOWN_KEYS {
        let contents = netplan::verbatim(network).contents;
        let Some(message) = refusal(generator, &contents).map_err(|error| format!("{error:#}"))? else {
            return Ok(());
        };
        // The rest of the message quotes the line, which may hold a secret.
        let Some((line, key)) = unknown_key(&message) else { break };
        network.netplan.iter_mut().for_each(|given: &mut Passthrough| given.remove_line(&contents, line));
        report.warn(None, format!("this netplan does not know `{key}`, so that was left out"));
    }
    Err("this netplan refuses it".into())
}

fn unknown_key(message: &str) -> Option<(u32, &str)> {
    let line = message.split_once("trial.yaml:")?.1.split_once(':')?.0.parse().ok()?;
    let key = message.split_once("unknown key '")?.1.split_once('\'')?.0;
    yaml::is_word(key).then_some((line, key))
}

fn refusal(generator: &str, contents: &str) -> Result<Option<String>> {
    let trial = std::path::PathBuf::from(format!("/run/firstlight-netplan-{:016x}", fastrand::u64(..)));
    let folder = trial.join("etc/netplan");
    let output = (|| {
        fs::DirBuilder::new().mode(0o700).recursive(true).create(&folder)?;
        fs::write(folder.join("trial.yaml"), contents)?;
        Tool::new(generator)?.args(["--root-dir"]).args([&trial]).output()
    })();
    let _ = fs::remove_dir_all(&trial);
    let output = output.context("netplan could not try it")?;
    Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned()))
}
