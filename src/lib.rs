//! The inside of the `firstlight` binary. No Rust API is promised: the public
//! interface is the command line, its JSON, the configuration and the state.

pub mod limits;
pub mod media;
pub mod network;
pub mod problem;
pub mod ssh;
pub mod text;
pub mod yaml;
