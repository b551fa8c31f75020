//! Guestinfo keys and their encodings, wherever they are kept.

use std::collections::BTreeMap;
use std::env;
use std::os::unix::ffi::OsStringExt;

use crate::base::{Report, gzip, quote, text};
use crate::transport::rpci::{self, Rpci};

/// What a redacted key holds, since a key cannot be deleted.
pub const REDACTED: &str = "---";

/// Keys come from the environment instead of the host.
pub fn is_in_environment() -> bool {
    env::var_os("VMX_GUESTINFO").is_some_and(|value| !value.is_empty())
}

pub struct Guestinfo<'a> {
    rpci: &'a mut Rpci,
    /// The OVF environment's properties, among which a key can also be, with its `guestinfo.` prefix.
    pub properties: BTreeMap<String, String>,
    /// Why the host is not asked any more.
    pub failure: Option<(String, rpci::Error)>,
}

impl<'a> Guestinfo<'a> {
    pub fn new(rpci: &'a mut Rpci) -> Self {
        Self { rpci, properties: BTreeMap::new(), failure: None }
    }

    /// A key's value, unless it is absent, empty or redacted.
    pub fn raw(&mut self, key: &str) -> Option<Vec<u8>> {
        let direct = if is_in_environment() {
            env::var_os(format!("VMX_GUESTINFO_{}", key.replace('.', "_").to_uppercase()))
                .map(OsStringExt::into_vec)
        } else if self.failure.is_none() {
            self.rpci.get(key).unwrap_or_else(|error| {
                self.failure = Some((name(key), error));
                None
            })
        } else {
            None
        };
        let direct = direct.filter(|value| !value.trim_ascii().is_empty());
        let value = direct.or_else(|| Some(self.properties.get(&name(key))?.clone().into_bytes()))?;
        (value.trim_ascii() != REDACTED.as_bytes()).then_some(value)
    }

    pub fn text(&mut self, key: &str) -> Option<String> {
        self.raw(key).map(|value| String::from_utf8_lossy(&value).trim().to_owned())
    }

    /// A key's value, decoded as `KEY.encoding` says. `None` with an error in the report if it cannot be.
    pub fn decoded(&mut self, key: &str, report: &mut Report) -> Option<Vec<u8>> {
        let value = self.raw(key)?;
        let encoding_key = &format!("{key}.encoding");
        let encoding = self.text(encoding_key).unwrap_or_default();
        // With the encoding unknown, the value could be taken for what it is not.
        if self.failure.is_some() && !is_in_environment() && !self.properties.contains_key(&name(key)) {
            return None;
        }
        let decoded = decode(value, &encoding, &name(encoding_key));
        let value = decoded.map_err(|cause| _ = report.error(None, cause)).ok()?;
        (!value.trim_ascii().is_empty() && value.trim_ascii() != REDACTED.as_bytes()).then_some(value)
    }
}

pub fn name(key: &str) -> String {
    format!("guestinfo.{key}")
}

/// The error never quotes the value, which may be user-data.
pub fn decode(value: Vec<u8>, encoding: &str, encoding_key: &str) -> Result<Vec<u8>, String> {
    let base64 = |value: &[u8]| {
        text::decode_base64(value)
            .ok_or_else(|| format!("the value is not base64, which `{encoding_key}` says it is"))
    };
    let unpack = |packed: &[u8]| gzip::unpack(packed).map_err(|error| format!("the value is {error}"));
    match encoding.trim().to_ascii_lowercase().as_str() {
        "" => Ok(value),
        "base64" | "b64" => base64(&value),
        "gzip" | "gz" => unpack(&value),
        "gzip+base64" | "gzip+b64" | "gz+base64" | "gz+b64" => unpack(&base64(&value)?),
        _ => Err(format!(
            "`{encoding_key}` is {}, which is not an encoding; use `base64` or `gzip+base64`",
            quote(encoding)
        )),
    }
}
