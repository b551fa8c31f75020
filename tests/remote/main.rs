//! The shipped binary against seeds on mock servers: on loopback, or in a network namespace.

#[path = "../support/mod.rs"]
mod support;
use support::{openchami as chami, *};

mod addresses;
mod aws;
mod config_url;
mod downloads;
mod faults;
mod https;
mod logins;
mod metadata_service;
mod node;
mod openchami;
mod phone_home;
mod proxies;
mod stages;
mod stand_ins;
mod tokens;
