//! A machine of one cloud, beside that cloud's mock.

use crate::clouds::{Cloud, Mock, SECRET, TOKEN};
use crate::scratch::{KEY_A, KEY_B, Ran, Scratch};

pub const KEYS: &str = "root/.ssh/authorized_keys";
pub const AFTERBURN_KEYS: &str = "root/.ssh/authorized_keys.d/afterburn";
pub const JOBS: [&str; 3] = ["--attributes=/attributes", "--hostname=/name", "--ssh-keys=root"];
/// Parts of the routes that give credentials, or everything at once.
const CREDENTIALS: [&str; 7] =
    ["iam", "credentials", "service-accounts", "/ram/", "identity/cert", "/all", "instance/?"];

pub fn start(cloud: &'static Cloud) -> (Scratch, Mock) {
    let mock = cloud.serve(KEY_A);
    (cloud.machine(&mock), mock)
}

impl Scratch {
    /// Only a hung run gets to the deadline.
    pub fn apply(&self) -> Ran {
        self.apply_within("60s")
    }

    pub fn apply_within(&self, timeout: &str) -> Ran {
        self.reboot().run(&["apply", "-vv", "--timeout", timeout]).hides(TOKEN).hides(SECRET)
    }

    pub fn network(&self) -> String {
        self.texts("etc/systemd/network").into_values().collect()
    }

    pub fn lines(&self, path: &str) -> Vec<String> {
        let mut lines: Vec<_> = self.read(path).lines().map(str::to_owned).collect();
        lines.sort();
        lines
    }

    #[track_caller]
    pub fn assert_provisioned_on(&self, cloud: &Cloud) {
        assert_eq!([&self.status()["platform"], &self.status()["instance_id"]], [cloud.name, cloud.id]);
        assert_eq!(self.read("etc/hostname"), "web-1\n");
        assert!(self.read(KEYS).contains(KEY_A) && self.read(KEYS).contains(KEY_B));
        assert_eq!((self.read("etc/mine").as_str(), self.has("etc/hosts")), (SECRET, cloud.has_vendor_data));
        let network = self.network();
        for line in cloud.network {
            assert!(network.lines().any(|own| own == *line), "no {line} in {network}");
        }
        assert!(self.texts("").values().all(|text| !text.contains(TOKEN)));
        self.assert_private(SECRET);
    }
}

impl Mock {
    #[track_caller]
    pub fn assert_no_credentials_were_asked_for(&self) {
        for target in self.requests("GET").into_iter().map(|request| request.target) {
            assert!(!CREDENTIALS.iter().any(|part| target.contains(part)), "{target}");
        }
    }
}
