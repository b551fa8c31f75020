//! The far end of a NIC: another network namespace, also with no route out.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::{fs, thread};

use nix::sched::{CloneFlags, unshare};
use nix::unistd::gettid;
use tempfile::NamedTempFile;

use crate::{PATIENCE, WIRESERVER, ip, tools};

pub const MAC: &str = "02:00:00:00:00:04";

/// Makes the NIC `name`, down, and runs `set_up` at its far end: the link `far`, with 10.0.0.1/24 and the
/// wireserver's address. What `set_up` returns must keep that namespace alive.
pub fn plug<T: Send>(name: &str, set_up: impl FnOnce() -> T + Send) -> T {
    let near = gettid();
    let far_end = || {
        unshare(CloneFlags::CLONE_NEWNET).unwrap();
        ip(&format!("link add far type veth peer name {name} address {MAC} netns {near}"));
        ip("address add 10.0.0.1/24 dev far");
        ip(&format!("address add {WIRESERVER}/32 dev far"));
        ip("link set far up");
        set_up()
    };
    thread::scope(|scope| scope.spawn(far_end).join().unwrap())
}

/// A NIC on which no DHCP server answers.
pub fn silent(name: &str) -> TcpListener {
    plug(name, web_server)
}

pub fn web_server() -> TcpListener {
    TcpListener::bind((WIRESERVER, 80)).unwrap()
}

pub fn reaches_wireserver() -> bool {
    TcpStream::connect_timeout(&(WIRESERVER, 80).into(), PATIENCE).is_ok()
}

pub struct Dnsmasq {
    process: Child,
    log: NamedTempFile,
    _web: TcpListener,
}

impl Dnsmasq {
    /// Leases 10.0.0.4 to the new NIC `name`. Option 3 is 10.0.0.1 unless `options` say otherwise.
    pub fn on(name: &str, options: &[&str]) -> Self {
        plug(name, || {
            let log = NamedTempFile::new().unwrap();
            let process = tools::command("dnsmasq")
                .args(["--no-daemon", "--conf-file=/dev/null", "--port=0", "--no-ping", "--leasefile-ro"])
                .args(["--log-dhcp", "--log-facility=-", "--dhcp-range=10.0.0.4,10.0.0.4,infinite"])
                .args(options.iter().map(|option| format!("--dhcp-option={option}")))
                .stdout(Stdio::null())
                .stderr(log.reopen().unwrap())
                .spawn()
                .unwrap();
            Self { process, log, _web: web_server() }
        })
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }
}

impl Drop for Dnsmasq {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
