//! The inside of the `firstlight` binary. No Rust API is promised: the public
//! interface is the command line, its JSON, the configuration and the state.

mod apply;
mod check;
pub mod cli;
mod cloudconfig;
mod config;
mod context;
pub mod deadline;
#[doc(hidden)]
pub mod fuzzing;
mod gzip;
mod instance;
pub mod limits;
mod log;
mod machine;
pub mod media;
pub mod network;
mod plan;
pub mod problem;
mod provider;
pub mod ssh;
mod state;
mod status;
pub mod system;
pub mod text;
pub mod transport;
mod userdata;
mod xml;
pub mod yaml;
