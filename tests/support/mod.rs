//! What the tests and benchmarks share.
//!
//! It is a module of each test binary, not a crate, so that a test file can add methods to its types.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod afterburn;
pub mod cable;
pub mod clouds;
pub mod fabric;
pub mod http;
pub mod images;
pub mod models;
pub mod namespace;
pub mod openchami;
pub mod rpctool;
pub mod scratch;
pub mod tls;
pub mod tools;
