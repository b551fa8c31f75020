//! Changes to an input, blind to what the parser does with it.

use fastrand::Rng;

const LONGEST: usize = 1 << 16;

/// Values at the edges of types and of syntax. The corpus adds its own words.
#[rustfmt::skip]
const DICTIONARY: &[&str] = &[
    "", "0", "1", "-1", "32", "33", "128", "129", "255", "256", "4095", "65535", "65536", "2147483647",
    "4294967295", "4294967296", "9223372036854775807", "-9223372036854775808", "18446744073709551615",
    "1e999", "0x", "0o7", ".nan", "null", "~", "true", "[]", "{}", "[[]]", "''", "&a ", "*a", "<<: *a", "!!binary ",
    "? ", "- ", ": ", "|\n", ">-\n", "---\n", "\n", "\r\n", "\t", " ", "\"", "'", "\\", "\\\n", "#", "=", ";", ",", "|",
    "/", "..", "%", "\0", "é", "İ", "\u{2028}", "\u{feff}", "😀", "0.0.0.0", "0.0.0.0/0", "255.255.255.255/32", "::",
    "::/0", "::ffff:1.2.3.4/128", "fe80::1%eth0", "ff:ff:ff:ff:ff:ff", "{{", "}}", "{%", "%}", "*", "lo",
];

pub struct Mutator<'a> {
    pub rng: Rng,
    corpus: &'a [Vec<u8>],
    words: Vec<&'a [u8]>,
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-./".contains(byte)
}

impl<'a> Mutator<'a> {
    pub fn new(seed: u64, corpus: &'a [Vec<u8>]) -> Self {
        let words = corpus.iter().flat_map(|input| input.split(|byte| !is_in_word(byte)));
        Self { rng: Rng::with_seed(seed), corpus, words: words.filter(|word| !word.is_empty()).collect() }
    }

    pub fn mutate(&mut self, input: &mut Vec<u8>) {
        for _ in 0..1 << self.rng.u8(0..3) {
            self.step(input);
        }
        input.truncate(LONGEST);
    }

    fn step(&mut self, input: &mut Vec<u8>) {
        let rng = &mut self.rng;
        let at = rng.usize(..=input.len());
        let near = (at + rng.usize(1..16)).min(input.len());
        let around = |is_inside: fn(&u8) -> bool| {
            let before = input[..at].iter().rev().take_while(|byte| is_inside(byte)).count();
            at - before..at + input[at..].iter().take_while(|byte| is_inside(byte)).count()
        };
        let (word, line) = (around(is_in_word), around(|byte| *byte != b'\n'));
        let token = rng.choice(DICTIONARY).unwrap().as_bytes().to_vec();
        let other = rng.choice(self.corpus).unwrap();
        let lines: Vec<&[u8]> = other.split_inclusive(|byte| *byte == b'\n').collect();
        let (range, new) = match rng.u8(0..16) {
            0 | 1 => (at..(at + 1).min(near), vec![rng.u8(..)]),
            2 => (at..near, Vec::new()),
            3 => (at..at, input[at..near].repeat(rng.usize(1..200))),
            4 => (at..input.len(), Vec::new()),
            5 | 6 => (at..at, token),
            7..=10 => (word, token),
            11..=13 => (word, rng.choice(&self.words).unwrap().to_vec()),
            14 => (line.start..line.start, rng.choice(lines).unwrap().to_vec()),
            _ => (line, Vec::new()),
        };
        input.splice(range, new);
    }
}
