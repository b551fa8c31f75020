//! The layout of a config drive.

use anyhow::{Result, ensure};

use super::documents;
use crate::base::{Node, Secret, quote};
use crate::instance::{Document, Field, Instance};
use crate::provider::Fetched;
use crate::provider::seed::{File, Seed};

pub fn read(seed: &mut Seed<'_>, mut instance: Instance) -> Result<Fetched> {
    instance.source.clone_from(&seed.name);
    // Dated names sort before `latest`. Producers differ in which folders get which file.
    let mut versions = seed.list("openstack");
    versions
        .retain(|name| name.eq_ignore_ascii_case("latest") || name.starts_with(|c: char| c.is_ascii_digit()));
    versions.reverse();
    let mut drive = Drive { seed, versions, instance };

    let meta_data = drive.newest("meta_data.json", &[Field::Metadata, Field::SshKeys]);
    ensure!(
        meta_data.is_some() || drive.instance.unknown.contains(&Field::Metadata),
        "{}: the file is missing",
        drive.seed.describe("openstack/latest/meta_data.json")
    );
    let (meta_file, meta_bytes) = meta_data.unwrap_or_default();
    let meta = documents::meta_data(&mut drive.instance, &meta_file, &meta_bytes);
    if meta.get("meta").and_then(|meta| meta.get("dsmode")?.text()) == Some("disabled") {
        return Ok(Fetched::Absent("the drive says `dsmode: disabled`".into()));
    }

    if let Some((file, bytes)) = drive.newest("network_data.json", &[Field::Network]) {
        drive
            .instance
            .metadata
            .insert("network_json".into(), crate::base::yaml::parse_or_null(&bytes).to_json());
        drive.instance.read_network_file(file, &bytes);
    }
    if let Some(pointer) = meta.get("network_config").filter(|_| drive.instance.network.is_none()) {
        match drive.content(pointer, &meta_file) {
            Some((file, bytes)) => drive.instance.read_network_file(file, &bytes),
            None => _ = drive.instance.unknown.insert(Field::Network),
        }
    }
    if let Some((file, bytes)) = drive.newest("user_data", &[Field::UserData]) {
        drive.instance.user_data = Document::unless_blank(file, bytes);
    }
    for name in ["vendor_data.json", "vendor_data2.json"] {
        if let Some((file, bytes)) = drive.newest(name, &[Field::VendorData]) {
            documents::vendor_data(&mut drive.instance, &file, &bytes);
        }
    }
    for entry in meta.get("files").into_iter().flat_map(Node::items) {
        drive.injected_file(entry, &meta_file);
    }
    if let Some((file, bytes)) = drive.seed.read("ec2/latest/meta-data.json", &[], &mut drive.instance) {
        documents::ec2_attributes(&mut drive.instance, &file, &bytes);
    }
    Ok(drive.instance.into())
}

struct Drive<'d, 's> {
    seed: &'d mut Seed<'s>,
    versions: Vec<String>,
    instance: Instance,
}

impl Drive<'_, '_> {
    /// The newest readable copy of a file.
    fn newest(&mut self, file: &str, fields: &[Field]) -> Option<File> {
        let mut paths = self.versions.iter().map(|version| format!("openstack/{version}/{file}"));
        paths.find_map(|path| self.seed.read(&path, fields, &mut self.instance))
    }

    /// The file that an entry's `content_path` names, which is relative to `openstack/`.
    fn content(&mut self, entry: &Node, meta_file: &str) -> Option<File> {
        let given = entry.get("content_path").and_then(Node::text).unwrap_or_default();
        let path = format!("openstack/{}", given.trim_start_matches('/'));
        let cause = if given.is_empty() {
            "`content_path` is missing".to_owned()
        } else if given.split('/').any(|name| name == "..") {
            format!("`content_path` {} leaves the drive", quote(given))
        } else if self.seed.has(&path) {
            return self.seed.read(&path, &[], &mut self.instance);
        } else {
            format!("`content_path` {} was not found", quote(given))
        };
        self.instance.reading(meta_file, |_, report| _ = report.error(entry.position, cause));
        None
    }

    fn injected_file(&mut self, entry: &Node, meta_file: &str) {
        let path = entry.get("path").and_then(Node::text).unwrap_or_default().trim_start_matches('/');
        let leaves_root = path.split('/').any(|name| name == "..");
        if path.is_empty() || path.ends_with('/') || path.contains(char::is_control) || leaves_root {
            let cause = format!("{} is not a path for an injected file", quote(path));
            self.instance.reading(meta_file, |_, report| _ = report.error(entry.position, cause));
        } else if let Some((_, bytes)) = self.content(entry, meta_file) {
            self.instance.files.push(Document { name: format!("/{path}"), bytes: Secret::new(bytes) });
        }
    }
}
