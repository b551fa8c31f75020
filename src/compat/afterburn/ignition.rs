//! `render-ignition`: the host name and the admin user as fragments of Ignition's configuration.

use std::path::Path;

use anyhow::{Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use slog::warn;

use super::{ensure_keys_are_whole, hostname_of, target};
use crate::config::Context;
use crate::instance::Instance;
use crate::plan::Action;
use crate::system::password;

fn fragment(context: &Context, path: &Path, mut members: Value, mode: u32) -> Result<Vec<Action>> {
    members["ignition"] = json!({ "version": "3.0.0" });
    Ok(vec![Action::write(target::place(&context.root, path)?, format!("{members:#}\n"), mode)])
}

pub fn hostname(context: &Context, instance: &Instance, dir: &Path) -> Result<Vec<Action>> {
    let Some(name) = hostname_of(context, instance)? else { return Ok(Vec::new()) };
    let contents = json!({ "source": format!("data:,{}", utf8_percent_encode(name, NON_ALPHANUMERIC)) });
    let file = json!({ "path": "/etc/hostname", "mode": 0o644, "overwrite": true, "contents": contents });
    fragment(context, &dir.join("hostname.ign"), json!({ "storage": { "files": [file] } }), 0o644)
}

pub fn user(context: &Context, instance: &Instance, dir: &Path) -> Result<Vec<Action>> {
    ensure!(instance.admin_user.is_some() || !instance.incomplete, "the admin user cannot be read");
    ensure_keys_are_whole(instance)?;
    let has_credentials = !instance.ssh_keys.is_empty() || instance.password.is_some();
    let Some(name) = instance.admin_user.as_ref().filter(|_| has_credentials) else {
        warn!(context.log, "the platform gives no admin user with a key or a password");
        return Ok(Vec::new());
    };
    let mut user = json!({ "name": name });
    if !instance.ssh_keys.is_empty() {
        let line = |key: &crate::ssh::PublicKey| key.line()[key.options().len()..].trim().to_owned();
        user["sshAuthorizedKeys"] = instance.ssh_keys.iter().map(line).collect();
    }
    if let Some(clear) = &instance.password {
        user["passwordHash"] = password::hash(clear.expose())?.into();
    }
    let mode = if instance.password.is_some() { 0o600 } else { 0o644 };
    fragment(context, &dir.join("user.ign"), json!({ "passwd": { "users": [user] } }), mode)
}
