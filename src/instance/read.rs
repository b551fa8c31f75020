//! Readers for the fields that every platform's metadata has. A field that is already set stays,
//! so providers offer their sources in order of priority.

use std::collections::HashSet;

use super::{Field, Hostname, Instance, NetworkData};
use crate::base::problem::closest;
use crate::base::yaml::{self, Value};
use crate::base::{Node, Position, Problem, Report, Severity, quote};
use crate::network::{self, Config};
use crate::ssh::{self, KeyError};

impl Instance {
    /// Runs `read` with a report for `file`, and keeps what it reports.
    pub fn reading<T>(
        &mut self,
        file: impl Into<String>,
        read: impl FnOnce(&mut Self, &mut Report) -> T,
    ) -> T {
        let mut report = Report::new(file);
        let result = read(self, &mut report);
        self.problems.extend(report.into_problems());
        let mut seen = HashSet::new();
        self.ssh_keys.retain(|key| seen.insert(key.line().to_owned()));
        result
    }

    /// Records a problem with a file as a whole.
    pub fn report(&mut self, severity: Severity, file: &str, message: impl Into<String>) -> &mut Problem {
        self.problems.push_mut(Report::new(file).add(severity, None, message).clone())
    }

    /// Parses a metadata document. If it is broken, what it might have held counts as unknown.
    pub fn parse_metadata(&mut self, bytes: &[u8], report: &mut Report) -> Option<Node> {
        match yaml::parse(bytes, report) {
            Some(node) if node.is_null() || node.entries().is_some() => return Some(node),
            Some(node) => {
                let cause = format!("expected a mapping of keys to values, found {}", node.kind());
                report.error(node.position, cause).hint("write each line as `key: value`");
            }
            None => {}
        }
        self.unknown.extend([Field::SshKeys, Field::Metadata]);
        None
    }

    /// Keeps a document's members for templates, and warns about likely typos of a `known` key.
    pub fn keep_metadata(&mut self, document: &Node, known: &[&str], secret: &[&str], report: &mut Report) {
        for entry in document.entries().unwrap_or_default() {
            let is = |key: &&str| yaml::same_key(&entry.key, key);
            if secret.iter().any(is) {
                continue;
            }
            if !known.iter().any(is)
                && let Some(meant) = closest(&entry.key, known.iter().copied())
            {
                report
                    .warn(entry.position, format!("{} has no effect", quote(&entry.key)))
                    .hint(format!("did you mean `{meant}`?"));
                // The keys may be under this name, so none counts as withdrawn.
                self.unknown.extend(
                    (meant.contains("keys") && document.get(meant).is_none()).then_some(Field::SshKeys),
                );
            }
            self.metadata.entry(&entry.key).or_insert_with(|| entry.value.to_json());
        }
    }

    pub fn read_id(&mut self, node: Option<&Node>, report: &mut Report) {
        let Some(node) = node.filter(|_| self.id.is_none()) else { return };
        match node.text().map(str::trim) {
            Some("") => {}
            Some(id) if !id.contains(char::is_control) => self.id = Some(id.to_owned()),
            _ => {
                report.error(node.position, "the instance id must be one line of text");
                self.unknown.insert(Field::Metadata);
            }
        }
    }

    pub fn read_hostname(&mut self, node: Option<&Node>, report: &mut Report) {
        let Some(node) = node.filter(|_| self.hostname.is_none()) else { return };
        match node.text() {
            Some(text) => self.offer_hostname(text, Some(node.position), report),
            None => {
                _ = report.error(node.position, format!("the host name must be text, not {}", node.kind()))
            }
        }
    }

    pub fn offer_hostname(&mut self, text: &str, at: Option<Position>, report: &mut Report) {
        if self.hostname.is_none() && !text.trim().is_empty() {
            self.hostname = Hostname::parse(text).map_err(|cause| report.error(at, cause)).ok();
        }
    }

    /// Adds keys from text, or from lists and mappings of it at any depth.
    pub fn read_keys(&mut self, node: Option<&Node>, report: &mut Report) {
        let Some(node) = node else { return };
        match &node.value {
            Value::Null => {}
            Value::Scalar(text, _) => self.offer_keys(text, Some(node.position), report),
            Value::List(items) => items.iter().for_each(|item| self.read_keys(Some(item), report)),
            Value::Map(entries) => {
                for entry in entries {
                    // An unquoted key whose comment holds `: ` reads as a mapping.
                    if ssh::parse_keys(&entry.key).iter().any(Result::is_ok) {
                        self.offer_keys(&entry.rejoined(), Some(entry.position), report);
                    } else {
                        self.read_keys(Some(&entry.value), report);
                    }
                }
            }
        }
    }

    pub fn offer_keys(&mut self, text: &str, at: Option<Position>, report: &mut Report) {
        for key in ssh::parse_keys(text) {
            match key {
                Ok(key) => self.ssh_keys.push(key),
                // OpenStack lists a key pair meant for WinRM among the SSH keys.
                Err(error @ KeyError::X509) => _ = report.note(at, format!("SSH key skipped: {error}")),
                Err(error) => {
                    report.warn(at, format!("SSH key skipped: {error}"));
                    self.unknown.insert(Field::SshKeys);
                }
            }
        }
    }

    /// Reads network data in any format. Broken data also rules out any later offer.
    pub fn read_network(&mut self, bytes: &[u8], report: &mut Report) {
        self.offer_network(report, |report| network::parse(bytes, report));
    }

    pub fn read_network_file(&mut self, file: String, bytes: &[u8]) {
        self.reading(file, |instance, report| instance.read_network(bytes, report));
    }

    pub fn offer_network(&mut self, report: &mut Report, parse: impl FnOnce(&mut Report) -> Option<Config>) {
        if self.network.is_some() || self.unknown.contains(&Field::Network) {
            return;
        }
        let mut own = Report::new(report.file());
        let file = report.file().to_owned();
        let parsed = parse(&mut own);
        let has_warnings = own.problems().iter().any(|problem| problem.severity > Severity::Note);
        let data = |network| Some(NetworkData { file, network, has_warnings });
        match parsed {
            Some(Config::Given(network)) => self.network = data(Some(network)),
            Some(Config::Disabled) => self.network = data(None),
            Some(Config::NameServers(dns)) => self.name_servers.append(dns),
            None if own.has_errors() => _ = self.unknown.insert(Field::Network),
            None => {}
        }
        self.problems.extend(own.into_problems());
    }
}
