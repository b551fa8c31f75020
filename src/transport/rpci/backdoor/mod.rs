//! RPCI through VMware's I/O port, four bytes at a time. It needs no driver.

mod port;

use anyhow::{Context, Result, bail, ensure};

pub use port::cpu_says_vmware;

use super::{Reply, Transport};
use crate::base::limits;
use port::Port;

const MAGIC: u32 = 0x564d_5868;
const PORT: u32 = 0x5658;
const MESSAGE: u32 = 30;
const RPCI: u32 = 0x4943_5052;
const WITH_COOKIE: u32 = 0x8000_0000;

const SUCCESS: u32 = 0x01;
const REPLY_WAITING: u32 = 0x02;
/// The VM was suspended or moved, and the message under way is lost.
const CHECKPOINT: u32 = 0x10;
const MOST_RESTARTS: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Registers {
    eax: u32,
    ebx: u32,
    ecx: u32,
    edx: u32,
    esi: u32,
    edi: u32,
}

/// One `in` instruction.
trait Hypercall {
    fn call(&mut self, registers: Registers) -> Registers;
}

#[derive(Clone, Copy)]
enum Step {
    Open,
    SendSize,
    SendData,
    ReceiveSize,
    ReceiveData,
    Acknowledge,
    Close,
}

pub fn transport() -> Transport {
    let mut opened = None;
    Box::new(move |text, _| match &mut opened {
        Some(port) => exchange(port, text),
        empty => exchange(empty.insert(Port::open()?), text),
    })
}

fn exchange(port: &mut impl Hypercall, text: &str) -> Result<Reply> {
    let mut channel = Channel::open(port)?;
    restarting(|| channel.send(text.as_bytes())).context("sending")?;
    Reply::parse(&restarting(|| channel.receive()).context("receiving")?)
}

#[derive(Debug, thiserror::Error)]
#[error("a checkpoint keeps interrupting")]
struct Checkpoint;

fn restarting<T>(mut transfer: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 0..MOST_RESTARTS {
        match transfer() {
            Err(error) if error.is::<Checkpoint>() => {}
            outcome => return outcome,
        }
    }
    bail!(Checkpoint)
}

/// Closed when dropped: a VM has only 128 of them.
struct Channel<'a, H: Hypercall> {
    port: &'a mut H,
    /// The channel's number and cookie, in their registers.
    identity: Registers,
}

impl<'a, H: Hypercall> Channel<'a, H> {
    fn open(port: &'a mut H) -> Result<Self> {
        let mut open = |protocol| call(port, Registers::default(), Step::Open, protocol);
        let identity = open(RPCI | WITH_COOKIE).or_else(|_| open(RPCI)).context("opening a channel")?;
        Ok(Self { port, identity })
    }

    fn step(&mut self, step: Step, argument: u32) -> Result<Registers> {
        call(self.port, self.identity, step, argument)
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.step(Step::SendSize, bytes.len() as u32)?;
        for chunk in bytes.chunks(4) {
            let mut word = [0; 4];
            word[..chunk.len()].copy_from_slice(chunk);
            self.step(Step::SendData, u32::from_le_bytes(word))?;
        }
        Ok(())
    }

    fn receive(&mut self) -> Result<Vec<u8>> {
        let header = self.step(Step::ReceiveSize, 0)?;
        ensure!((header.ecx >> 16) & REPLY_WAITING != 0, "there is no reply");
        ensure!(header.edx >> 16 == Step::SendSize as u32, "the host sent something other than a size");
        let size = header.ebx as usize;
        ensure!(size <= limits::DOCUMENT_BYTES, "the reply is {}", limits::too_large());
        let mut bytes = Vec::with_capacity(size + 3);
        while bytes.len() < size {
            let data = self.step(Step::ReceiveData, SUCCESS)?;
            ensure!(data.edx >> 16 == Step::SendData as u32, "the host sent something other than data");
            bytes.extend(data.ebx.to_le_bytes());
        }
        bytes.truncate(size);
        self.step(Step::Acknowledge, SUCCESS)?;
        Ok(bytes)
    }
}

impl<H: Hypercall> Drop for Channel<'_, H> {
    fn drop(&mut self) {
        let _ = self.step(Step::Close, 0);
    }
}

fn call(port: &mut impl Hypercall, identity: Registers, step: Step, argument: u32) -> Result<Registers> {
    let (ecx, edx) = ((step as u32) << 16 | MESSAGE, identity.edx & 0xffff_0000 | PORT);
    let out = port.call(Registers { eax: MAGIC, ebx: argument, ecx, edx, ..identity });
    match out.ecx >> 16 {
        status if status & SUCCESS != 0 => Ok(out),
        status if status & CHECKPOINT != 0 => bail!(Checkpoint),
        status => bail!("the host answered with status {status:#x}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The host's side of the protocol. It echoes the request.
    #[derive(Default)]
    struct Host {
        knows_no_cookie: bool,
        /// The number of the call that fails, and its status.
        fault: Option<(usize, u32)>,
        calls: usize,
        open: bool,
        size: usize,
        request: Vec<u8>,
        unread: Vec<u8>,
    }

    impl Hypercall for Host {
        fn call(&mut self, given: Registers) -> Registers {
            assert_eq!((given.eax, given.ecx & 0xffff, given.edx & 0xffff), (0x564d_5868, 30, 0x5658));
            let answer = |status: u32, ebx: u32, kind: u32| Registers {
                ebx,
                ecx: status << 16,
                edx: kind << 16,
                ..given
            };
            self.calls += 1;
            if let Some((_, status)) = self.fault.filter(|(call, _)| *call == self.calls) {
                return answer(status, 0, 0);
            }
            let cookie = if self.knows_no_cookie { 0 } else { 0xc00c };
            if given.ecx >> 16 == 0 {
                self.open = given.ebx == if self.knows_no_cookie { 0x4943_5052 } else { 0xc943_5052 };
                return Registers { esi: cookie, edi: cookie * 2, ..answer(self.open.into(), 0, 7) };
            }
            assert_eq!((self.open, given.edx >> 16, given.esi, given.edi), (true, 7, cookie, cookie * 2));
            match given.ecx >> 16 {
                1 => (self.size, self.request) = (given.ebx as usize, Vec::new()),
                2 => self.request.extend(given.ebx.to_le_bytes()),
                3 => {
                    self.unread = [b"1 ", &self.request[..self.size], &[0; 3]].concat();
                    return answer(0x83, self.size as u32 + 2, 1);
                }
                4 => {
                    return answer(
                        1,
                        u32::from_le_bytes(*self.unread.drain(..4).as_slice().first_chunk().unwrap()),
                        2,
                    );
                }
                5 => assert!(self.unread.len() < 4),
                _ => self.open = false,
            }
            answer(0x81, 0, 0)
        }
    }

    #[test]
    fn requests_of_any_length_go_round_with_or_without_a_cookie() {
        for (text, knows_no_cookie) in [("", false), ("a", true), ("abcd", false), ("abcdefg", true)] {
            let mut host = Host { knows_no_cookie, ..Host::default() };
            assert_eq!(exchange(&mut host, text).unwrap(), Reply::Value(text.into()));
            assert!(!host.open);
        }
    }

    #[test]
    fn a_checkpoint_at_any_step_restarts_the_transfer_and_a_failure_closes_the_channel() {
        // The calls between opening and closing.
        for call in 2..=8 {
            let mut host = Host { fault: Some((call, CHECKPOINT)), ..Host::default() };
            assert_eq!(exchange(&mut host, "abcde").unwrap(), Reply::Value(b"abcde".into()), "{call}");
            let mut host = Host { fault: Some((call, 0)), ..Host::default() };
            assert!(exchange(&mut host, "abcde").is_err() && !host.open, "{call}");
        }
    }

    #[test]
    fn a_port_that_leaves_the_registers_alone_as_qemus_does_is_an_error() {
        struct Qemu;
        impl Hypercall for Qemu {
            fn call(&mut self, given: Registers) -> Registers {
                Registers { eax: u32::MAX, ..given }
            }
        }
        assert_eq!(exchange(&mut Qemu, "a").unwrap_err().to_string(), "opening a channel");
    }
}
