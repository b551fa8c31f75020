//! One checked line of `authorized_keys`.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{KeyError, blob, line};

/// A public key or certificate with its options and comment, kept as it was written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicKey {
    line: String,
    options: String,
    kind: String,
    blob: Vec<u8>,
    comment: String,
}

impl PublicKey {
    /// Checks one line, changing nothing but the white space around it.
    pub fn parse(line: &str) -> Result<Self, KeyError> {
        let line = line.trim();
        if let Some(error) = line::foreign_block(line) {
            return Err(error);
        }
        if line.contains(|c: char| c.is_control() && c != '\t') {
            return Err(KeyError::ControlCharacter);
        }
        let fields = line::split(line)?;
        let blob = STANDARD.decode(fields.base64).map_err(|_| KeyError::Base64)?;
        if blob::measure(fields.kind, &blob)? != blob.len() {
            return Err(KeyError::Malformed);
        }
        Ok(Self {
            line: line.into(),
            options: fields.options.into(),
            kind: fields.kind.into(),
            blob,
            comment: fields.comment.into(),
        })
    }

    pub fn line(&self) -> &str {
        &self.line
    }

    /// The key's type, such as `ssh-ed25519`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    pub fn comment(&self) -> &str {
        &self.comment
    }

    pub fn options(&self) -> &str {
        &self.options
    }

    /// Whether both are the same key, whatever their options and comments.
    pub fn same_key(&self, other: &Self) -> bool {
        self.blob == other.blob
    }

    /// `SHA256:...` as `ssh-keygen -l` prints it: for a certificate, that of the key inside.
    pub fn fingerprint(&self) -> String {
        let certified = blob::certified_key(&self.blob);
        let digest = Sha256::digest(certified.as_ref().unwrap_or(&self.blob));
        format!("SHA256:{}", STANDARD_NO_PAD.encode(digest))
    }

    /// The size that `ssh-keygen -l` prints.
    pub fn bits(&self) -> usize {
        match self.kind() {
            "ssh-rsa" => blob::rsa_bits(&self.blob).unwrap_or_default(),
            kind => [384, 521].into_iter().find(|bits| kind.contains(&format!("nistp{bits}"))).unwrap_or(256),
        }
    }

    pub fn blob(&self) -> &[u8] {
        &self.blob
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line)
    }
}

crate::base::from_text!(PublicKey, KeyError);

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        key.line
    }
}
