use firstlight::network::render::{File, Renderer};
use firstlight::network::{self, Config, Network, Nic};
use firstlight::problem::{Problem, Report, Severity};

/// What became of one input on its way to networkd.
pub struct Outcome {
    pub network: Option<Network>,
    pub files: Vec<File>,
    pub problems: Vec<Problem>,
}

pub fn convert_on(input: impl AsRef<[u8]>, nics: &[Nic]) -> Outcome {
    let mut report = Report::new("in");
    let network = match network::parse(input.as_ref(), &mut report) {
        Some(Config::Given(network)) => network::prepare(network, nics, &mut report),
        Some(Config::Disabled | Config::NameServers(_)) | None => None,
    };
    let files = network.as_ref().map(|network| networkd(network, &mut report)).unwrap_or_default();
    Outcome { network, files, problems: report.into_problems() }
}

pub fn convert(input: impl AsRef<[u8]>) -> Outcome {
    convert_on(input, &[])
}

/// Converts an input that must give no warning and no error.
#[track_caller]
pub fn clean(input: &str) -> Outcome {
    clean_on(input, &[])
}

#[track_caller]
pub fn clean_on(input: &str, nics: &[Nic]) -> Outcome {
    let outcome = convert_on(input, nics);
    assert!(
        outcome.problems.iter().all(|problem| problem.severity == Severity::Note),
        "{:#?}",
        outcome.problems
    );
    assert!(outcome.network.is_some());
    outcome
}

pub fn networkd(network: &Network, report: &mut Report) -> Vec<File> {
    Renderer::by_name("networkd").unwrap().render(network, report)
}

pub fn nic(name: &str, mac: &str, driver: &str) -> Nic {
    Nic { name: name.into(), mac: mac.parse().ok(), driver: Some(driver.into()) }
}

/// Version 2 data with one NIC, `eth0`.
pub fn eth0(settings: &str) -> String {
    format!("{{version: 2, ethernets: {{eth0: {{{settings}}}}}}}")
}

/// OpenStack data with the NIC `a` and one network on it.
pub fn openstack_network(fields: &str) -> String {
    format!(
        "{{links: [{{id: a, ethernet_mac_address: '02:00:00:00:00:0a'}}], networks: [{{link: a, {fields}}}]}}"
    )
}

impl Outcome {
    pub fn messages(&self, severity: Severity) -> Vec<String> {
        self.problems.iter().filter(|problem| problem.severity == severity).map(ToString::to_string).collect()
    }

    /// The networkd file whose name ends in `name`, such as `eth0.network`.
    #[track_caller]
    pub fn file(&self, name: &str) -> &str {
        let path = format!("/etc/systemd/network/10-firstlight-{name}");
        let Some(file) = self.files.iter().find(|file| file.path == path) else {
            let paths: Vec<_> = self.files.iter().map(|file| &file.path).collect();
            panic!("no {name} in {paths:?}; {:#?}", self.problems);
        };
        &file.contents
    }

    /// Each snippet is one or more whole lines of the file.
    #[track_caller]
    pub fn has(&self, name: &str, snippets: &[&str]) -> &Self {
        let text = self.file(name);
        for snippet in snippets {
            assert!(text.contains(&format!("\n{snippet}\n")), "no {snippet:?} in:\n{text}");
        }
        self
    }

    /// No line of the file starts with any of these.
    #[track_caller]
    pub fn lacks(&self, name: &str, starts: &[&str]) -> &Self {
        let text = self.file(name);
        for start in starts {
            assert!(!text.contains(&format!("\n{start}")), "{start:?} in:\n{text}");
        }
        self
    }

    /// There is one warning for each fragment, in order, and no other.
    #[track_caller]
    pub fn warns(&self, fragments: &[&str]) -> &Self {
        let warnings = self.messages(Severity::Warning);
        assert_eq!(warnings.len(), fragments.len(), "{:#?}", self.problems);
        for (warning, fragment) in warnings.iter().zip(fragments) {
            assert!(warning.contains(fragment), "no {fragment:?} in {warning:?}");
        }
        self
    }
}
