//! The real Afterburn, aimed at a scratch root. Only for a thread with network and mount namespaces of its own.

use std::fs;
use std::process::Command;

use super::clouds::bind;
use super::scratch::Scratch;
use super::tools;

/// It has no `--root` or `--machine`, so mounts show it the scratch leases, accounts and home.
pub fn show_it(scratch: &Scratch, user: &str, home: &str) {
    let passwd = scratch.path("passwd");
    fs::write(&passwd, format!("{user}:x:0:0::{}:/bin/sh\n", scratch.root.join(home).display())).unwrap();
    bind(&passwd, "/etc/passwd");
    fs::create_dir_all(scratch.machine.join("run")).unwrap();
    bind(&scratch.machine.join("run"), "/run");
}

/// It trusts only the scratch root's authority, if any: otherwise it loads all the system's, even for plain HTTP.
pub fn command(scratch: &Scratch) -> Command {
    if !scratch.has("etc/ca.pem") {
        scratch.put("etc/ca.pem", "");
    }
    let mut command = tools::command("afterburn");
    command
        .env_clear()
        .env("SSL_CERT_FILE", scratch.root.join("etc/ca.pem"))
        .env("SSL_CERT_DIR", &scratch.machine);
    command
}
