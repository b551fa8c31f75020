//! One backend's files and warnings for an input.

use firstlight::network::Nic;
use firstlight::network::render::{File, Renderer};
use firstlight::problem::{Report, Severity};

use crate::support::convert_on;

pub struct Rendered {
    pub files: Vec<File>,
    /// The renderer's own.
    pub warnings: Vec<String>,
}

#[track_caller]
pub fn render(backend: &str, input: &str) -> Rendered {
    render_on(backend, input, &[])
}

#[track_caller]
pub fn render_on(backend: &str, input: &str, nics: &[Nic]) -> Rendered {
    let outcome = convert_on(input, nics);
    let network = outcome.network.unwrap_or_else(|| panic!("{:#?}", outcome.problems));
    let mut report = Report::new("in");
    let files = Renderer::by_name(backend).unwrap().render(&network, &mut report);
    let warnings = report.problems().iter().filter(|problem| problem.severity == Severity::Warning);
    Rendered { files, warnings: warnings.map(ToString::to_string).collect() }
}

/// Version 1 data with `bond0` on the NIC `a`.
pub fn bond(params: &str) -> String {
    format!("config: [{{type: bond, name: bond0, bond_interfaces: [a], params: {{{params}}}}}]")
}

impl Rendered {
    #[track_caller]
    pub fn file(&self, ending: &str) -> &File {
        let file = self.files.iter().find(|file| file.path.ends_with(ending));
        file.unwrap_or_else(|| panic!("no {ending} in {:#?}", self.files))
    }

    /// The file whose path has this ending holds each fragment, in order.
    #[track_caller]
    pub fn has(&self, ending: &str, fragments: &[&str]) -> &Self {
        let text = &self.file(ending).contents;
        fragments.iter().fold(text.as_str(), |rest, fragment| {
            rest.split_once(fragment).unwrap_or_else(|| panic!("no {fragment:?} in its place in:\n{text}")).1
        });
        self
    }

    #[track_caller]
    pub fn lacks(&self, fragment: &str) -> &Self {
        assert!(!self.files.iter().any(|file| file.contents.contains(fragment)), "{:#?}", self.files);
        self
    }

    /// There is one warning for each fragment, in order, and no other.
    #[track_caller]
    pub fn warns(&self, fragments: &[&str]) -> &Self {
        assert_eq!(self.warnings.len(), fragments.len(), "{:#?}", self.warnings);
        for (warning, fragment) in self.warnings.iter().zip(fragments) {
            assert!(warning.contains(fragment), "no {fragment:?} in {warning:?}");
        }
        self
    }
}
