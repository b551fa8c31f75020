//! `cloud-init query` and `cloud-id`, which both read the instance data.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clap::{Args, Parser};
use serde_json::{Map, Value};

use crate::base::{gzip, json, limits, quote};
use crate::cli::{Exit, output};
use crate::compat::cloud_init::word;
use crate::run::cloud_init::instance_data::{self, PUBLIC, REDACTED, SENSITIVE};
use crate::run::cloud_init::{USER_DATA, VENDOR_DATA};
use crate::run::status::Status;
use crate::system::Root;
use crate::userdata::template;

#[derive(Debug, Args)]
pub struct Query {
    /// A key, or keys joined by dots, such as v1.instance_id or userdata
    varname: Option<String>,
    /// Print everything
    #[arg(short, long)]
    all: bool,
    /// Print the keys instead of the values
    #[arg(short, long)]
    list_keys: bool,
    /// Print this Jinja template, filled in
    #[arg(short, long, value_name = "TEMPLATE")]
    format: Option<String>,
    /// Read this instead of /run/cloud-init/instance-data.json
    #[arg(short, long, value_name = "FILE")]
    instance_data: Option<PathBuf>,
    /// Read this instead of the instance's user-data.txt
    #[arg(short, long, value_name = "FILE")]
    user_data: Option<PathBuf>,
    /// Read this instead of the instance's vendor-data.txt
    #[arg(short, long, value_name = "FILE")]
    vendor_data: Option<PathBuf>,
}

/// Print the cloud's name; exits with 2 if there is no platform, and with 3 before the first stage
#[derive(Debug, Parser)]
#[command(name = "cloud-id", max_term_width = 100)]
pub struct CloudId {
    /// Print all the standard keys as JSON
    #[arg(short, long)]
    json: bool,
    /// Also print the region
    #[arg(short, long)]
    long: bool,
    /// Read this instead of /run/cloud-init/instance-data.json
    #[arg(short, long, value_name = "FILE")]
    instance_data: Option<PathBuf>,
}

pub fn query(root: &Root, flags: &Query) -> Result<()> {
    let is_asked = flags.all || flags.list_keys || flags.varname.is_some() || flags.format.is_some();
    ensure!(is_asked, "give a key, `--all`, `--format` or `--list-keys`");
    // The files' modes decide who sees the secrets.
    let best = if matches!(root.read_unbounded(SENSITIVE), Ok(Some(_))) { SENSITIVE } else { PUBLIC };
    let mut data = load(root, flags.instance_data.as_deref(), best)?;
    data.extend(data.get("v1").and_then(Value::as_object).cloned().unwrap_or_default());
    for (key, given, usual) in
        [("userdata", &flags.user_data, USER_DATA), ("vendordata", &flags.vendor_data, VENDOR_DATA)]
    {
        let text = match read(root, given.as_deref(), usual) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => format!("<{REDACTED}> file:{usual}"),
            bytes => {
                let bytes = bytes.with_context(|| format!("reading the {key}"))?.unwrap_or_default();
                String::from_utf8_lossy(&gzip::unpack(&bytes).unwrap_or(bytes)).into_owned()
            }
        };
        data.insert(key.to_owned(), text.into());
    }
    if let Some(format) = &flags.format {
        let text =
            template::fill(format, data).context("the template is invalid, or names an undefined key")?;
        return output::print(&(text + "\n"));
    }
    let (data, name) = (Value::from(data), flags.varname.as_deref());
    let value = name.into_iter().flat_map(|name| name.split('.')).try_fold(&data, member);
    let name = quote(name.unwrap_or_default());
    let text = match (value.ok_or_else(|| anyhow!("the instance data has no key {name}"))?, flags.list_keys) {
        (Value::Object(members), true) => {
            let mut keys: Vec<&str> = members.keys().map(String::as_str).collect();
            keys.sort_unstable();
            keys.join("\n")
        }
        (_, true) => bail!("{name} has no keys to list"),
        (Value::String(text), _) => text.clone(),
        (other, _) => format!("{other:#}"),
    };
    output::print(&(text + "\n"))
}

pub fn cloud_id(root: &Root, flags: &CloudId) -> Result<Exit> {
    let (line, exit) = match word(&Status::load(root)?) {
        word @ "disabled" => (word.to_owned(), Exit::Degraded),
        word @ "not started" => (word.to_owned(), Exit::NoPlatform),
        _ => {
            let v1 = load(root, flags.instance_data.as_deref(), PUBLIC)?.remove("v1").unwrap_or_default();
            let (id, region) = (instance_data::cloud_id(&v1), v1["region"].as_str().unwrap_or("None"));
            let line = match flags {
                CloudId { json: true, .. } => format!("{v1:#}"),
                CloudId { long: true, .. } => format!("{id}\t{region}"),
                _ => id,
            };
            (line, Exit::Done)
        }
    };
    output::print(&(line + "\n")).map(|()| exit)
}

/// `_` also stands for the `-` and `.` in a key.
fn member<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    let plain = |key: &str| key.replace(['-', '.'], "_");
    let members = value.as_object()?;
    members.get(name).or_else(|| Some(members.iter().find(|(key, _)| plain(key) == plain(name))?.1))
}

fn load(root: &Root, given: Option<&Path>, usual: &str) -> Result<Map<String, Value>> {
    let name = given.unwrap_or(Path::new(usual)).display();
    let bytes = read(root, given, usual).with_context(|| format!("reading {name}"))?.with_context(|| {
        format!("{name} is missing; a boot writes it once it has an instance, with `cloud_init_files: true`")
    })?;
    match json::from_slice(&bytes) {
        Ok(Value::Object(members)) => Ok(members),
        _ => bail!("{name} is not a JSON object"),
    }
}

fn read(root: &Root, given: Option<&Path>, usual: &str) -> io::Result<Option<Vec<u8>>> {
    match given {
        Some(path) => limits::read_document(File::open(path)?).map(Some),
        None => root.read_unbounded(usual),
    }
}
