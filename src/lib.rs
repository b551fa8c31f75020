//! The inside of the `firstlight` binary. No Rust API is promised: the public
//! interface is the command line, its JSON, the configuration and the state.

pub mod base;
mod check;
pub mod cli;
mod compat;
mod config;
mod instance;
pub mod media;
pub mod network;
mod plan;
mod provider;
mod run;
pub mod ssh;
mod state;
mod steps;
pub mod system;
pub mod transport;
mod userdata;

pub use base::{deadline, limits, problem, text, yaml};
#[doc(hidden)]
pub use check::fuzzing;
