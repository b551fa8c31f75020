//! RPCI over vsock, from a privileged source port, which is what a hardened VM demands.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::errno::Errno;
use socket2::{Domain, SockAddr, Socket, Type};

use super::{Reply, Transport};
use crate::base::limits;

const HYPERVISOR: u32 = 0;
const RPCI_PORT: u32 = 976;
const ANY: u32 = u32::MAX;
const MOST_RESETS: usize = 8;
const MOST_SHORTAGES: usize = 5;
const TIME_LIMIT: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(5)];

const TYPE_INTEGER: u32 = 1;
const TYPE_STRING: u32 = 2;
const FIELD_KIND: u32 = 1;
const FIELD_PAYLOAD: u32 = 2;
const KIND_DATA: u32 = 1;
const MOST_PINGS: usize = 100;

pub fn transport() -> Transport {
    let mut connection = None;
    Box::new(move |text, deadline| {
        // The host may have closed a connection that was kept; only a failure on a fresh one counts.
        if let Some(reply) = connection.as_mut().and_then(|socket| exchange(socket, text).ok()) {
            return Ok(reply);
        }
        connection = None;
        let time_limit = deadline.remaining().clamp(TIME_LIMIT[0], TIME_LIMIT[1]);
        let mut socket = connect(time_limit).context("connecting")?;
        let reply = exchange(&mut socket, text)?;
        connection = Some(socket);
        Ok(reply)
    })
}

fn connect(time_limit: Duration) -> io::Result<Socket> {
    let attempt = |port: u32| {
        let socket = Socket::new(Domain::VSOCK, Type::STREAM, None)?;
        socket.bind(&SockAddr::vsock(ANY, port))?;
        // The kernel gives a vsock connection two seconds.
        socket.connect(&SockAddr::vsock(HYPERVISOR, RPCI_PORT))?;
        socket.set_read_timeout(Some(time_limit))?;
        socket.set_write_timeout(Some(time_limit))?;
        Ok(socket)
    };
    from_a_privileged_port(attempt)
}

/// Counts down from 1023. An ordinary user gets any port, which serves on a VM that is not hardened.
fn from_a_privileged_port<T>(mut attempt: impl FnMut(u32) -> io::Result<T>) -> io::Result<T> {
    let (mut resets, mut shortages) = (0, 0);
    for port in (1..1024).rev() {
        match attempt(port) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {}
            // The host may still hold the last connection from this port.
            Err(error) if error.kind() == ErrorKind::ConnectionReset && resets < MOST_RESETS => resets += 1,
            // The kernel is out of sockets for a moment.
            Err(error)
                if error.raw_os_error() == Some(Errno::ENOBUFS as i32) && shortages < MOST_SHORTAGES =>
            {
                shortages += 1;
                std::thread::sleep(Duration::from_millis(1));
            }
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return attempt(ANY),
            outcome => return outcome,
        }
    }
    Err(ErrorKind::AddrInUse.into())
}

fn exchange(stream: &mut (impl Read + Write), text: &str) -> Result<Reply> {
    stream.write_all(&frame(text.as_bytes())).context("sending")?;
    for _ in 0..MOST_PINGS {
        let mut length = [0; 4];
        stream.read_exact(&mut length).context("receiving")?;
        let length = u32::from_be_bytes(length) as usize;
        ensure!(length <= limits::DOCUMENT_BYTES, "the reply is {}", limits::too_large());
        let mut entries = vec![0; length];
        stream.read_exact(&mut entries).context("receiving")?;
        if let Some(payload) = payload(&entries)? {
            return Reply::parse(payload);
        }
    }
    bail!("the host sends nothing but pings")
}

fn frame(payload: &[u8]) -> Vec<u8> {
    // An integer is 64 bits, low half first.
    let words = [TYPE_INTEGER, FIELD_KIND, KIND_DATA, 0, TYPE_STRING, FIELD_PAYLOAD, payload.len() as u32];
    let length = (size_of_val(&words) + payload.len()) as u32;
    [length].into_iter().chain(words).flat_map(u32::to_be_bytes).chain(payload.iter().copied()).collect()
}

/// The text of a data packet, or `None` for a ping. Entries come in any order.
fn payload(mut entries: &[u8]) -> Result<Option<&[u8]>> {
    fn word(entries: &mut &[u8]) -> Result<u32> {
        let (word, rest) = entries.split_first_chunk().context("a frame that is cut short")?;
        *entries = rest;
        Ok(u32::from_be_bytes(*word))
    }
    let (mut kind, mut text) = (KIND_DATA, None);
    while !entries.is_empty() {
        match (word(&mut entries)?, word(&mut entries)?, word(&mut entries)?) {
            (TYPE_INTEGER, field, low) => {
                word(&mut entries)?;
                kind = if field == FIELD_KIND { low } else { kind };
            }
            (TYPE_STRING, field, length) => {
                let bytes = entries.split_off(..length as usize).context("a frame that is cut short")?;
                text = if field == FIELD_PAYLOAD { Some(bytes) } else { text };
            }
            (other, ..) => bail!("an entry of the unknown type {other}"),
        }
    }
    if kind == KIND_DATA { text.context("a data packet with no text").map(Some) } else { Ok(None) }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use super::*;

    fn words(words: &[u32]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_be_bytes()).collect()
    }

    /// Gives the reply, and what the host was sent.
    fn ask(host_sends: &[u8]) -> (Result<Reply>, Vec<u8>) {
        let (mut guest, mut host) = UnixStream::pair().unwrap();
        host.write_all(host_sends).unwrap();
        host.shutdown(std::net::Shutdown::Write).unwrap();
        let reply = exchange(&mut guest, "info-get guestinfo.metadata");
        let mut sent = vec![0; 4 + 0x37];
        host.read_exact(&mut sent).unwrap();
        (reply, sent)
    }

    #[test]
    fn a_request_is_framed_and_its_reply_found_behind_a_ping_in_any_order() {
        let ping = words(&[16, 1, 1, 2, 0]);
        let reply = [words(&[32, 2, 2, 4]), b"1 hi".to_vec(), words(&[1, 1, 1, 0])].concat();
        let (reply, sent) = ask(&[ping, reply].concat());
        assert_eq!(reply.unwrap(), Reply::Value(b"hi".into()));
        assert_eq!(
            sent,
            [words(&[0x37, 1, 1, 1, 0, 2, 2, 0x1b]), b"info-get guestinfo.metadata".to_vec()].concat()
        );
    }

    #[test]
    fn a_broken_frame_is_an_error() {
        let whole = frame(b"1 hi");
        for cut in 0..whole.len() {
            assert!(ask(&whole[..cut]).0.is_err(), "{cut}");
        }
        assert!(ask(&words(&[u32::MAX])).0.unwrap_err().to_string().contains("16 MiB"));
        assert!(ask(&words(&[12, 2, 2, u32::MAX])).0.is_err());
        assert!(ask(&words(&[12, 9, 2, 0])).0.is_err());
    }

    #[test]
    fn a_shortage_of_buffers_is_waited_out_five_times() {
        let connects_after = |failures: usize| {
            let mut errors = std::iter::repeat_n(Errno::ENOBUFS, failures);
            from_a_privileged_port(|_| errors.next().map_or(Ok(()), |error| Err(error.into()))).is_ok()
        };
        assert_eq!([5, 6].map(connects_after), [true, false]);
    }

    #[test]
    fn the_source_port_counts_down_past_busy_ones() {
        let failing = |kind: ErrorKind, below: u32| {
            from_a_privileged_port(
                |port| if port < below || port == ANY { Ok(port) } else { Err(kind.into()) },
            )
            .ok()
        };
        assert_eq!(failing(ErrorKind::AddrInUse, 1000), Some(999));
        assert_eq!(failing(ErrorKind::ConnectionReset, 1016), Some(1015));
        assert_eq!(failing(ErrorKind::ConnectionReset, 1015), None);
        assert_eq!(failing(ErrorKind::PermissionDenied, 0), Some(ANY));
    }
}
