//! The shipped binary against seeds on mock servers: on loopback, or in a network namespace.

#[path = "../support/openchami.rs"]
mod chami;
#[path = "../support/http.rs"]
mod http;
#[path = "../support/namespace.rs"]
mod namespace;
#[path = "../support/scratch.rs"]
mod scratch;
#[path = "../support/tools.rs"]
mod tools;

mod addresses;
mod aws;
mod config_url;
mod faults;
mod https;
mod logins;
mod metadata_service;
mod node;
mod openchami;
mod phone_home;
mod stages;
mod tokens;
