//! The Ethernet, IPv4 and UDP headers that the kernel would handle for a NIC that had an address.

pub const ETHERTYPE_IPV4: u16 = 0x0800;
pub const ETHERNET_BYTES: usize = 14;
pub const UDP: u8 = 17;
pub const CLIENT_PORT: u16 = 68;
const SERVER_PORT: u16 = 67;
const IP_BYTES: usize = 20;
const UDP_BYTES: usize = 8;

/// A frame from `mac` and 0.0.0.0 to every DHCP server.
pub fn broadcast(mac: [u8; 6], payload: &[u8]) -> Vec<u8> {
    let length = |headers: usize| ((headers + payload.len()) as u16).to_be_bytes();
    let addresses = [0, 0, 0, 0, 255, 255, 255, 255];

    let ports = [CLIENT_PORT.to_be_bytes(), SERVER_PORT.to_be_bytes()].concat();
    let udp = |sum: [u8; 2]| [&ports[..], &length(UDP_BYTES), &sum, payload].concat();
    let udp_sum = checksum(&[&addresses[..], &[0, UDP], &length(UDP_BYTES), &udp([0; 2])].concat());

    let total = length(IP_BYTES + UDP_BYTES);
    let ip = |sum: [u8; 2]| [&[0x45, 0][..], &total, &[0; 4], &[64, UDP], &sum, &addresses].concat();
    [&[0xff; 6][..], &mac, &ETHERTYPE_IPV4.to_be_bytes(), &ip(checksum(&ip([0; 2]))), &udp(udp_sum)].concat()
}

/// The payload of a whole UDP datagram to the client's port. Checksums go unchecked, because a
/// virtual NIC leaves them unfinished.
pub fn payload(frame: &[u8]) -> Option<&[u8]> {
    let ip = frame.get(ETHERNET_BYTES..)?;
    let header = ip.first_chunk::<IP_BYTES>()?;
    let is_fragment = word(ip, 6)? & 0x3fff != 0;
    if header[0] >> 4 != 4 || header[9] != UDP || is_fragment {
        return None;
    }
    let udp = ip.get(usize::from(header[0] & 0xf) * 4..usize::from(word(ip, 2)?))?;
    udp.get(UDP_BYTES..usize::from(word(udp, 4)?)).filter(|_| word(udp, 2) == Some(CLIENT_PORT))
}

fn word(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    let words = bytes.chunks(2).map(|pair| u16::from_be_bytes([pair[0], *pair.get(1).unwrap_or(&0)]));
    let sum = words.fold(0u16, |sum, word| {
        let (sum, carry) = sum.overflowing_add(word);
        sum + u16::from(carry)
    });
    (!sum).to_be_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_or_damaged_frame_never_gives_more_than_was_sent() {
        let mut frame = broadcast([2; 6], b"hello");
        frame[ETHERNET_BYTES + IP_BYTES..][..4].rotate_left(2);
        assert_eq!(payload(&frame), Some(&b"hello"[..]));
        for at in 0..frame.len() {
            assert_eq!(payload(&frame[..at]), None);
            for byte in 0..=255 {
                let mut damaged = frame.clone();
                damaged[at] = byte;
                assert!(payload(&damaged).is_none_or(|payload| payload.len() <= 5));
            }
        }
    }
}
