//! Process 1 of a PID namespace that containers share. It only lets the kernel reap orphans.
//!
//! Its neighbours can see its root, its binary and its memory, so it is a container without rights, and not a copy of
//! Skerry: a static program of a few instructions, which this module writes out as a layer.

use std::fs;
use std::path::Path;

use crate::{Capabilities, ContainerSpec, Context, Error, Limits, Sandbox, Security, UserSpec, files};

const PROGRAM: &str = "pause";
const NOBODY: &str = "65535";
const LOAD_ADDRESS: u64 = 0x40_0000;
const HEADER_SIZE: u16 = 64;
const SEGMENT_SIZE: u16 = 56;

/// Writes the layer below `dir`, unless it is there.
pub(crate) fn install(dir: &Path) -> Result<(), Error> {
    let (layer, program) = (dir.join(PROGRAM), executable());
    let (path, draft) = (layer.join(PROGRAM), dir.join("pause.draft"));
    if fs::read(&path).is_ok_and(|present| present == program) {
        return Ok(());
    }
    files::create_dir(&layer, 0o755)?;
    fs::write(&draft, program).context("write", &draft)?;
    files::set_mode(&draft, 0o755)?;
    fs::rename(&draft, &path).context("write", &path)
}

pub(crate) fn spec(dir: &Path, sandbox: Sandbox) -> ContainerSpec {
    ContainerSpec {
        sandbox,
        layers: vec![dir.join(PROGRAM)],
        args: vec![format!("/{PROGRAM}")],
        env: vec!["HOME=/".into()],
        working_dir: "/".into(),
        user: UserSpec { user: Some(NOBODY.into()), group: Some(NOBODY.into()), ..UserSpec::default() },
        mounts: Vec::new(),
        // All of its neighbours die with it, and killing it frees nothing.
        limits: Limits { oom_score_adj: -998, ..Limits::default() },
        security: Security {
            capabilities: Capabilities::NONE,
            read_only_root: true,
            no_new_privileges: true,
            ..Security::default()
        },
        processes: Default::default(),
        stdio: Default::default(),
    }
}

/// A little-endian, 64-bit ELF file whose one segment is the file itself.
fn executable() -> Vec<u8> {
    let headers = u64::from(HEADER_SIZE + SEGMENT_SIZE);
    let size = headers + code().len() as u64;
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    file.extend([libc::ET_EXEC, MACHINE].map(u16::to_le_bytes).as_flattened());
    file.extend(libc::EV_CURRENT.to_le_bytes());
    // The entry point, and where the segments and the sections are listed; no flags.
    file.extend([LOAD_ADDRESS + headers, HEADER_SIZE.into(), 0].map(u64::to_le_bytes).as_flattened());
    file.extend(0_u32.to_le_bytes());
    // One segment, and no sections.
    file.extend([HEADER_SIZE, SEGMENT_SIZE, 1, 0, 0, 0].map(u16::to_le_bytes).as_flattened());
    file.extend([libc::PT_LOAD, libc::PF_R | libc::PF_X].map(u32::to_le_bytes).as_flattened());
    // Its offset, its two addresses, its sizes in the file and in memory, and its alignment.
    file.extend([0, LOAD_ADDRESS, LOAD_ADDRESS, size, size, 0x1_0000].map(u64::to_le_bytes).as_flattened());
    file.extend(code());
    file
}

const CODE_SIZE: usize = 128;

#[allow(unsafe_code)]
fn code() -> &'static [u8] {
    // SAFETY: the assembly below defines the symbol, in read-only data, and pads it to exactly this size.
    unsafe extern "C" {
        safe static SKERRY_PAUSE: [u8; CODE_SIZE];
    }
    &SKERRY_PAUSE
}

/// Assembles instructions as data. They ignore SIGCHLD, so that no child stays as a zombie, and then sleep for ever.
macro_rules! pause_program {
    ($($line:literal),+ $(,)?) => {
        #[allow(unsafe_code)]
        mod program {
            std::arch::global_asm!(
                ".pushsection .rodata",
                ".balign 8",
                ".globl SKERRY_PAUSE",
                ".hidden SKERRY_PAUSE",
                "SKERRY_PAUSE:",
                $($line,)+
                // The kernel's `struct sigaction`, with only a handler.
                ".balign 8",
                "3: .quad {ignore}, 0, 0, 0",
                ".org SKERRY_PAUSE + {size}",
                ".popsection",
                sigaction = const libc::SYS_rt_sigaction,
                poll = const libc::SYS_ppoll,
                signal = const libc::SIGCHLD,
                ignore = const libc::SIG_IGN,
                size = const super::CODE_SIZE,
            );
        }
    };
}

#[cfg(target_arch = "x86_64")]
const MACHINE: u16 = libc::EM_X86_64;
#[cfg(target_arch = "x86_64")]
pause_program!(
    "mov eax, {sigaction}; mov edi, {signal}; lea rsi, [rip + 3f]; xor edx, edx; mov r10d, 8; syscall",
    "2: mov eax, {poll}; xor edi, edi; xor esi, esi; xor r10d, r10d; syscall",
    "jmp 2b",
);

#[cfg(target_arch = "aarch64")]
const MACHINE: u16 = libc::EM_AARCH64;
#[cfg(target_arch = "aarch64")]
pause_program!(
    "mov x8, {sigaction}; mov x0, {signal}; adr x1, 3f; mov x2, 0; mov x3, 8; svc 0",
    "2: mov x8, {poll}; mov x0, 0; mov x1, 0; mov x3, 0; svc 0",
    "b 2b",
);
