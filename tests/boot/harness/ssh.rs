//! One SSH login, shared by all commands of a boot because a handshake is slow under emulation.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::host::{Daemon, run, wait_for};

pub struct Login {
    socket: PathBuf,
    known_hosts: PathBuf,
    _connection: Daemon,
}

impl Login {
    /// Logs in to `user@address`, or returns `None` if the server refuses.
    pub fn open(dir: &Path, key: &Path, destination: &str) -> Option<Self> {
        let (socket, known_hosts) = (dir.join("ssh.socket"), dir.join("known_hosts"));
        for left_by_an_earlier_boot in [&socket, &known_hosts] {
            let _ = fs::remove_file(left_by_an_earlier_boot);
        }
        let options = [
            format!("IdentityFile={}", key.display()),
            format!("ControlPath={}", socket.display()),
            format!("UserKnownHostsFile={}", known_hosts.display()),
        ];
        let options = options.iter().map(String::as_str).chain([
            "BatchMode=yes",
            "IdentitiesOnly=yes",
            "StrictHostKeyChecking=accept-new",
            "KexAlgorithms=curve25519-sha256",
            "ServerAliveInterval=30",
            "LogLevel=ERROR",
        ]);
        let arguments = options.flat_map(|option| ["-o", option]);
        let mut connection =
            Daemon::spawn("ssh", arguments.chain(["-F", "/dev/null", "-M", "-N", destination]));
        wait_for("the SSH handshake", || socket.exists() || !connection.is_running());
        connection.is_running().then_some(Self { socket, known_hosts, _connection: connection })
    }

    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new("timeout");
        command.args(["420", "ssh", "-F", "/dev/null", "-o", "ProxyCommand=false", "-S"]);
        command.arg(&self.socket).args(["guest", script]);
        command
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        run(&mut self.command(script))
    }

    /// The key that the server proved it holds, as `TYPE BASE64`.
    pub fn host_key(&self) -> String {
        let known_hosts = fs::read_to_string(&self.known_hosts).unwrap();
        known_hosts.lines().next().unwrap().split_once(' ').unwrap().1.to_owned()
    }
}
