//! Reads back JSON that Firstlight wrote, which wraps documents that may be nested to the limit.

use serde::de::{DeserializeOwned, Error};

use crate::base::limits;

/// As `serde_json::from_slice`, whose own limit on nesting leaves no room for the wrapping.
pub fn from_slice<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    if nesting(bytes) > 2 * limits::NESTING {
        return Err(Error::custom("nested too deep"));
    }
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    parser.disable_recursion_limit();
    let value = T::deserialize(&mut parser)?;
    parser.end().map(|()| value)
}

fn nesting(bytes: &[u8]) -> usize {
    let (mut depth, mut deepest, mut in_text, mut bytes) = (0_usize, 0, false, bytes.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_text = !in_text,
            b'[' | b'{' if !in_text => depth += 1,
            b']' | b'}' if !in_text => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_nesting_is_bounded() {
        let read = |text: String| from_slice::<serde_json::Value>(text.as_bytes()).is_ok();
        assert!(read("[".repeat(140) + &"]".repeat(140)));
        assert!(read(format!(r#"["\"{}"]"#, "[".repeat(999))));
        assert!(!read("[".repeat(100_000)));
    }
}
