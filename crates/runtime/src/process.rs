//! Names a process in a way that neither a reused pid nor a reboot can confuse.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

pub use rustix::process::Signal;
use rustix::process::{Pid, PidfdFlags, pidfd_open, pidfd_send_signal};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProcessId {
    pub pid: i32,
    start_ticks: u64,
    boot: String,
}

impl ProcessId {
    pub fn of(pid: i32) -> Option<Self> {
        let start_ticks = stat_field(pid, 22)?.parse().ok()?;
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned();
        Some(Self { pid, start_ticks, boot })
    }

    /// A pidfd, if the process still exists.
    pub fn open(&self) -> Option<OwnedFd> {
        let pidfd = pidfd_open(Pid::from_raw(self.pid)?, PidfdFlags::empty()).ok()?;
        (Self::of(self.pid).as_ref() == Some(self)).then_some(pidfd)
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(pidfd) = self.open() {
            // This fails only for a process that has just ended.
            let _ = pidfd_send_signal(pidfd, signal);
        }
    }
}

/// The exit code of a process that has ended and that its parent has not reaped: 128 plus the signal if it was killed.
pub(crate) fn unreaped_exit_code(pid: i32) -> Option<i32> {
    let status = ExitStatus::from_raw(stat_field(pid, 52)?.parse().ok()?);
    status.code().or(status.signal().map(|signal| 128 + signal))
}

/// `number` is the field's in proc_pid_stat(5).
fn stat_field(pid: i32, number: usize) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The second field is the program's name, which may hold any byte.
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split_whitespace().nth(number - 3).map(String::from)
}

const SIGNAL_NAMES: [(&str, Signal); 16] = [
    ("ABRT", Signal::ABORT),
    ("ALRM", Signal::ALARM),
    ("CONT", Signal::CONT),
    ("HUP", Signal::HUP),
    ("INT", Signal::INT),
    ("KILL", Signal::KILL),
    ("PIPE", Signal::PIPE),
    ("PWR", Signal::POWER),
    ("QUIT", Signal::QUIT),
    ("STOP", Signal::STOP),
    ("TERM", Signal::TERM),
    ("TSTP", Signal::TSTP),
    ("URG", Signal::URG),
    ("USR1", Signal::USR1),
    ("USR2", Signal::USR2),
    ("WINCH", Signal::WINCH),
];

/// Reads a signal as images write it: `SIGQUIT`, `quit`, `3` or `SIGRTMIN+3`.
pub fn parse_signal(text: &str) -> Option<Signal> {
    let text = text.to_ascii_uppercase();
    let name = text.strip_prefix("SIG").unwrap_or(&text);
    if let Some((_, signal)) = SIGNAL_NAMES.iter().find(|(known, _)| *known == name) {
        return Some(*signal);
    }
    let number = match name.strip_prefix("RTMIN") {
        Some("") => libc::SIGRTMIN(),
        Some(offset) => libc::SIGRTMIN() + i32::from(offset.parse::<u8>().ok()?),
        None => name.parse().ok()?,
    };
    Signal::from_named_raw(number).or_else(|| real_time_signal(number))
}

#[allow(unsafe_code)]
fn real_time_signal(number: i32) -> Option<Signal> {
    // SAFETY: the number is not zero, and lies above those that libc keeps for itself.
    (libc::SIGRTMIN()..=libc::SIGRTMAX()).contains(&number).then(|| unsafe { Signal::from_raw_unchecked(number) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signals_are_read_in_every_spelling() {
        let cases =
            [("SIGQUIT", Some(3)), ("quit", Some(3)), ("9", Some(9)), ("SIGRTMIN+3", Some(libc::SIGRTMIN() + 3))];
        for (text, number) in cases.into_iter().chain(["", "0", "SIGNOPE", "RTMIN+99", "-1"].map(|text| (text, None))) {
            assert_eq!(parse_signal(text).map(Signal::as_raw), number, "{text}");
        }
    }

    #[test]
    fn a_reused_pid_is_another_process() {
        let this = ProcessId::of(rustix::process::getpid().as_raw_pid()).unwrap();
        assert!(this.open().is_some());
        assert!(ProcessId { start_ticks: this.start_ticks + 1, ..this.clone() }.open().is_none());
        assert!(ProcessId { boot: "earlier".into(), ..this }.open().is_none());
    }
}
