//! What an image tells cloud-init: `cloud.cfg`, its drop-ins, and `cc:` on the kernel command line.

use crate::base::yaml::{self, Value};
use crate::base::{Node, Problem, Report};
use crate::instance::Document;
use crate::system::{Machine, Root};

const MAIN_FILE: &str = "/etc/cloud/cloud.cfg";
const KERNEL: &str = "the kernel command line";

/// Lowest priority first.
pub fn documents(root: &Root, machine: &Machine) -> Vec<Document> {
    let folder = format!("{MAIN_FILE}.d");
    let drop_ins = root.list(&folder).into_iter().filter(|name| name.ends_with(".cfg"));
    std::iter::once(MAIN_FILE.to_owned())
        .chain(drop_ins.map(|name| format!("{folder}/{name}")))
        .filter_map(|path| Document::unless_blank(&path, root.read(&path).ok()??))
        .chain(Document::unless_blank(format!("`cc:` on {KERNEL}"), machine.cmdline().cloud_config().into()))
        .collect()
}

/// Names cloud-init's kernel arguments that have no effect here.
pub fn unread_arguments(machine: &Machine) -> Vec<Problem> {
    let (cmdline, mut report) = (machine.cmdline(), Report::new(KERNEL));
    // Live systems and installers name their own media with the same word.
    if cmdline.value("url").is_some_and(|url| !url.ends_with(".iso"))
        && cmdline.value("cloud-config-url").is_none()
    {
        report.warn(None, "`url=` was ignored").hint("if it names cloud-config, write `cloud-config-url=`");
    }
    if cmdline.value("ci.di.policy").is_some() {
        report.note(None, "`ci.di.policy=` has no effect");
    }
    if cmdline.value("cloud-init") == Some("disabled") {
        report.note(None, "`cloud-init=disabled` has no effect on Firstlight");
    }
    report.into_problems()
}

/// The settings that are needed before there is an instance. The rest is read as a layer of cloud-config.
#[derive(Default)]
pub struct Image {
    /// Highest priority first.
    files: Vec<(String, Node)>,
    /// The files that have a `network` which could not be read.
    pub unread_networks: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub file: &'a str,
    pub node: &'a Node,
}

impl Image {
    pub fn read(documents: &[Document], problems: &mut Vec<Problem>) -> Self {
        let mut image = Self::default();
        for Document { name, bytes } in documents.iter().rev() {
            let text = String::from_utf8_lossy(bytes.expose());
            let is_template = text.starts_with("## template") && (text.contains("{{") || text.contains("{%"));
            let node = yaml::parse(bytes.expose(), &mut Report::new(name)).filter(|_| !is_template);
            if let Some(node) = node {
                image.files.push((name.clone(), node));
                continue;
            }
            let mut report = Report::new(name);
            let why = if is_template {
                "a template is rendered too late for it"
            } else {
                "the file is not valid YAML"
            };
            for key in ["datasource_list", "datasource", "network"] {
                if text.lines().any(|line| line.split(':').next() == Some(key)) {
                    report.warn(None, format!("`{key}` was ignored: {why}"));
                    image.unread_networks.extend((key == "network").then(|| name.clone()));
                }
            }
            problems.extend(report.into_problems());
        }
        image
    }

    /// What each file has at this path, highest priority first. Null counts: it hides what is beneath.
    pub fn all(&self, path: &[&str]) -> impl Iterator<Item = Setting<'_>> {
        self.files.iter().filter_map(move |(file, top)| {
            let node = path.iter().try_fold(top, |node, key| {
                let mut entries = node.entries()?.iter();
                Some(&entries.find(|entry| yaml::same_key(&entry.key, key))?.value)
            })?;
            Some(Setting { file, node })
        })
    }

    pub fn get(&self, path: &[&str]) -> Option<Setting<'_>> {
        self.all(path).next().filter(|setting| !setting.node.is_null())
    }

    pub fn boolean(&self, path: &[&str]) -> Option<bool> {
        self.get(path)?.node.boolean()
    }

    /// As [`Self::get`], with the members that lower files add to a mapping. It goes by the highest file's name.
    pub fn merged(&self, path: &[&str]) -> Option<(&str, Node)> {
        let highest = self.get(path)?;
        let mut node = highest.node.clone();
        self.all(path).skip(1).for_each(|lower| fill(&mut node, lower.node));
        Some((highest.file, node))
    }

    /// The names in `datasource_list`, if there is one.
    pub fn sources(&self) -> Option<Vec<&str>> {
        Some(self.get(&["datasource_list"])?.node.items().filter_map(Node::text).map(str::trim).collect())
    }

    /// The entry of a list that leaves no choice. `None` after it is only a last resort.
    pub fn only_source(&self) -> Option<&str> {
        match self.sources()?[..] {
            [only] => Some(only),
            [only, last] if last.eq_ignore_ascii_case("None") => Some(only),
            _ => None,
        }
    }
}

fn fill(higher: &mut Node, lower: &Node) {
    let (Value::Map(entries), Some(more)) = (&mut higher.value, lower.entries()) else { return };
    for entry in more {
        match entries.iter_mut().find(|own| own.key == entry.key) {
            Some(own) => fill(&mut own.value, &entry.value),
            None => entries.push(entry.clone()),
        }
    }
}
