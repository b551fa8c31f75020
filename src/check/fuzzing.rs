//! Lets `fuzz/` call parsers that are otherwise private. Each says whether it accepted its input.

use std::path::Path;

use crate::base::problem::has_errors;
use crate::instance::Instance;
use crate::network::Network;
use crate::provider::vmware::customization;
use crate::system::Machine;
use crate::system::machine::Cmdline;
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

pub fn seed_file(path: &Path) -> bool {
    !has_errors(&crate::check::check(path, None).problems)
}
