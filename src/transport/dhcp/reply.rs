//! A server's message, read here because dhcproto panics on some options of a wrong length, and drops
//! whatever follows an option that it dislikes.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::ops::Range;

use dhcproto::v4::{MAGIC, MessageType, OptionCode};

use super::is_unicast;

pub const WIRESERVER: OptionCode = OptionCode::Unknown(245);
/// Microsoft's twin of option 121.
pub const MICROSOFT_ROUTES: OptionCode = OptionCode::Unknown(249);

const BOOT_REPLY: u8 = 2;
const HEADER_BYTES: usize = 240;
/// The header's `file` and `sname`, each with the bit of option 52 that says it holds options.
const OVERLOADED: [(u8, Range<usize>); 2] = [(1, 108..236), (2, 44..108)];

pub struct Reply {
    header: [u8; HEADER_BYTES],
    options: BTreeMap<u8, Vec<u8>>,
}

impl Reply {
    pub fn parse(packet: &[u8]) -> Option<Self> {
        let (header, options) = packet.split_first_chunk::<HEADER_BYTES>()?;
        if header[0] != BOOT_REPLY || !header.ends_with(&MAGIC) {
            return None;
        }
        let mut reply = Self { header: *header, options: BTreeMap::new() };
        reply.read_options(options)?;
        let [overload] = reply.fixed(OptionCode::OptionOverload).unwrap_or_default();
        for (_, field) in OVERLOADED.into_iter().filter(|(bit, _)| overload & bit != 0) {
            reply.read_options(&header[field])?;
        }
        Some(reply)
    }

    fn read_options(&mut self, mut rest: &[u8]) -> Option<()> {
        loop {
            rest = match rest {
                [] | [255, ..] => return Some(()),
                [0, rest @ ..] => rest,
                [code, length, rest @ ..] => {
                    let (value, rest) = rest.split_at_checked(usize::from(*length))?;
                    // A long value comes in pieces (RFC 3396).
                    self.options.entry(*code).or_default().extend(value);
                    rest
                }
                [_] => return None,
            };
        }
    }

    pub fn wireserver(&self) -> Option<Ipv4Addr> {
        self.host(WIRESERVER)
    }

    pub fn server(&self) -> Option<Ipv4Addr> {
        self.host(OptionCode::ServerIdentifier)
    }

    pub(super) fn answers(&self, xid: u32, mac: [u8; 6]) -> bool {
        self.header[4..8] == xid.to_be_bytes() && self.header[2] == 6 && self.header[28..34] == mac
    }

    pub(super) fn is(&self, kind: MessageType) -> bool {
        self.fixed(OptionCode::MessageType) == Some([u8::from(kind)])
    }

    /// The address that the client is to have.
    pub(super) fn address(&self) -> Option<Ipv4Addr> {
        let address = Ipv4Addr::from(*self.header[16..].first_chunk::<4>()?);
        (is_unicast(address) && !address.is_loopback()).then_some(address)
    }

    pub(super) fn option(&self, code: OptionCode) -> Option<&[u8]> {
        self.options.get(&code.into()).map(Vec::as_slice)
    }

    pub(super) fn fixed<const N: usize>(&self, code: OptionCode) -> Option<[u8; N]> {
        self.option(code)?.try_into().ok()
    }

    pub(super) fn host(&self, code: OptionCode) -> Option<Ipv4Addr> {
        self.fixed::<4>(code).map(Ipv4Addr::from).filter(|&address| is_unicast(address))
    }
}
