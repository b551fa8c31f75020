//! The networks that every backend's tool is shown.

use std::fs;
use std::path::{Path, PathBuf};

use firstlight::network::render::{File, Renderer};
use firstlight::network::{self, Config, Network};
use firstlight::problem::Report;

use crate::tools;

/// Our cases and, where they are at hand, other projects' samples. Each has a name for messages.
pub fn networks() -> Vec<(String, Network)> {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let cases = list(&project.join("tests/network/cases"));
    assert!(!cases.is_empty());
    let formats = list(&project.join("../shared/samples/network"));
    if formats.is_empty() {
        tools::skip("only our own cases are checked, as there are no samples");
    }
    let inputs =
        cases.iter().map(|case| case.join("input")).chain(formats.iter().flat_map(|path| list(path)));
    inputs.map(|path| (path.display().to_string(), prepared(&fs::read(path).unwrap()))).collect()
}

pub fn prepared(input: &[u8]) -> Network {
    let mut report = Report::new("in");
    let network = match network::parse(input, &mut report) {
        Some(Config::Given(network)) => network::prepare(network, &[], &mut report),
        Some(Config::Disabled | Config::NameServers(_)) | None => None,
    };
    network.unwrap_or_else(|| panic!("{:#?}", report.problems()))
}

pub fn render(backend: &str, network: &Network) -> Vec<File> {
    Renderer::by_name(backend).unwrap().render(network, &mut Report::new("in"))
}

fn list(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}
