//! SSH key lines and `authorized_keys`.

#[path = "../support/mod.rs"]
mod support;
use support::*;

mod keygen;
mod lines;
mod merging;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use firstlight::ssh::{KeyError, PublicKey, parse_keys};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const KEY_A: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMOPpDdgPT9qCwAN0UE/wAXKTN0xS9A36GUcsblugdiS";

/// A line whose blob is the type and then these strings.
fn line_of(kind: &str, strings: &[&[u8]]) -> String {
    let mut blob = Vec::new();
    for string in [&[kind.as_bytes()], strings].concat() {
        blob.extend((string.len() as u32).to_be_bytes());
        blob.extend(string);
    }
    format!("{kind} {}", STANDARD.encode(blob))
}

fn key(line: &str) -> PublicKey {
    PublicKey::parse(line).unwrap()
}

fn parsed(text: &str) -> Vec<Result<String, KeyError>> {
    parse_keys(text).into_iter().map(|key| key.map(String::from)).collect()
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
