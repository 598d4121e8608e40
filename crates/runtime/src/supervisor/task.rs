//! A task as the supervisor holds it.

use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use jiff::Timestamp;
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::output::Output;
use super::protocol::{ENDED, Ended, Launch, STARTED, Started, TASKS};
use crate::process::ProcessId;
use crate::{Context, Error, TaskId, files};

/// The exit codes of reaped children, by pid.
pub type Exits = HashMap<i32, i32>;

pub struct Supervised {
    dir: PathBuf,
    /// The launcher at first, and then the process that it started.
    pid: i32,
    pidfd: OwnedFd,
    launch: Option<Launching>,
    pub output: Output,
    /// The length of the log beyond which the server wants to be told.
    pub awaited_length: Option<u64>,
}

struct Launching {
    pid_file: PathBuf,
    since: Timestamp,
}

pub enum Progress {
    Started,
    Ended,
}

fn dir_of(id: &TaskId) -> PathBuf {
    Path::new(TASKS).join(id.as_str())
}

impl Supervised {
    /// Starts the launcher, or records why that failed.
    pub fn launch(launch: &Launch) -> Option<Self> {
        let dir = dir_of(&launch.id);
        Self::spawn(launch, dir.clone()).inspect_err(|error| record_end(&dir, None, Some(error.to_string()))).ok()
    }

    fn spawn(launch: &Launch, dir: PathBuf) -> Result<Self, Error> {
        let (output, [stdout, stderr]) = Output::create(&dir)?;
        let launching = Launching { pid_file: dir.join(&launch.pid_file), since: Timestamp::now() };
        let mut command = Command::new(&launch.program);
        command.args(&launch.args).current_dir(&dir).stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        let pid = Pid::from_child(&command.spawn().context("run", &launch.program)?);
        let pidfd = pidfd_open(pid, PidfdFlags::empty()).context("watch", &launch.program)?;
        Ok(Self { dir, pid: pid.as_raw_pid(), pidfd, launch: Some(launching), output, awaited_length: None })
    }

    /// Takes over a task of an earlier supervisor, or records that it has gone.
    pub fn adopt(id: &TaskId) -> Option<Self> {
        let dir = dir_of(id);
        let started: Started = files::read_record(&dir.join(STARTED)).filter(|_| !dir.join(ENDED).exists())?;
        let process = started.process.and_then(|process| Some((process.pid, process.open()?)));
        let Some((pid, pidfd)) = process else {
            record_end(&dir, None, None);
            return None;
        };
        let output = Output::open(&dir).inspect_err(|error| super::report(error)).ok()?;
        Some(Self { dir, pid, pidfd, launch: None, output, awaited_length: None })
    }

    pub fn is_launching(&self) -> bool {
        self.launch.is_some()
    }

    pub fn pidfd(&self) -> BorrowedFd<'_> {
        self.pidfd.as_fd()
    }

    pub fn is_among(&self, exits: &Exits) -> bool {
        exits.contains_key(&self.pid)
    }

    pub fn abort_launch(&self) {
        if self.is_launching() {
            // This fails only for a launcher that has just ended.
            let _ = pidfd_send_signal(&self.pidfd, Signal::KILL);
        }
    }

    /// Acts on the exit of the watched process.
    pub fn advance(&mut self, exits: &mut Exits) -> Progress {
        let code = exits.remove(&self.pid);
        let Some(launch) = self.launch.take() else { return self.end(code) };
        let pid = std::fs::read_to_string(&launch.pid_file).ok().and_then(|text| text.trim().parse().ok());
        let Some(pid) = pid.filter(|_| code == Some(0)) else {
            record_end(&self.dir, None, Some(self.output.take_errors()));
            return Progress::Ended;
        };
        // A short process may have been reaped before its launcher.
        let early_exit = exits.remove(&pid);
        let process = ProcessId::of(pid).filter(|_| early_exit.is_none());
        let pidfd = process.as_ref().and_then(ProcessId::open);
        let recorded = files::write_record(&self.dir.join(STARTED), &Started { at: launch.since, process });
        match (pidfd, recorded) {
            (Some(pidfd), Ok(())) => {
                (self.pid, self.pidfd) = (pid, pidfd);
                Progress::Started
            }
            (None, Ok(())) => self.end(early_exit),
            // Nobody could find the process again, so the server is left to empty its cgroup.
            (_, Err(error)) => {
                record_end(&self.dir, None, Some(error.to_string()));
                Progress::Ended
            }
        }
    }

    fn end(&mut self, code: Option<i32>) -> Progress {
        self.output.drain();
        record_end(&self.dir, code, None);
        Progress::Ended
    }
}

fn record_end(dir: &Path, code: Option<i32>, launch_error: Option<String>) {
    if let Err(error) = files::write_record(&dir.join(ENDED), &Ended { at: Timestamp::now(), code, launch_error }) {
        super::report(&error);
    }
}
