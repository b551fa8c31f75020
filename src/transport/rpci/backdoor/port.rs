//! The port itself. This is the only `unsafe` code in Firstlight.
#![allow(unsafe_code, reason = "port I/O has no safe form")]

use std::arch::asm;
use std::arch::x86_64::__cpuid;

use anyhow::{Context, Result, ensure};
use nix::libc;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork};

use super::{Hypercall, MAGIC, PORT, Registers};

const GET_VERSION: u32 = 10;

pub fn cpu_says_vmware() -> bool {
    let has_hypervisor = __cpuid(1).ecx & (1 << 31) != 0;
    let vendor = __cpuid(0x4000_0000);
    has_hypervisor
        && [vendor.ebx, vendor.ecx, vendor.edx].map(u32::to_le_bytes).as_flattened() == b"VMwareVMware"
}

/// Proof that the `in` instruction does not fault here.
pub struct Port(());

impl Port {
    pub fn open() -> Result<Self> {
        ensure!(cpu_says_vmware(), "the CPU is not VMware's");
        // SAFETY: `iopl` touches no memory. Kernel lockdown refuses it, and VMware usually answers anyway.
        unsafe { libc::iopl(3) };
        // A VM can restrict the port to the kernel, and then it raises SIGSEGV. A child takes that risk.
        // SAFETY: the child runs one instruction and `_exit`, so no lock of another thread matters.
        match unsafe { fork() }.context("starting a probe")? {
            ForkResult::Child => {
                let question = Registers { eax: MAGIC, ecx: GET_VERSION, edx: PORT, ..Registers::default() };
                let version = Self(()).call(question);
                // SAFETY: `_exit` is async-signal-safe, and runs none of the parent's handlers.
                unsafe { libc::_exit((version.ebx != MAGIC).into()) }
            }
            ForkResult::Parent { child } => {
                let status = waitpid(child, None).context("waiting for a probe")?;
                ensure!(matches!(status, WaitStatus::Exited(_, 0)), "this VM does not let programs use it");
                Ok(Self(()))
            }
        }
    }
}

impl Hypercall for Port {
    fn call(&mut self, registers: Registers) -> Registers {
        let Registers { mut eax, ebx, mut ecx, mut edx, mut esi, mut edi } = registers;
        let mut rbx = u64::from(ebx);
        // SAFETY: `open` showed that the hypervisor takes this instruction. For the commands used here
        // it changes only these six registers. The compiler reserves rbx, so that is swapped in and out.
        unsafe {
            asm!(
                "xchg r8, rbx", "in eax, dx", "xchg r8, rbx",
                inout("r8") rbx, inout("eax") eax, inout("ecx") ecx,
                inout("edx") edx, inout("esi") esi, inout("edi") edi,
                options(nostack),
            );
        }
        Registers { eax, ebx: rbx as u32, ecx, edx, esi, edi }
    }
}
