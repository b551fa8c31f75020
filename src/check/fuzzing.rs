//! Lets `fuzz/` call parsers that are otherwise private. Each says whether it accepted its input.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use crate::base::problem::has_errors;
use crate::base::{Deadline, json};
use crate::config::Context;
use crate::instance::{AccountName, Instance};
use crate::network::Network;
use crate::provider::{self, vmware::customization};
use crate::system::machine::Cmdline;
use crate::system::sshd_config::{Login, SshdConfig};
use crate::system::{Machine, Root};
use crate::transport::dhcp::lease::Lease;
use crate::transport::dhcp::{Reply, frame, leases};

pub fn cmdline(text: &str) -> bool {
    Cmdline::parse(text).data_source().is_some()
}

pub fn dhcp_frame(bytes: &[u8]) -> bool {
    let lease = frame::payload(bytes).and_then(Reply::parse).and_then(|ack| Lease::from_ack(&ack));
    lease.map(|lease| lease.reach()).is_some()
}

pub fn leases(machine: &Path) -> bool {
    let found = |wanted| leases::candidates(&Machine::new(machine), wanted).len();
    found(leases::Wanted::Wireserver) + found(leases::Wanted::Server) > 0
}

pub fn customization(machine: &Path) -> Option<Network> {
    let mut instance = Instance::default();
    customization::read(&Machine::new(machine), &mut instance);
    instance.network?.network
}

/// What the platform makes of these files, as it would be stored, and its network. `empty` is an empty folder.
pub fn platform(name: &str, files: &[(String, Vec<u8>)], empty: &Path) -> Option<(Value, Option<Network>)> {
    let deadline = Deadline::after(Duration::ZERO);
    let context = Context {
        root: Root::open(empty).ok()?,
        machine: Machine::new(empty),
        config: Default::default(),
        choices: Default::default(),
        deadline: deadline.into(),
        last_deadline: deadline,
        log: slog::Logger::root(slog::Discard, slog::o!()),
        runtime: Default::default(),
    };
    let instance = provider::fuzzing::read(name, files, &context)?;
    Some((serde_json::to_value(&instance).ok()?, instance.network.and_then(|data| data.network)))
}

pub fn is_readable_instance(stored: &Value) -> bool {
    json::from_slice::<Instance>(stored.to_string().as_bytes()).is_ok()
}

pub fn sshd_config(root: &Path) -> bool {
    let Ok(root) = Root::open(root) else { return false };
    let config = SshdConfig::of(&root);
    config.authorized_keys(&Login::of(&root, &AccountName::root()));
    config.reads_drop_ins_before("passwordauthentication")
}

pub fn seed_file(path: &Path) -> bool {
    !has_errors(&crate::check::check(path, None).problems)
}
