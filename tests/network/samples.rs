//! Other projects' example files, which are kept outside this repository.

use std::fs;
use std::io::Write;
use std::path::Path;

use firstlight::network::render::ALL;
use firstlight::problem::{Report, Severity};

use crate::support::convert;

#[test]
fn every_sample_converts_for_every_backend() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/samples/network");
    let Ok(formats) = fs::read_dir(&folder) else {
        // Unlike `eprintln!`, this is shown when the test passes.
        writeln!(std::io::stderr(), "skipped: there are no samples in {}", folder.display()).unwrap();
        return;
    };
    let folders = formats.filter_map(|format| fs::read_dir(format.unwrap().path()).ok());
    let samples: Vec<_> = folders.flatten().map(|sample| sample.unwrap().path()).collect();
    assert!(!samples.is_empty());
    for sample in samples {
        let outcome = convert(fs::read(&sample).unwrap());
        outcome.problems.iter().for_each(|problem| println!("{}: {problem}", sample.display()));
        let network = outcome.network.unwrap_or_else(|| panic!("{} was refused", sample.display()));
        for renderer in ALL {
            let mut report = Report::new("in");
            let files = renderer.render(&network, &mut report);
            // A backend that knows only names has nothing to write for a pattern or the loopback.
            let is_explained = report.problems().iter().any(|problem| problem.severity == Severity::Warning);
            assert!((!files.is_empty() || is_explained) && !report.has_errors());
        }
    }
}
