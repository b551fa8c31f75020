//! The shipped binary on a mock Azure, in a network namespace where the mock holds the real addresses.

#[path = "../support/fabric.rs"]
mod fabric;
#[path = "../support/http.rs"]
mod http;
#[path = "../support/images.rs"]
mod images;
#[path = "../support/namespace.rs"]
mod namespace;
#[path = "../support/scratch.rs"]
mod scratch;
#[path = "../support/tools.rs"]
mod tools;

mod afterburn;
mod check_in;
mod dhcp;
mod discovery;
mod faults;
mod identity;
mod network;
mod provisioning;
mod stack;
mod vm;
