use std::process::ExitCode;

const DIGITS: usize = 12;
/// Here and not in the library, so that a commit rebuilds only this file. See `build.rs`.
const COMMIT: Option<[u8; DIGITS]> = include!(concat!(env!("OUT_DIR"), "/commit.rs"));

/// The start of the last line's second word, which in git's log of `HEAD` is the present commit.
const fn last_entry(log: &[u8]) -> Option<[u8; DIGITS]> {
    let log = log.trim_ascii_end();
    let (mut index, mut second_word) = (log.len(), log.len());
    while index > 0 && log[index - 1] != b'\n' {
        if log[index - 1] == b' ' {
            second_word = index;
        }
        index -= 1;
    }
    log.split_at(second_word).1.first_chunk().copied()
}

fn main() -> ExitCode {
    let commit = COMMIT.as_ref().and_then(|digits| str::from_utf8(digits).ok()).unwrap_or("unknown commit");
    firstlight::cli::main(format!("{} ({commit})", env!("CARGO_PKG_VERSION")).leak())
}
