//! Runs rounds, catches panics, and keeps the inputs that caused them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::mutate::Mutator;

const QUICK_ROUNDS: usize = 300;

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|value| value.parse().expect("a whole number"))
}

pub fn seed() -> u64 {
    setting("FUZZ_SEED").unwrap_or(1)
}

/// A fixed number, or as many as fit into `FUZZ_SECONDS`.
pub fn rounds() -> impl Iterator<Item = usize> {
    let end = setting("FUZZ_SECONDS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
    (0..).take_while(move |round| end.map_or(*round < QUICK_ROUNDS, |end| Instant::now() < end))
}

#[derive(Default)]
pub struct Tally {
    rounds: usize,
    accepted: usize,
    crashes: Vec<PathBuf>,
}

impl Tally {
    /// Whether `parse` accepted its input. If it panics, `input` is asked for a copy to keep.
    pub fn attempt(&mut self, parse: impl FnOnce() -> bool, input: impl FnOnce() -> Vec<u8>) -> bool {
        self.rounds += 1;
        let accepted = catch_unwind(AssertUnwindSafe(parse)).unwrap_or_else(|_| {
            let name = format!("fuzz-{}-{}-{}", thread::current().name().unwrap(), seed(), self.rounds);
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
            fs::write(&path, input()).unwrap();
            self.crashes.push(path);
            assert!(self.crashes.len() < 10, "these inputs panic: {:#?}", self.crashes);
            false
        });
        self.accepted += usize::from(accepted);
        accepted
    }

    pub fn finish(self) {
        let Self { rounds, accepted, crashes } = self;
        println!("{rounds} inputs, {accepted} accepted");
        assert!(crashes.is_empty(), "these inputs panic: {crashes:#?}");
        assert!(accepted > 0 && accepted < rounds, "the inputs must reach both outcomes");
    }
}

/// Tries the corpus, then mutants. Some that are accepted are mutated further.
pub fn fuzz(corpus: &[Vec<u8>], parse: impl Fn(&[u8]) -> bool) {
    let (mut mutator, mut tally, mut pool) =
        (Mutator::new(seed(), corpus), Tally::default(), corpus.to_vec());
    corpus.iter().for_each(|input| _ = tally.attempt(|| parse(input), || input.clone()));
    for round in rounds() {
        let parents = if mutator.rng.bool() { corpus } else { &pool };
        let mut input = mutator.rng.choice(parents).unwrap().clone();
        mutator.mutate(&mut input);
        if tally.attempt(|| parse(&input), || input.clone()) && input.len() < 8192 {
            match pool.get_mut(round % 256) {
                Some(slot) => *slot = input,
                None => pool.push(input),
            }
        }
    }
    tally.finish();
}
