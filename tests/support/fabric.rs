//! A mock of Azure's fabric: the WireServer, IMDS and Stack's identity endpoint. It refuses what the
//! real ones refuse. Start it in a network namespace that holds [`ADDRESSES`].

pub mod certificates;
mod imds;
pub mod ovf;
mod wireserver;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::http::{Exchange, Reply, Request, Server};
pub use wireserver::Report;

pub const FALLBACK: &str = "168.63.129.16";
pub const IMDS: &str = "169.254.169.254";
/// A WireServer that only a lease can lead to.
pub const LEASED: &str = "192.0.2.16";
pub const ADDRESSES: [&str; 3] = [FALLBACK, IMDS, LEASED];

pub const ASSET_TAG: &str = "7783-7084-3265-9085-8269-3286-77";
pub const VM_ID: &str = "67452301-ab89-efcd-0123-456789abcdef";
/// [`VM_ID`] as the DMI of a generation 1 machine shows it.
pub const SWAPPED_VM_ID: &str = "01234567-89ab-cdef-0123-456789abcdef";
pub const MAC: &str = "02:00:00:aa:00:05";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    Versions,
    GoalState,
    SharedConfig,
    Certificates,
    Health,
    Instance,
    Identity,
    Reprovision,
    Unknown,
}

impl Endpoint {
    pub fn of(request: &Request) -> Self {
        let (method, path) = (request.method.as_str(), request.path().trim_end_matches('/'));
        if request.to.ip().to_string() == IMDS {
            return match (method, path) {
                ("GET", "/Microsoft.Compute/identity") => Self::Identity,
                ("GET", "/metadata/reprovisiondata") => Self::Reprovision,
                ("GET", _) if path.starts_with("/metadata/instance") => Self::Instance,
                _ => Self::Unknown,
            };
        }
        match (method, path, request.query("comp")) {
            ("GET", "", Some("versions")) => Self::Versions,
            ("GET", "/machine", Some("goalstate")) => Self::GoalState,
            ("POST", "/machine", Some("health")) => Self::Health,
            ("GET", _, Some("config")) if request.query("type") == Some("sharedConfig") => Self::SharedConfig,
            ("GET", _, Some("certificates")) => Self::Certificates,
            _ => Self::Unknown,
        }
    }
}

/// The kinds of Azure Stack Hub, by what their IMDS does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stack {
    Answers500,
    Unreachable,
    AppearsAfterReady,
    StopsAt2021May,
}

/// What the fabric knows and does. Tests may change it between runs, through [`Fabric::cloud`].
pub struct Cloud {
    pub stack: Option<Stack>,
    /// The address at which the WireServer answers. The other one gives 404.
    pub wireserver: &'static str,
    pub incarnation: u32,
    pub container: String,
    pub role_instance: String,
    /// Whether the goal state offers the bundle of [`certificates`].
    pub has_certificates: bool,
    /// IMDS's document in its newest version.
    pub instance: Value,
    pub newest_version: &'static str,
    /// The `ovf-env.xml` of a pooled VM's customer, from the hand-over until the next report.
    pub customer: Option<String>,
    /// The health reports that were accepted.
    pub reports: Vec<Report>,
    /// Runs as a report is accepted, before the agent hears of it.
    pub on_report: Box<dyn FnMut(&Report) + Send>,
    /// Makes the goal state stale right after it has been served, this many times.
    pub moves_left: u32,
    next: HashMap<Endpoint, VecDeque<Reply>>,
    always: HashMap<Endpoint, Reply>,
}

impl Cloud {
    /// A healthy Azure, whose VM is `imds-name` and lets `ops` log in with these keys.
    pub fn azure(keys: &[&str]) -> Self {
        let key = |key| json!({"keyData": key, "path": "/home/ops/.ssh/authorized_keys"});
        let instance = json!({
            "compute": {
                "azEnvironment": "AzurePublicCloud", "location": "westeurope", "zone": "",
                "name": "resource-name", "vmId": VM_ID, "vmSize": "Standard_D2s_v5",
                "osProfile": {
                    "adminUsername": "ops", "computerName": "imds-name",
                    "disablePasswordAuthentication": "true",
                },
                "publicKeys": keys.iter().map(key).collect::<Value>(),
                "customData": "", "userData": "",
            },
            "network": {"interface": [interface(MAC, &["10.0.0.4"], &[])]},
            "extended": {"compute": {"hasCustomData": false, "ppsType": "None"}},
        });
        Self {
            stack: None,
            wireserver: FALLBACK,
            incarnation: 3,
            container: "c0ffee00-0000-4000-8000-000000000001".to_owned(),
            role_instance: "5eed.web_IN_0".to_owned(),
            has_certificates: true,
            instance,
            newest_version: "2023-11-15",
            customer: None,
            reports: Vec::new(),
            on_report: Box::new(|_| {}),
            moves_left: 0,
            next: HashMap::new(),
            always: HashMap::new(),
        }
    }

    /// A Stack, which gives keys only through the certificate exchange.
    pub fn stack(kind: Stack) -> Self {
        let mut cloud = Self { stack: Some(kind), newest_version: "2021-05-01", ..Self::azure(&[]) };
        cloud.instance["compute"]["azEnvironment"] = "AzureStack".into();
        cloud
    }

    /// Puts the VM into a pool. Until [`Self::hand_over`], IMDS has only placeholders.
    pub fn pool(&mut self, kind: &str) -> &mut Self {
        self.instance["extended"]["compute"]["ppsType"] = kind.into();
        self.instance["compute"]["osProfile"]["computerName"] = "placeholder".into();
        self
    }

    pub fn hand_over(&mut self, customer: &ovf::Ovf) -> &mut Self {
        self.instance["extended"]["compute"]["ppsType"] = "None".into();
        self.instance["compute"]["osProfile"]["computerName"] = "imds-name".into();
        self.customer = Some(customer.xml());
        self.incarnation += 1;
        self
    }

    /// The next requests to `endpoint` get these replies.
    pub fn next(&mut self, endpoint: Endpoint, replies: impl IntoIterator<Item = Reply>) -> &mut Self {
        self.next.entry(endpoint).or_default().extend(replies);
        self
    }

    pub fn always(&mut self, endpoint: Endpoint, reply: Reply) -> &mut Self {
        self.always.insert(endpoint, reply);
        self
    }

    /// Ends the faults of [`Self::next`] and [`Self::always`].
    pub fn recover(&mut self) -> &mut Self {
        self.next.clear();
        self.always.clear();
        self
    }

    fn answer(&mut self, request: &Request) -> Reply {
        let endpoint = Endpoint::of(request);
        let fault = self.next.get_mut(&endpoint).and_then(VecDeque::pop_front);
        if let Some(reply) = fault.or_else(|| self.always.get(&endpoint).cloned()) {
            return reply;
        }
        match request.to.ip().to_string().as_str() {
            IMDS => imds::answer(self, endpoint, request),
            address if address == self.wireserver => wireserver::answer(self, endpoint, request),
            _ => Reply::status(404),
        }
    }
}

/// One entry of IMDS's `network.interface`. The IPv4 subnet is the /24 of the first address.
pub fn interface(mac: &str, ipv4: &[&str], ipv6: &[&str]) -> Value {
    let private = |address| json!({"privateIpAddress": address});
    let subnet = format!("{}.0", ipv4[0].rsplit_once('.').unwrap().0);
    json!({
        "macAddress": mac.replace(':', "").to_uppercase(),
        "ipv4": {
            "ipAddress": ipv4.iter().map(private).collect::<Value>(),
            "subnet": [{"address": subnet, "prefix": "24"}],
        },
        "ipv6": {"ipAddress": ipv6.iter().map(private).collect::<Value>()},
    })
}

pub struct Fabric {
    cloud: Arc<Mutex<Cloud>>,
    pub server: Server,
}

impl Fabric {
    pub fn start(cloud: Cloud) -> Self {
        if cloud.stack.is_some() {
            // Making the keys takes longer than an agent waits for a straggler.
            certificates::owner();
        }
        let cloud = Arc::new(Mutex::new(cloud));
        let shared = Arc::clone(&cloud);
        let addresses = ADDRESSES.map(|address| format!("{address}:80"));
        Self {
            cloud,
            server: Server::start(&addresses, move |request| shared.lock().unwrap().answer(request)),
        }
    }

    pub fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.cloud.lock().unwrap()
    }

    pub fn requests(&self, endpoint: Endpoint) -> Vec<Exchange> {
        self.server.log().into_iter().filter(|exchange| Endpoint::of(&exchange.request) == endpoint).collect()
    }

    pub fn count(&self, endpoint: Endpoint) -> usize {
        self.requests(endpoint).len()
    }

    /// The endpoints that were asked, in order.
    pub fn order(&self) -> Vec<Endpoint> {
        self.server.log().iter().map(|exchange| Endpoint::of(&exchange.request)).collect()
    }

    /// The states of the accepted reports: `Ready` or `NotReady`.
    pub fn states(&self) -> Vec<String> {
        self.cloud().reports.iter().map(|report| report.state.clone()).collect()
    }
}
