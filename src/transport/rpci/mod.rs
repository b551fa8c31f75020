//! RPCI, VMware's text protocol between guest and host, over whichever transport works.

#[cfg(target_arch = "x86_64")]
mod backdoor;
mod tool;
mod vsock;

use anyhow::{Result, anyhow};
use slog::{Logger, debug};

use crate::base::Deadline;
use crate::system::Machine;

/// The host drops longer requests.
const LONGEST_REQUEST: usize = 64 << 10;

#[derive(Debug, PartialEq, Eq)]
pub enum Reply {
    Value(Vec<u8>),
    NoValue,
    /// The VM demands a privileged caller, which not every transport can prove to be.
    Denied,
    Refused(String),
}

impl Reply {
    /// From the wire: `1 VALUE` or `0 REASON`.
    fn parse(raw: &[u8]) -> Result<Self> {
        match raw {
            [b'1', b' ', value @ ..] | [b'1', value @ ..] => Ok(Self::Value(value.to_vec())),
            [b'0', reason @ ..] => Ok(Self::refusal(&String::from_utf8_lossy(reason))),
            _ => Err(anyhow!("a reply that is not RPCI")),
        }
    }

    fn refusal(reason: &str) -> Self {
        match reason.trim_matches(|c: char| c.is_whitespace() || c == '\0') {
            reason if reason.contains("No value found") => Self::NoValue,
            reason if reason.contains("Permission denied") => Self::Denied,
            reason => Self::Refused(reason.chars().take(200).collect()),
        }
    }
}

/// Sends one request. An error means that the host was not reached.
type Transport = Box<dyn FnMut(&str, Deadline) -> Result<Reply>>;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("Permission denied: this VM answers only root, over vsock or through vmtoolsd")]
    Denied,
    #[error("the host refused: {0}")]
    Refused(String),
    #[error("the host cannot be reached: {0}")]
    Unreachable(String),
    #[error("this is not VMware's CPU, and neither `vmware-rpctool` nor `vmtoolsd` is on PATH")]
    NoTransport,
}

pub struct Rpci {
    /// Each with its name. The one that answered last is first.
    transports: Vec<(&'static str, Transport)>,
    deadline: Deadline,
    log: Logger,
}

impl Rpci {
    /// Opens nothing yet. The built-in transports are offered only on VMware's own virtual hardware.
    pub fn new(machine: &Machine, deadline: Deadline, log: &Logger) -> Self {
        let mut transports = Vec::new();
        if is_vmware_hardware(machine) {
            transports.push(("vsock", vsock::transport()));
            #[cfg(target_arch = "x86_64")]
            transports.push(("the backdoor", backdoor::transport()));
        }
        transports.extend(tool::installed());
        Self { transports, deadline, log: log.clone() }
    }

    /// A host that has these keys, and is reached through no channel. For fuzzing.
    pub fn holding(keys: Vec<(String, Vec<u8>)>, log: &Logger) -> Self {
        let answer = move |request: &str, _| {
            let found = keys.iter().find(|(key, _)| request.strip_prefix("info-get ") == Some(key));
            Ok(found.map_or(Reply::NoValue, |(_, value)| Reply::Value(value.clone())))
        };
        let deadline = Deadline::after(std::time::Duration::ZERO);
        Self { transports: vec![("memory", Box::new(answer))], deadline, log: log.clone() }
    }

    pub fn has_transport(&self) -> bool {
        !self.transports.is_empty()
    }

    /// The value of `guestinfo.KEY`, or `None` if there is no such key.
    pub fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.request(&format!("info-get guestinfo.{key}"))
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Error> {
        self.request(&format!("info-set guestinfo.{key} {value}")).map(drop)
    }

    pub fn request(&mut self, text: &str) -> Result<Option<Vec<u8>>, Error> {
        if text.len() > LONGEST_REQUEST {
            return Err(Error::Refused("the request is longer than the limit of 64 KiB".into()));
        }
        let (mut denied, mut causes) = (false, Vec::new());
        for index in 0..self.transports.len() {
            let (name, transport) = &mut self.transports[index];
            let outcome = match transport(text, self.deadline) {
                Ok(Reply::Value(value)) => Ok(Some(value)),
                Ok(Reply::NoValue) => Ok(None),
                Ok(Reply::Refused(reason)) => Err(Error::Refused(reason)),
                Ok(Reply::Denied) => {
                    debug!(self.log, "{name}: Permission denied");
                    denied = true;
                    continue;
                }
                Err(error) => {
                    debug!(self.log, "{name}: {error:#}");
                    causes.push(format!("{name}: {error:#}"));
                    continue;
                }
            };
            self.transports[..=index].rotate_right(1);
            return outcome;
        }
        Err(match (denied, causes.is_empty()) {
            (true, _) => Error::Denied,
            (_, true) => Error::NoTransport,
            _ => Error::Unreachable(causes.join("; ")),
        })
    }
}

/// DMI can be set to anything, and QEMU answers on VMware's port, so on x86 only the CPU is believed.
pub fn is_vmware_hardware(machine: &Machine) -> bool {
    #[cfg(target_arch = "x86_64")]
    let says_vmware = backdoor::cpu_says_vmware;
    #[cfg(not(target_arch = "x86_64"))]
    let says_vmware = || machine.dmi("sys_vendor").is_some_and(|vendor| vendor.starts_with("VMware"));
    machine.is_real() && says_vmware()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_key_and_a_denial_are_different_replies() {
        assert_eq!(Reply::parse(b"1 a b").unwrap(), Reply::Value(b"a b".into()));
        assert_eq!(Reply::parse(b"1").unwrap(), Reply::Value(Vec::new()));
        assert_eq!(Reply::parse(b"0 No value found").unwrap(), Reply::NoValue);
        assert_eq!(Reply::parse(b"0 Permission denied\0").unwrap(), Reply::Denied);
        assert_eq!(Reply::parse(b"0 Unknown command").unwrap(), Reply::Refused("Unknown command".into()));
        assert!(Reply::parse(b"").is_err());
    }
}
