//! Damaged input is either converted or refused with a reason, and every valid model renders.

use std::fs;

use firstlight::network::render::{ALL, MARKER};
use firstlight::problem::{Report, Severity};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::expected::cases;
use crate::models;
use crate::round_trip::silent_losses;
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
        prop_assert!(!outcome.files.is_empty() || !outcome.messages(Severity::Error).is_empty());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        // A smaller seed is no simpler network.
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_model_renders_for_every_backend(seed: u64, has_nics: bool) {
        let network = models::network_on(seed, &if has_nics { models::nics() } else { Vec::new() });
        for renderer in ALL {
            let files = renderer.render(&network, &mut Report::new("in"));
            prop_assert!(files.iter().all(|file| file.contents.lines().next().unwrap().contains(MARKER)));
            prop_assert!(files.is_sorted_by(|left, right| left.path < right.path), "a path is used twice");
            prop_assert_eq!(files, renderer.render(&network, &mut Report::new("in")));
        }
    }

    #[test]
    fn netplan_loses_only_what_it_warns_of(seed: u64) {
        prop_assert_eq!(silent_losses(&models::network(seed)), Vec::<String>::new());
    }
}
