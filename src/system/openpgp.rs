//! OpenPGP public keys, as far as apt's key rings need them (RFC 9580). Minimal images have no gpg.

use openssl::sha::{sha1, sha256};

use crate::base::text::{decode_base64, hex};

const PUBLIC_KEY: u8 = 6;
const PUBLIC_SUBKEY: u8 = 14;

/// The packets of every public key block in the text.
pub fn dearmour(text: &str) -> Option<Vec<u8>> {
    let mut keys = Vec::new();
    for block in text.split("-----BEGIN PGP PUBLIC KEY BLOCK-----").skip(1) {
        let (body, _) = block.split_once("-----END PGP PUBLIC KEY BLOCK-----")?;
        // Headers have a colon, and the checksum starts with `=`.
        let is_checksum = |line: &str| line.len() == 5 && line.starts_with('=');
        let data = body.lines().map(str::trim).filter(|line| !line.contains(':') && !is_checksum(line));
        keys.extend(decode_base64(data.collect::<String>())?);
    }
    (packets(&keys)?.first()?.tag == PUBLIC_KEY).then_some(keys)
}

/// The keys in which the key or a subkey has this fingerprint, or a key id that is part of it.
pub fn select(keys: &[u8], id: &str) -> Option<Vec<u8>> {
    let packets = packets(keys)?;
    let each_key = packets.chunk_by(|_, next| next.tag != PUBLIC_KEY);
    let wanted = each_key.filter(|key| key.iter().any(|packet| packet.has_id(&id.to_ascii_lowercase())));
    Some(wanted.flatten().flat_map(|packet| packet.whole).copied().collect::<Vec<_>>())
        .filter(|it| !it.is_empty())
}

struct Packet<'a> {
    tag: u8,
    body: &'a [u8],
    whole: &'a [u8],
}

impl Packet<'_> {
    fn has_id(&self, id: &str) -> bool {
        let length = (self.body.len() as u32).to_be_bytes();
        match (self.tag, self.body.first()) {
            (PUBLIC_KEY | PUBLIC_SUBKEY, Some(4)) => {
                hex(&sha1(&[&[0x99], &length[2..], self.body].concat())).ends_with(id)
            }
            (PUBLIC_KEY | PUBLIC_SUBKEY, Some(6)) => {
                hex(&sha256(&[&[0x9b], &length[..], self.body].concat())).starts_with(id)
            }
            _ => false,
        }
    }
}

fn packets(mut rest: &[u8]) -> Option<Vec<Packet<'_>>> {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
    let mut packets = Vec::new();
    while let Some(&first) = rest.first() {
        // Keys never use the forms of length that are left out.
        let (tag, header, length) = match (first >> 6, first & 3, usize::from(*rest.get(1)?)) {
            (3, _, short @ ..192) => (first & 0x3f, 2, short),
            (3, _, 192..224) => (first & 0x3f, 3, number(rest.get(1..3)?) - (192 << 8) + 192),
            (3, _, 255) => (first & 0x3f, 6, number(rest.get(2..6)?)),
            (2, size @ ..3, _) => (first >> 2 & 0xf, 1 + (1 << size), number(rest.get(1..=1 << size)?)),
            _ => return None,
        };
        let whole = rest.split_off(..length.checked_add(header)?)?;
        packets.push(Packet { tag, body: &whole[header..], whole });
    }
    Some(packets)
}
