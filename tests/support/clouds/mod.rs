//! A mock of each cloud's metadata service, with the routes that we read and those that Afterburn does.

mod documents;
pub mod drives;
mod trees;

use std::collections::BTreeMap;
use std::net::TcpStream;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fs, io, thread};

use nix::mount::{MsFlags, mount};

use super::http::{Reply, Request, Server};
use super::namespace::ip;
use super::scratch::{KEY_A, KEY_B, Scratch};
use super::tls::Holder;

pub use documents::*;
pub use trees::*;

pub const ALL: [&Cloud; 14] = [
    &AKAMAI,
    &ALIYUN,
    &AWS,
    &CLOUDSTACK,
    &DIGITALOCEAN,
    &EXOSCALE,
    &GCP,
    &HETZNER,
    &LXD,
    &ORACLE,
    &PACKET,
    &SCALEWAY,
    &UPCLOUD,
    &VULTR,
];
pub const MAC: &str = "52:54:00:00:00:01";
pub const SECOND_MAC: &str = "52:54:00:00:00:02";
pub const UUID: &str = "0d15ea5e-0000-4000-8000-000000000001";
pub const TOKEN: &str = "session-token-";
pub const SECRET: &str = "hunter2";
pub const USER_DATA: &str =
    "#cloud-config\nwrite_files: [{path: /etc/mine, content: hunter2, permissions: '0600'}]\n";
pub const VENDOR_DATA: &str = "#cloud-config\nmanage_etc_hosts: true\n";
pub const IMDS: &str = "169.254.169.254";

type Files = Vec<(String, String)>;

/// Every machine is `web-1`, has `key` and [`KEY_B`], and is at 192.0.2.10.
pub struct Cloud {
    pub name: &'static str,
    /// Files beneath the machine. A name with no `/` is a DMI field.
    pub evidence: &'static [(&'static str, &'static str)],
    pub address: &'static str,
    pub id: &'static str,
    /// As Afterburn writes it.
    pub hostname: Option<&'static str>,
    /// Each without `AFTERBURN_` and the platform's name.
    pub attributes: &'static str,
    pub has_vendor_data: bool,
    /// Lines that networkd's files must have.
    pub network: &'static [&'static str],
    /// Those that the name and keys need one after another.
    pub round_trips: u32,
    /// A token's route, the header with its lifetime, and its own header.
    pub token: Option<[&'static str; 3]>,
    pub header: Option<(&'static str, &'static str)>,
    pub has_password_server: bool,
    pub files: fn(key: &str) -> Files,
}

const USUAL: Cloud = Cloud {
    name: "",
    evidence: &[],
    address: IMDS,
    id: "",
    hostname: Some("web-1"),
    attributes: "",
    has_vendor_data: true,
    network: &["DHCP=ipv4"],
    round_trips: 1,
    token: None,
    header: None,
    has_password_server: false,
    files: |_| Vec::new(),
};

fn beneath<Body: ToString>(folder: &str, files: &[(&str, Body)]) -> Files {
    files.iter().map(|(name, body)| (format!("{folder}{name}"), body.to_string())).collect()
}

fn base64(text: &str) -> String {
    openssl::base64::encode_block(text.as_bytes())
}

pub type Fault = Box<dyn FnMut(&Request) -> Option<Reply> + Send>;

#[derive(Default)]
pub struct State {
    pub files: BTreeMap<String, String>,
    /// The number of the only valid token.
    pub token: usize,
    /// It expires with the next request that bears it.
    pub token_expires: bool,
    pub password: Option<&'static str>,
    pub fault: Option<Fault>,
}

impl State {
    fn answer(&mut self, cloud: &Cloud, request: &Request) -> Reply {
        if request.to.port() == 8080 {
            return match request.header("DomU_Request") {
                Some("send_my_password") => Reply::ok(self.password.unwrap_or("saved_password")),
                Some("saved_password") => Reply::ok(self.password.take().map_or("", |_| "saved_password")),
                _ => Reply::ok("bad_request"),
            };
        }
        if let Some(reply) = self.fault.as_mut().and_then(|fault| fault(request)) {
            return reply;
        }
        if let Some([route, lifetime, header]) = cloud.token {
            if (request.method.as_str(), request.path()) == ("PUT", route) {
                let is_right = request.header(lifetime).is_some()
                    && request.header("accept") != Some("application/json");
                return if is_right {
                    Reply::ok(format!("{TOKEN}{}", self.token))
                } else {
                    Reply::status(400)
                };
            }
            self.token += usize::from(std::mem::take(&mut self.token_expires));
            // Only its hardened instances demand one.
            let is_excused = cloud.name == "aliyun" && request.header(header).is_none();
            if request.header(header) != Some(&format!("{TOKEN}{}", self.token)) && !is_excused {
                return Reply::status(401);
            }
        }
        let lacks_header = cloud.header.is_some_and(|(name, value)| request.header(name) != Some(value));
        if lacks_header || (request.path().ends_with("_data/cloud-init") && request.from.port() > 1023) {
            return Reply::status(403);
        }
        let file = self.files.get(request.target.trim_end_matches('/'));
        file.map_or(Reply::status(404), |body| Reply::ok(body.as_str()))
    }
}

pub struct Mock {
    pub server: Server,
    state: Arc<Mutex<State>>,
    /// For a client of `packet`, which is the one to speak HTTPS.
    pub authority: Option<Vec<u8>>,
}

impl Cloud {
    /// In this thread's network namespace.
    pub fn serve(&'static self, key: &str) -> Mock {
        ip(&format!("address replace {}/32 dev lo", self.address));
        self.serve_at(self.address, key)
    }

    pub fn serve_at(&'static self, host: &str, key: &str) -> Mock {
        let files = (self.files)(key).into_iter().collect();
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let shared = Arc::clone(&state);
        let authority = (self.name == "packet").then(Holder::authority);
        let tls = authority.as_ref().map(|it| Holder::new("metadata.packet.net", Some(it)).acceptor());
        let ports = [if tls.is_some() { 443 } else { 80 }]
            .into_iter()
            .chain(self.has_password_server.then_some(8080));
        let addresses: Vec<_> = ports.map(|port| format!("{host}:{port}")).collect();
        let server =
            Server::start_with(&addresses, tls, move |request| shared.lock().unwrap().answer(self, request));
        Mock { server, state, authority: authority.map(|it| it.certificate.to_pem().unwrap()) }
    }

    /// A machine that shows the evidence, has two NICs, and needs neither `useradd` nor `ssh-keygen`.
    pub fn machine(&self, mock: &Mock) -> Scratch {
        let vm = Scratch::new();
        vm.put("usr/lib/firstlight/config.d/vm.yaml", "user: root\nhost_key_types: []\nrenderer: networkd\n");
        vm.put("root/.profile", "").dmi("product_uuid", UUID).nic("eth0", MAC).nic("eth1", SECOND_MAC);
        for (name, value) in self.evidence {
            let _ = if name.contains('/') { vm.fact(name, value) } else { vm.dmi(name, value) };
        }
        if let Some(authority) = &mock.authority {
            vm.put("etc/ca.pem", authority)
                .put("usr/lib/firstlight/config.d/ca.yaml", "ca_file: /etc/ca.pem");
            fs::write(vm.path("hosts"), format!("{} metadata.packet.net\n", self.address)).unwrap();
            bind(&vm.path("hosts"), "/etc/hosts");
        }
        if self.name == "lxd" {
            forward(&vm.machine.join("dev/lxd/sock"), mock.server.address());
        }
        vm
    }

    /// As `--attributes` writes them, less any quotes.
    pub fn attribute_lines(&self) -> Vec<String> {
        attribute_lines(self.name.trim_end_matches("-metadata"), self.attributes)
    }
}

fn attribute_lines(prefix: &str, attributes: &str) -> Vec<String> {
    let prefix = prefix.to_ascii_uppercase().replace('-', "_");
    let mut lines: Vec<_> =
        attributes.split_whitespace().map(|it| format!("AFTERBURN_{prefix}_{it}")).collect();
    lines.sort();
    lines
}

impl Mock {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Changes a route's body.
    #[track_caller]
    pub fn edit(&self, route: &str, from: &str, to: &str) {
        let mut state = self.state();
        let body = state.files.get_mut(route).unwrap();
        assert!(body.contains(from), "{body}");
        *body = body.replace(from, to);
    }

    pub fn requests(&self, method: &str) -> Vec<Request> {
        self.server
            .log()
            .into_iter()
            .map(|it| it.request)
            .filter(|request| request.method == method)
            .collect()
    }
}

/// In this thread's mount namespace. The source may be gone by the time that another takes its place.
pub fn bind(source: &Path, target: &str) {
    let _ = fs::read_to_string("/proc/thread-self/mountinfo")
        .unwrap()
        .contains(&format!(" {target} "))
        .then(|| nix::mount::umount(target));
    mount(Some(source), target, None::<&str>, MsFlags::MS_BIND, None::<&str>).unwrap();
}

fn forward(socket: &Path, to: std::net::SocketAddr) {
    fs::create_dir_all(socket.parent().unwrap()).unwrap();
    let listener = UnixListener::bind(socket).unwrap();
    thread::spawn(move || {
        for near in listener.incoming().map_while(Result::ok) {
            let Ok(far) = TcpStream::connect(to) else { continue };
            far.set_nodelay(true).unwrap();
            let (back, forth) = (near.try_clone().unwrap(), far.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut &near, &mut &forth));
            thread::spawn(move || {
                let _ = io::copy(&mut &far, &mut &back);
                back.shutdown(std::net::Shutdown::Both)
            });
        }
    });
}
