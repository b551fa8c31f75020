//! One input on its way to any backend, on a machine with two NICs.

use firstlight::network::render::{ALL, File, Renderer};
use firstlight::network::{self, Config};
use firstlight::problem::{Report, Severity};

use crate::support::nic;

/// The MAC of `eth0`.
pub const A: &str = "02:00:00:00:00:0a";
/// The MAC of `eth1`.
pub const B: &str = "02:00:00:00:00:0b";

pub struct Rendered {
    backend: &'static str,
    pub files: Vec<File>,
    /// From parsing, checking and rendering.
    pub warnings: Vec<String>,
}

pub fn backends() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|renderer| renderer.name)
}

#[track_caller]
pub fn render(backend: &str, input: &str) -> Rendered {
    let renderer = Renderer::by_name(backend).unwrap_or_else(|| panic!("no backend {backend}"));
    let nics = [nic("eth0", A, "virtio_net"), nic("eth1", B, "e1000")];
    let mut report = Report::new("in");
    let prepared = match network::parse(input.as_bytes(), &mut report) {
        Some(Config::Given(network)) => network::prepare(network, &nics, &mut report),
        _ => None,
    };
    let files = prepared.map(|network| renderer.render(&network, &mut report)).unwrap_or_default();
    assert!(!report.has_errors(), "{backend}: {input}: {:#?}", report.problems());
    let warnings = report.problems().iter().filter(|problem| problem.severity == Severity::Warning);
    Rendered {
        backend: renderer.name,
        files,
        warnings: warnings.map(|found| found.message.clone()).collect(),
    }
}

/// Each named backend takes the input without a warning, and writes its snippets.
#[track_caller]
pub fn writes(input: &str, expected: &[(&str, &[&str])]) {
    for (backend, snippets) in expected {
        render(backend, input).quiet().has("", snippets);
    }
}

impl Rendered {
    /// The files with `part` in their names, without the quotes and indentation that formats differ in.
    pub fn text(&self, part: &str) -> String {
        let files = self.files.iter().filter(|file| file.path.rsplit('/').next().unwrap().contains(part));
        let lines = files.flat_map(|file| file.contents.lines()).filter(|line| !line.starts_with('#'));
        lines.map(|line| line.trim().replace(['"', '\''], "") + "\n").collect()
    }

    #[track_caller]
    pub fn has(&self, part: &str, snippets: &[&str]) -> &Self {
        let text = self.text(part);
        for snippet in snippets {
            assert!(text.contains(snippet), "{}: no {snippet:?} in {part:?}:\n{text}", self.backend);
        }
        self
    }

    #[track_caller]
    pub fn lacks(&self, part: &str, snippets: &[&str]) -> &Self {
        let text = self.text(part);
        assert!(!text.is_empty(), "{}: no file {part:?}", self.backend);
        for snippet in snippets {
            assert!(!text.contains(snippet), "{}: {snippet:?} in {part:?}:\n{text}", self.backend);
        }
        self
    }

    #[track_caller]
    pub fn quiet(&self) -> &Self {
        assert!(self.warnings.is_empty(), "{}: {:#?}", self.backend, self.warnings);
        self
    }

    pub fn names(&self, fragment: &str) -> bool {
        self.warnings.iter().any(|warning| warning.contains(fragment))
    }

    #[track_caller]
    pub fn warns(&self, fragment: &str) -> &Self {
        assert!(self.names(fragment), "{}: no {fragment:?} in {:#?}", self.backend, self.warnings);
        self
    }
}
