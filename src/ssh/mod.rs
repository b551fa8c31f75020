//! SSH public keys, as platforms hand them over and as `authorized_keys` holds them.

pub mod authorized_keys;
mod blob;
mod key;
mod line;
mod pasted;

pub use key::PublicKey;
pub use pasted::parse_keys;

/// Why some text is not a usable key. It never holds the text, which may be a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error("not an SSH public key; expected a line such as `ssh-ed25519 AAAA... comment`")]
    NotAKey,
    #[error(
        "this is a private key; give the public one (the .pub file), and replace this one if others saw it"
    )]
    PrivateKey,
    #[error(
        "this is an X.509 certificate, not an SSH key; \
         convert it with `openssl x509 -pubkey -noout | ssh-keygen -i -m PKCS8 -f /dev/stdin`"
    )]
    X509,
    #[error(
        "this is a PEM or PGP block, not an SSH key; convert a PEM public key with `ssh-keygen -i -m PKCS8`"
    )]
    Armoured,
    #[error("the key's line holds a control character")]
    ControlCharacter,
    #[error("the options before the key are malformed; write them as `name,name=\"value\"`")]
    Options,
    #[error("the key data is not valid base64")]
    Base64,
    #[error("the key data is of another type than the line says")]
    TypeMismatch,
    #[error("the key data is cut short")]
    CutShort,
    #[error("the key data is malformed")]
    Malformed,
}
