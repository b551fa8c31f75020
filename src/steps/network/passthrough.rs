//! Whether netplan may be given version 2 input as it is. One thing that it lacks would fail every device.

use std::fs;
use std::os::unix::fs::DirBuilderExt;

use anyhow::{Context as _, Result};

use super::prerequisites::{has_program, has_systemd, runs};
use crate::config::Context;
use crate::network::model::Passthrough;
use crate::network::render::netplan;
use crate::system::network_backend::NETWORK_MANAGER;
use crate::system::{Tool, tool};

const GENERATORS: [&str; 2] = ["/usr/libexec/netplan/generate", "/lib/netplan/generate"];

/// Why not, if not.
pub fn obstacle(Context { root, .. }: &Context, passthrough: &Passthrough) -> Option<String> {
    if passthrough.needs_network_manager && has_systemd(root) && !runs(root, NETWORK_MANAGER) {
        return Some("it asks for NetworkManager, which is not enabled".into());
    }
    if passthrough.needs_open_vswitch && has_systemd(root) && !has_program(root, "ovs-vsctl") {
        return Some("it asks for Open vSwitch, which is not installed".into());
    }
    let generator = GENERATORS.into_iter().find(|path| root.is_live() && tool::find(path).is_some())?;
    refusal(generator, passthrough).unwrap_or_else(|error| Some(format!("{error:#}")))
}

/// netplan's own message quotes the line, which may hold a secret.
fn refusal(generator: &str, passthrough: &Passthrough) -> Result<Option<String>> {
    let file = netplan::verbatim(passthrough);
    let trial = std::path::PathBuf::from(format!("/run/firstlight-netplan-{:016x}", fastrand::u64(..)));
    let folder = trial.join("etc/netplan");
    let output = (|| {
        fs::DirBuilder::new().mode(0o700).recursive(true).create(&folder)?;
        fs::write(folder.join("trial.yaml"), file.contents)?;
        Tool::new(generator)?.args(["--root-dir"]).args([&trial]).output()
    })();
    let _ = fs::remove_dir_all(&trial);
    let output = output.context("netplan could not try it")?;
    let message = String::from_utf8_lossy(&output.stderr);
    let key = message.split_once("unknown key '").and_then(|(_, rest)| Some(rest.split_once('\'')?.0));
    Ok((!output.status.success()).then(|| match key.filter(|key| crate::base::yaml::is_word(key)) {
        Some(key) => format!("this netplan does not know `{key}`"),
        None => "this netplan refuses it".into(),
    }))
}
