//! OpenCHAMI's cloud-init server, in its old and its current shape.
//!
//! The real server knows a node by its source address. Here every node is on loopback, so a path that
//! starts with `/N` stands for node N, and any other for node 1.

use std::sync::{Arc, Mutex, MutexGuard};

use openssl::ssl::SslAcceptor;

use super::http::{Exchange, Reply, Request, Server};

pub const MAC: &str = "52:54:00:0c:4a:01";
pub const XNAME: &str = "x3000c1s7b53";
pub const SYSLOG: &str = "10.0.0.9";

const MERGE_HOW: &str = "merge_how:
  - {name: list, settings: [append]}
  - {name: dict, settings: [no_replace, recurse_list]}";

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Old,
    Current,
}

pub struct Cluster {
    pub shape: Shape,
    /// For root.
    pub key: String,
    /// Each one writes `/etc/groups/NAME`. The first also gives the key and `phone_home`.
    pub groups: Vec<String>,
    /// What `/cloud-init-secure` asks for.
    pub token: String,
    /// A new instance id in every reply, as the `quack` store gives.
    pub changing_ids: bool,
    ids_given: u32,
}

impl Cluster {
    pub fn new(shape: Shape, key: &str) -> Self {
        let groups = vec!["compute".into(), "slurm".into()];
        Self { shape, key: key.into(), groups, token: String::new(), changing_ids: false, ids_given: 0 }
    }

    fn answer(&mut self, request: &Request, scheme: &str) -> Reply {
        let Some((prefix, rest)) = request.path().split_once("/cloud-init") else { return not_found() };
        let Some((suffix, route)) = rest.split_once('/') else { return not_found() };
        match suffix {
            "" => {}
            "-secure" if request.header("authorization") == Some(&format!("Bearer {}", self.token)) => {}
            "-secure" => return Reply::new(401, "no valid token\n"),
            _ => return not_found(),
        }
        if route.starts_with("phone-home/") {
            return Reply::status(if request.method == "POST" { 200 } else { 405 });
        }
        let base = format!("{scheme}://{}{prefix}/cloud-init{suffix}", request.header("host").unwrap());
        let body = match self.shape {
            Shape::Old => self.old(route, &base),
            Shape::Current => self.current(route, &base, node_of(request)),
        };
        body.map_or_else(not_found, Reply::ok)
    }

    fn old(&self, route: &str, base: &str) -> Option<String> {
        let file = match route.split_once('/') {
            Some((id, file)) => [MAC, XNAME].contains(&id.replace("%3A", ":").as_str()).then_some(file)?,
            None => route,
        };
        let groups = self.groups.iter();
        Some(match file {
            "meta-data" => {
                let groups: String = groups
                    .map(|group| format!("  {group}: {{data: {{syslog_aggregator: {SYSLOG}}}}}\n"))
                    .collect();
                format!("local-hostname: {}\ngroups:\n{groups}", hostname(1))
            }
            "user-data" => {
                let file = |group| format!("  - {{path: /etc/groups/{group}, content: {group} {SYSLOG}}}\n");
                format!(
                    "#cloud-config\nwrite_files:\n{}{}",
                    groups.map(file).collect::<String>(),
                    phone_home(base, XNAME)
                )
            }
            "vendor-data" => login(&format!("[{}]", self.key)),
            _ => return None,
        })
    }

    fn current(&mut self, route: &str, base: &str, node: usize) -> Option<String> {
        Some(match route {
            "meta-data" => self.meta_data(base, node),
            "user-data" => "#cloud-config".into(),
            "vendor-data" => {
                let lines: String =
                    self.groups.iter().map(|group| format!("{base}/{group}.yaml\n")).collect();
                format!("#include\n{lines}")
            }
            file => {
                let rank = self.groups.iter().position(|group| file.strip_suffix(".yaml") == Some(group))?;
                let group = &self.groups[rank];
                // The path that works in cloud-init, and the one that the server's README shows.
                let (values, more) = if rank == 0 {
                    let login = login("{{ ds.meta_data.instance_data.v1.public_keys }}");
                    (
                        "ds.meta_data.instance_data.v1.vendor_data",
                        login + &phone_home(base, "{{ v1.instance_id }}"),
                    )
                } else {
                    ("vendor_data", String::new())
                };
                format!(
                    "## template: jinja\n#cloud-config\n{MERGE_HOW}\n{more}write_files:
  - path: /etc/groups/{group}
    content: {group} {{{{ {values}.groups.{group}.syslog_aggregator }}}}\n"
                )
            }
        })
    }

    fn meta_data(&mut self, base: &str, node: usize) -> String {
        self.ids_given += u32::from(self.changing_ids);
        let (id, name, key) = (format!("i-{node:04x}{:04x}", self.ids_given), hostname(node), &self.key);
        let group =
            |group| format!("        {group}: {{Description: Some nodes, syslog_aggregator: {SYSLOG}}}\n");
        let groups: String = self.groups.iter().map(group).collect();
        format!(
            "instance-id: {id}
local-hostname: {name}
hostname: {name}
cluster-name: demo
instance_data:
  v1:
    instance_id: {id}
    local_ipv4: 10.0.0.1
    public_keys: [{key}]
    vendor_data:
      version: \"1.0\"
      cloud_init_base_url: {base}
      cluster_name: demo
      groups:
{groups}"
        )
    }
}

pub fn hostname(node: usize) -> String {
    format!("de{node:04}")
}

pub fn node_of(request: &Request) -> usize {
    request.path().split('/').nth(1).and_then(|first| first.parse().ok()).unwrap_or(1)
}

fn login(keys: &str) -> String {
    format!("disable_root: false\nusers:\n  - name: root\n    ssh_authorized_keys: {keys}\n")
}

fn phone_home(base: &str, id: &str) -> String {
    format!("phone_home:\n  url: {base}/phone-home/{id}/\n  post: all\n")
}

/// The old server follows its error with something that looks like data.
fn not_found() -> Reply {
    Reply::new(404, "not found\n{}\n")
}

type Fault = Arc<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

pub struct OpenChami {
    pub server: Server,
    scheme: &'static str,
    cluster: Arc<Mutex<Cluster>>,
    fault: Arc<Mutex<Fault>>,
}

impl OpenChami {
    pub fn start(cluster: Cluster) -> Self {
        Self::start_at("127.0.0.1:0", None, cluster, |_| None)
    }

    /// `fault` sees each request first, and may answer in the server's place.
    pub fn start_at(
        address: &str,
        tls: Option<SslAcceptor>,
        cluster: Cluster,
        fault: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        let scheme = if tls.is_some() { "https" } else { "http" };
        let (cluster, fault) =
            (Arc::new(Mutex::new(cluster)), Arc::new(Mutex::new(Arc::new(fault) as Fault)));
        let shared = (Arc::clone(&cluster), Arc::clone(&fault));
        let server = Server::start_with(&[address], tls, move |request| {
            let fault = Arc::clone(&shared.1.lock().unwrap());
            fault(request).unwrap_or_else(|| shared.0.lock().unwrap().answer(request, scheme))
        });
        Self { server, scheme, cluster, fault }
    }

    pub fn set_fault(&self, fault: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        *self.fault.lock().unwrap() = Arc::new(fault);
    }

    pub fn cluster(&self) -> MutexGuard<'_, Cluster> {
        self.cluster.lock().unwrap()
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.server.address())
    }

    /// The status of each request for a file, in order; 0 where there was no answer.
    pub fn statuses(&self, file: &str) -> Vec<u16> {
        let log = self.server.log().into_iter().filter(|exchange| exchange.request.path().ends_with(file));
        log.map(|exchange| exchange.status.unwrap_or(0)).collect()
    }

    /// The calls home that the server took.
    pub fn calls(&self) -> Vec<Request> {
        let is_call = |exchange: &Exchange| exchange.request.method == "POST" && exchange.status == Some(200);
        self.server.log().into_iter().filter(is_call).map(|exchange| exchange.request).collect()
    }
}

/// One field of a posted form.
pub fn field(call: &Request, name: &str) -> Option<String> {
    let value = call.body.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
    Some(percent_encoding::percent_decode_str(&value.replace('+', " ")).decode_utf8_lossy().into_owned())
}
