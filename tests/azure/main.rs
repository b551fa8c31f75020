//! The shipped binary on a mock Azure, in a network namespace where the mock holds the real addresses.

#[path = "../support/mod.rs"]
mod support;
use support::*;

mod afterburn;
mod check_in;
mod dhcp;
mod discovery;
mod faults;
mod identity;
mod late;
mod network;
mod pool;
mod provisioning;
mod proxy_agent;
mod stack;
mod vm;
mod waagent;
