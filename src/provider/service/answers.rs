//! Turns a service's replies into an instance. A 404 is a value that is unset; a failure, one that is unknown.

use anyhow::{Context as _, Result};

use super::route::Route;
use crate::base::text::decode_base64;
use crate::base::{Node, Secret, Severity, yaml};
use crate::instance::{Document, Field, Instance};
use crate::network;
use crate::provider::seed::{Downloaded, File, Seed};
use crate::provider::{Fetched, Request};

pub struct Answers<'a> {
    pub replies: Downloaded,
    pub instance: Instance,
    pub request: Request<'a>,
}

impl<'a> Answers<'a> {
    pub(super) fn new(replies: Downloaded, instance: Instance, request: Request<'a>) -> Self {
        let mut answers = Self { replies, instance, request };
        answers.take_password();
        answers
    }

    /// The server has one only until it is told to forget it, so whatever it gives is new.
    fn take_password(&mut self) {
        let (instance, server) = (&mut self.instance, &*Route::PASSWORD.path);
        let failure = match self.replies.text(server).as_deref() {
            None | Some("saved_password") => self.replies.failure(server),
            Some("bad_request") => Some("it answered `bad_request`"),
            Some(password) => {
                (instance.password, instance.password_is_new) = (Some(Secret::new(password)), true);
                instance.ssh_password_auth = Some(true);
                None
            }
        };
        failure.into_iter().for_each(|cause| _ = instance.report(Severity::Warning, server, cause));
    }

    /// Whether it is for Afterburn's flags, which read some things from other places than cloud-init does.
    pub fn as_afterburn(&self) -> bool {
        self.request.wants.as_afterburn
    }

    /// If the request failed, that is an error and the `fields` are unknown.
    pub fn file(&mut self, route: &str, fields: &[Field]) -> Option<File> {
        let name = self.replies.describe(route);
        if let Some(cause) = self.replies.failure(route) {
            self.instance.unknown.extend(fields);
            self.instance.incomplete = true;
            self.instance.report(Severity::Error, &name, cause);
        }
        Some((name, self.replies.get(route)?.to_vec()))
    }

    /// JSON or YAML, and null if there is none.
    pub fn document(&mut self, route: &str, fields: &[Field]) -> Node {
        let Some((name, bytes)) = self.file(route, fields) else { return Node::NULL };
        self.instance.reading(name, |instance, report| {
            yaml::parse(&bytes, report).unwrap_or_else(|| {
                instance.unknown.extend(fields);
                instance.incomplete = true;
                Node::NULL
            })
        })
    }

    /// For what only describes the machine, so that a failure is only a warning.
    pub fn optional_text(&mut self, route: &str) -> Option<String> {
        if let Some(cause) = self.replies.failure(route) {
            self.instance.unknown.insert(Field::Metadata);
            self.instance.incomplete = true;
            self.instance.report(Severity::Warning, &self.replies.describe(route), cause);
        }
        Some(String::from_utf8_lossy(self.replies.get(route)?).trim().to_owned())
    }

    /// Without an id, the reply is somebody else's.
    pub fn set_id(&mut self, id: Option<&str>) -> Result<()> {
        let is_id = |id: &&str| id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let id = id.map(str::trim).filter(|id| !id.is_empty()).filter(is_id);
        let cause = || format!("{}: the reply is not an instance id, and holds none", self.instance.source);
        self.instance.id = Some(id.with_context(cause)?.to_owned());
        Ok(())
    }

    pub fn set_hostname(&mut self, route: &str, name: Option<&str>) {
        let (file, name) = (self.replies.describe(route), name.unwrap_or_default());
        self.instance.reading(file, |instance, report| instance.offer_hostname(name, None, report));
    }

    pub fn hostname_at(&mut self, route: &str) {
        let text = self
            .file(route, &[Field::Metadata])
            .map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned());
        // A DHCP option set with several domains makes this several words.
        self.set_hostname(route, text.as_deref().and_then(|text| text.split_whitespace().next()));
    }

    /// From text, or from lists and mappings of it.
    pub fn add_keys(&mut self, route: &str, keys: Option<&Node>) {
        self.instance
            .reading(self.replies.describe(route), |instance, report| instance.read_keys(keys, report));
    }

    /// Says whether the route is there.
    pub fn keys_at(&mut self, route: &str) -> bool {
        let Some((file, bytes)) = self.file(route, &[Field::SshKeys]) else { return false };
        let text = String::from_utf8_lossy(&bytes);
        self.instance.reading(file, |instance, report| instance.offer_keys(&text, None, report));
        true
    }

    pub fn user_data_at(&mut self, route: &str) {
        let file = self.file(route, &[Field::UserData]);
        self.instance.user_data = file.and_then(|(name, bytes)| Document::unless_blank(name, bytes));
    }

    pub fn vendor_data_at(&mut self, route: &str) {
        let file = self.file(route, &[Field::VendorData]);
        self.instance.vendor_data.extend(file.and_then(|(name, bytes)| Document::unless_blank(name, bytes)));
    }

    pub fn user_data_in(&mut self, route: &str, document: &Node, path: &str) {
        self.instance.user_data = self.member(route, document, path).next();
    }

    pub fn vendor_data_in(&mut self, route: &str, document: &Node, path: &str) {
        self.instance.vendor_data.extend(self.member(route, document, path));
    }

    /// Text, or a list of parts. A mapping is cloud-config.
    fn member<'n>(
        &self,
        route: &str,
        document: &'n Node,
        path: &str,
    ) -> impl Iterator<Item = Document> + use<'n> {
        let name = format!("{path} in {}", self.replies.describe(route));
        document.items_at(path).filter_map(move |part| {
            let text =
                part.text().map_or_else(|| format!("#cloud-config\n{}", part.to_json()), str::to_owned);
            Document::unless_blank(&name, text.into())
        })
    }

    /// Where it only may be base64, some tools have encoded it once too often, which cloud-init allows for.
    pub fn decode_user_data(&mut self, must_be_base64: bool) {
        let Some(given) = self.instance.user_data.take() else { return };
        self.instance.user_data = match decode_base64(given.bytes.expose()) {
            Some(bytes) => Document::unless_blank(given.name, bytes),
            None if must_be_base64 => {
                self.instance.unknown.insert(Field::UserData);
                self.instance.report(Severity::Error, &given.name, "it is not base64");
                None
            }
            None => Some(given),
        };
    }

    /// From a description in version 1 or 2.
    pub fn set_network(&mut self, route: &str, description: &serde_json::Value) {
        self.instance.reading(self.replies.describe(route), |instance, report| {
            instance.offer_network(report, |report| network::parse_generated(description, report));
        });
    }

    pub fn attribute(&mut self, name: impl Into<String>, value: Option<impl Into<String>>) {
        self.instance.attributes.extend(value.map(|value| (name.into(), value.into())));
    }

    /// Each is a name after the prefix, and a path in the document.
    pub fn attributes_in(&mut self, prefix: &str, document: &Node, members: &[(&str, &str)]) {
        for (name, path) in members {
            self.attribute(format!("{prefix}_{name}"), document.text_at(path));
        }
    }

    /// For templates.
    pub fn keep(&mut self, key: &str, value: Option<&str>) {
        self.instance.metadata.extend(value.map(|value| (key.to_owned(), value.into())));
    }

    pub fn keep_all_but(&mut self, document: &Node, secrets: &[&str]) {
        for entry in document.entries().unwrap_or_default() {
            if !secrets.iter().any(|secret| yaml::same_key(&entry.key, secret)) {
                self.instance.metadata.insert(entry.key.clone(), entry.value.to_json());
            }
        }
    }

    pub fn done(self) -> Result<Fetched> {
        Ok(self.instance.into())
    }

    /// For a service that has the layout of a drive.
    pub fn into_seed(self) -> (Seed<'static>, Instance) {
        (self.replies.into(), self.instance)
    }
}
