//! Damaged input is either converted or refused with a reason, and never panics.

use std::fs;

use firstlight::problem::Severity;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::expected::cases;
use crate::support::{convert_on, nic};

const ODD_WORDS: &[&str] = &[
    "",
    "0",
    "-1",
    "4294967296",
    "1e99",
    "null",
    "[]",
    "{}",
    "é",
    "::",
    "0.0.0.0/0",
    "lo",
    "bond0",
    "br0",
    "default",
];

fn inputs() -> Vec<String> {
    cases().iter().map(|case| fs::read_to_string(case.join("input")).unwrap()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_changed_word_gives_files_or_an_error(input in select(inputs()), at: Index, odd in select(ODD_WORDS)) {
        let words: Vec<&str> = input.split([' ', '\n', ',', '"', '{', '}', '[', ']']).filter(|word| !word.is_empty()).collect();
        let nics = [nic("eth0", "02:00:00:00:03:01", "virtio_net"), nic("ens4", "02:00:00:00:02:01", "e1000")];
        let outcome = convert_on(input.replacen(at.get(&words), odd, 1), &nics);
        prop_assert_eq!(outcome.files.is_empty(), !outcome.messages(Severity::Error).is_empty());
    }
}
