//! Text that is checked when it is made, so that it can go into any file without quoting.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::text::hex;
use crate::base::{Expected, from_text, text_type};

macro_rules! checked_text {
    ($(#[$meta:meta])* $name:ident, $is_valid:expr, $expected:literal) => {
        text_type!($(#[$meta])* $name, Expected);

        impl $name {
            fn parse(text: &str) -> Result<Self, Expected> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(text) { Ok(Self(text.to_owned())) } else { Err(Expected::new($expected)) }
            }
        }
    };
}

const LONGEST_ID: usize = 64;

checked_text!(
    /// How one interface refers to another. It need not be a device name.
    Id,
    |text| is_word(text, LONGEST_ID, ""),
    "at most 64 letters, digits, `-`, `_` and `.`"
);

checked_text!(
    /// A device name that the kernel and every backend accept.
    InterfaceName,
    |text| {
        is_word(text, 15, "")
            && !text.bytes().all(|byte| byte.is_ascii_digit())
            && !matches!(text, "all" | "default")
    },
    "an interface name: at most 15 letters, digits, `-`, `_` and `.`, and not a number, `all` or `default`"
);

checked_text!(
    /// The label of an IPv4 address, such as `eth0:1`.
    AddressLabel,
    |text| is_word(text, 15, ":"),
    "a label of at most 15 letters, digits, `-`, `_`, `.` and `:`"
);

checked_text!(
    /// A search domain or a host name.
    Domain,
    |text| is_word(text, 254, "") && text.split_terminator('.').all(|label| (1..=63).contains(&label.len())),
    "a domain name"
);

checked_text!(
    /// A shell pattern for a device or driver name.
    Glob,
    |text| is_word(text, 64, "*?[]!") && !text.starts_with('!'),
    "a name, or a pattern with `*`, `?` and `[]`"
);

checked_text!(
    /// Where a WireGuard peer listens.
    Endpoint,
    |text| is_word(text, 260, ":[]") && text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok()),
    "a host and a port, such as 192.0.2.1:51820"
);

checked_text!(
    /// The name or value of an option that is passed on without being understood.
    Token,
    |text| is_word(text, 255, "+:,/"),
    "letters, digits and `-_.+:,/`"
);

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

fn is_word(text: &str, longest: usize, also: &str) -> bool {
    (1..=longest).contains(&text.len())
        && !text.starts_with(['-', '.'])
        && text.chars().all(|c| is_plain(c) || also.contains(c))
}

impl Id {
    /// The id for any text. Text that has to be altered gains a hash, so that it stays distinct.
    pub fn from_label(label: &str) -> Self {
        label.parse().unwrap_or_else(|_| {
            let readable = label.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
            let readable: String = readable.take(LONGEST_ID / 2).collect();
            Self(format!("{readable}_{}", hex(&Sha256::digest(label)[..4])))
        })
    }
}

impl From<&InterfaceName> for Id {
    fn from(name: &InterfaceName) -> Self {
        Self(name.0.clone())
    }
}

impl Glob {
    pub fn is_literal(&self) -> bool {
        !self.0.contains(['*', '?', '['])
    }

    pub fn matches(&self, name: &str) -> bool {
        let (mut pattern, mut name) = (self.0.as_bytes(), name.as_bytes());
        let mut after_star = None;
        while let [byte, name_rest @ ..] = name {
            if let [b'*', rest @ ..] = pattern {
                pattern = rest;
                after_star = Some((rest, name_rest));
            } else if let Some(rest) = match_byte(pattern, *byte) {
                (pattern, name) = (rest, name_rest);
            } else if let Some((rest, retry)) = after_star {
                (pattern, name) = (rest, retry);
                after_star = retry.get(1..).map(|next| (rest, next));
            } else {
                return false;
            }
        }
        pattern.iter().all(|byte| *byte == b'*')
    }
}

/// The rest of the pattern, if its first element matches `byte`.
fn match_byte(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (first, rest) = pattern.split_first()?;
    if *first != b'[' {
        return (*first == b'?' || *first == byte).then_some(rest);
    }
    let end = rest.iter().position(|byte| *byte == b']')?;
    let negated = rest.starts_with(b"!");
    let set = &rest[usize::from(negated)..end];
    let in_range = |range: &[u8]| range[1] == b'-' && (range[0]..=range[2]).contains(&byte);
    let found = (byte != b'-' && set.contains(&byte)) || set.windows(3).any(in_range);
    (found != negated).then_some(&rest[end + 1..])
}

/// A hardware address: 6 bytes for Ethernet, 20 for InfiniBand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Mac {
    Ethernet([u8; 6]),
    Infiniband([u8; 20]),
}

impl Mac {
    /// systemd's own scheme for names that follow the MAC.
    pub fn as_name(&self) -> Option<InterfaceName> {
        let (rest, last_six) = self.bytes().split_last_chunk::<6>()?;
        format!("{}{}", if rest.is_empty() { "enx" } else { "ibx" }, hex(last_six)).parse().ok()
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Ethernet(bytes) => bytes,
            Self::Infiniband(bytes) => bytes,
        }
    }

    /// Whether the kernel lets a device take this address.
    pub fn is_assignable(&self) -> bool {
        matches!(self, Self::Ethernet(bytes) if bytes[0] & 1 == 0 && *bytes != [0; 6])
    }

    fn parse(text: &str) -> Result<Self, Expected> {
        let byte = |pair: &[u8]| match *pair {
            [high, low] => Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8),
            _ => None,
        };
        let bytes: Option<Vec<u8>> = if text.contains([':', '-']) {
            text.split([':', '-']).map(str::as_bytes).map(byte).collect()
        } else {
            text.as_bytes().chunks(2).map(byte).collect()
        };
        let bytes = bytes.unwrap_or_default();
        <[u8; 6]>::try_from(bytes.as_slice())
            .map(Self::Ethernet)
            .or_else(|_| <[u8; 20]>::try_from(bytes.as_slice()).map(Self::Infiniband))
            .map_err(|_| Expected::new("a MAC address such as 52:54:00:12:34:56"))
    }
}

from_text!(Mac, Expected);

impl From<Mac> for String {
    fn from(mac: Mac) -> Self {
        mac.to_string()
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, byte) in self.bytes().iter().enumerate() {
            write!(f, "{}{byte:02x}", if index == 0 { "" } else { ":" })?;
        }
        Ok(())
    }
}

impl fmt::Debug for Mac {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
