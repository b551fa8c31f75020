//! A scratch machine that boots from a server, and ways to watch the two.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crate::chami::{Cluster, OpenChami, SYSLOG, Shape};
use crate::http::{Reply, Request, Server};
use crate::scratch::{KEY_A, Ran, Scratch};

/// For runs that must end on their own. Only a hung one gets this far.
pub const PATIENT: &str = "--timeout=60s";
/// For runs that must wait until the deadline.
pub const BRIEF: &str = "--timeout=2s";
pub const META_DATA: &str = "instance-id: one\nlocal-hostname: web1\n";

/// A machine that needs neither `useradd` nor `ssh-keygen`.
pub fn node() -> Scratch {
    let node = Scratch::new();
    node.put("usr/lib/firstlight/config.d/node.yaml", "user: root\nhost_key_types: []\n")
        .put("root/.profile", "");
    node
}

pub fn current() -> OpenChami {
    OpenChami::start(Cluster::new(Shape::Current, KEY_A))
}

/// A node of the current shape, with nothing but its kernel argument.
pub fn node_and_server() -> (Scratch, OpenChami) {
    let (node, chami) = (node(), current());
    node.boots_from(&chami.url("/cloud-init"));
    (node, chami)
}

/// Only such a node calls home.
pub fn running_node_and_server() -> (Scratch, OpenChami) {
    let (node, chami) = node_and_server();
    node.runs_itself();
    (node, chami)
}

/// Serves these targets, and gives its origin.
pub fn serve(files: &[(&str, &str)]) -> (Server, String) {
    let files: Vec<_> = files.iter().map(|(target, body)| (target.to_string(), body.to_string())).collect();
    let server = Server::start(&["127.0.0.1:0"], move |request| {
        let file = files.iter().find(|(target, _)| *target == request.target);
        file.map_or(Reply::status(404), |(_, body)| Reply::ok(body.as_str()))
    });
    let origin = format!("http://{}", server.address());
    (server, origin)
}

/// What the server was asked for, sorted.
pub fn targets(server: &Server) -> Vec<String> {
    let mut targets: Vec<_> = server.log().into_iter().map(|exchange| exchange.request.target).collect();
    targets.sort();
    targets
}

/// A fault that gives these replies to the first requests for a file.
pub fn at_first(file: &'static str, replies: Vec<Reply>) -> impl Fn(&Request) -> Option<Reply> + Send + Sync {
    let given = AtomicUsize::new(0);
    move |request| {
        let is_meant = request.path().contains(file);
        is_meant.then(|| replies.get(given.fetch_add(1, Ordering::SeqCst)).cloned())?
    }
}

/// Holds requests until several different ones are there at once.
#[derive(Default)]
pub struct Meeting {
    paths: Mutex<BTreeSet<String>>,
    arrival: Condvar,
}

impl Meeting {
    /// A client that asks one by one gets a refusal in the end.
    pub fn of(&self, count: usize, request: &Request) -> Option<Reply> {
        let mut paths = self.paths.lock().unwrap();
        paths.insert(request.path().to_owned());
        self.arrival.notify_all();
        let waited =
            self.arrival.wait_timeout_while(paths, Duration::from_secs(10), |paths| paths.len() < count);
        waited.unwrap().1.timed_out().then(|| Reply::status(400))
    }
}

impl Scratch {
    pub fn boots_from(&self, seed: &str) -> &Self {
        self.fact("proc/cmdline", format!("ro cloud-init=enabled ds=nocloud-net;s={seed} quiet\n"))
    }

    pub fn configure(&self, yaml: &str) -> &Self {
        self.put("etc/firstlight/config.d/test.yaml", yaml)
    }

    pub fn apply(&self) -> Ran {
        self.run(&["apply", PATIENT])
    }

    pub fn stage(&self, stage: &str) -> Ran {
        self.run(&["apply", PATIENT, "--stage", stage])
    }

    /// Applies, and calls `then` once the log says `text`. What it returns lasts until the run ends.
    pub fn apply_and<T>(&self, text: &str, then: impl FnOnce() -> T) -> (Ran, T) {
        let mut child =
            self.command().args(["apply", "-vv", PATIENT]).stderr(Stdio::piped()).spawn().unwrap();
        let (mut log, mut err) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        while !err.contains(text) && log.read_line(&mut err).unwrap() > 0 {}
        let made = then();
        log.read_to_string(&mut err).unwrap();
        let code = child.wait().unwrap().code().unwrap();
        (Ran { code, out: String::new(), err }.says(text), made)
    }

    pub fn hostname(&self) -> String {
        self.read("etc/hostname").trim_end().to_owned()
    }

    /// It has all that a [`Cluster`] gives.
    #[track_caller]
    pub fn assert_provisioned(&self) {
        assert_eq!(self.hostname(), "de0001");
        let keys = self.read("root/.ssh/authorized_keys");
        assert!(keys.lines().any(|line| line.starts_with(KEY_A)), "{keys}");
        for group in ["compute", "slurm"] {
            assert_eq!(self.read(&format!("etc/groups/{group}")), format!("{group} {SYSLOG}"));
        }
    }
}
