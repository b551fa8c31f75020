//! The binary form of a key (RFC 4253, and OpenSSH's certificate and security-key extensions).

use super::KeyError;

#[derive(Clone, Copy)]
enum Field {
    /// A string of any length, after its 32-bit length.
    Any,
    /// A string of this length.
    Sized(usize),
    /// A string of this value.
    Exactly(&'static str),
    /// A number of this many bytes.
    Number(usize),
}

use Field::{Any, Exactly, Number, Sized};

const KINDS: [(&str, &[Field]); 8] = [
    ("ssh-ed25519", &[Sized(32)]),
    ("ssh-rsa", &[Any, Any]),
    ("ssh-dss", &[Any, Any, Any, Any]),
    ("ecdsa-sha2-nistp256", &[Exactly("nistp256"), Sized(65)]),
    ("ecdsa-sha2-nistp384", &[Exactly("nistp384"), Sized(97)]),
    ("ecdsa-sha2-nistp521", &[Exactly("nistp521"), Sized(133)]),
    ("sk-ssh-ed25519@openssh.com", &[Sized(32), Any]),
    ("sk-ecdsa-sha2-nistp256@openssh.com", &[Exactly("nistp256"), Sized(65), Any]),
];

/// What follows the key in a certificate: serial, type, id, principals, valid from and to,
/// critical options, extensions, a reserved field, the signer's key and the signature.
const CERTIFICATE: [Field; 11] =
    [Number(8), Number(4), Any, Any, Number(8), Number(8), Any, Any, Any, Any, Any];

/// The structure of a key type that we know.
pub struct Layout {
    plain_kind: &'static str,
    fields: &'static [Field],
    certificate: bool,
}

impl Layout {
    pub fn of(kind: &str) -> Option<Self> {
        let kind = stored_kind(kind);
        let certified = kind.strip_suffix("-cert-v01@openssh.com");
        KINDS
            .iter()
            .find(|(plain, _)| *plain == kind || certified == Some(plain.trim_end_matches("@openssh.com")))
            .map(|&(plain_kind, fields)| Self { plain_kind, fields, certificate: certified.is_some() })
    }

    /// Reads a key whose type has been read, and gives the fields of the key proper.
    fn read<'a>(&self, rest: &mut &'a [u8]) -> Result<&'a [u8], KeyError> {
        if !self.certificate {
            return fields(rest, self.fields);
        }
        let _nonce = string(rest)?;
        let key = fields(rest, self.fields)?;
        fields(rest, &CERTIFICATE)?;
        Ok(key)
    }
}

/// OpenSSH also takes the names of RSA's signature algorithms for an RSA key.
fn stored_kind(kind: &str) -> &str {
    match kind {
        "rsa-sha2-256" | "rsa-sha2-512" => "ssh-rsa",
        other => other,
    }
}

pub fn rsa_bits(mut blob: &[u8]) -> Option<usize> {
    let (_kind, _exponent, modulus) = (string(&mut blob), string(&mut blob), string(&mut blob).ok()?);
    Some(modulus.len() * 8 - modulus.first()?.leading_zeros() as usize)
}

/// The type that a blob names.
pub fn kind(mut blob: &[u8]) -> Result<&str, KeyError> {
    str::from_utf8(string(&mut blob)?).map_err(|_| KeyError::Malformed)
}

/// The length of the key of type `kind` that `bytes` starts with. An unknown type takes them all.
pub fn measure(kind: &str, bytes: &[u8]) -> Result<usize, KeyError> {
    let mut rest = bytes;
    if string(&mut rest)? != stored_kind(kind).as_bytes() {
        return Err(KeyError::TypeMismatch);
    }
    match Layout::of(kind) {
        Some(layout) => layout.read(&mut rest).map(|_| bytes.len() - rest.len()),
        None if rest.is_empty() => Err(KeyError::CutShort),
        None => Ok(bytes.len()),
    }
}

/// The plain key inside a certificate.
pub fn certified_key(blob: &[u8]) -> Option<Vec<u8>> {
    let layout = Layout::of(kind(blob).ok()?).filter(|layout| layout.certificate)?;
    let mut rest = blob;
    string(&mut rest).ok()?;
    let key = layout.read(&mut rest).ok()?;
    Some([&(layout.plain_kind.len() as u32).to_be_bytes(), layout.plain_kind.as_bytes(), key].concat())
}

fn fields<'a>(rest: &mut &'a [u8], fields: &[Field]) -> Result<&'a [u8], KeyError> {
    let start = *rest;
    for field in fields {
        let fits = match *field {
            Any => string(rest).map(|_| true)?,
            Sized(len) => string(rest)?.len() == len,
            Exactly(value) => string(rest)? == value.as_bytes(),
            Number(len) => take(rest, len).map(|_| true)?,
        };
        if !fits {
            return Err(KeyError::Malformed);
        }
    }
    Ok(&start[..start.len() - rest.len()])
}

fn string<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], KeyError> {
    let len = take(rest, 4)?.iter().fold(0, |len, byte| len << 8 | usize::from(*byte));
    take(rest, len)
}

fn take<'a>(rest: &mut &'a [u8], len: usize) -> Result<&'a [u8], KeyError> {
    rest.split_off(..len).ok_or(KeyError::CutShort)
}
