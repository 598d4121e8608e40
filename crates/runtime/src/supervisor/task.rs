//! A task as the supervisor holds it.

use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use jiff::Timestamp;
use rustix::fs::{Mode, OFlags, open};
use rustix::process::{Pid, PidfdFlags, Signal, getpgid, getpgrp, kill_process_group, pidfd_open, pidfd_send_signal};

use super::console::{self, Console, TerminalSocket};
use super::output::Output;
use super::protocol::{ENDED, Ended, Launch, Role, STARTED, Started, TASKS};
use crate::process::{ProcessId, unreaped_exit_code};
use crate::{Context, Error, TaskId, descriptors, files};

/// The exit codes of reaped children, by pid.
pub type Exits = HashMap<i32, i32>;

pub struct Supervised {
    dir: PathBuf,
    /// The launcher at first, and then the process that it started.
    pid: i32,
    pidfd: OwnedFd,
    launch: Option<Launching>,
    /// Whether somebody else may reap the process, and its pid be used again.
    is_adopted: bool,
    /// Absent for a command.
    pub output: Option<Output>,
    /// The length of the log beyond which the server wants to be told.
    pub awaited_length: Option<u64>,
}

struct Launching {
    pid_file: PathBuf,
    since: Timestamp,
    terminal: Option<TerminalSocket>,
    aborted: bool,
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
        let mut command = Command::new(&launch.program);
        command.args(&launch.args).current_dir(&dir).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let (output, terminal) = connect(&mut command, &launch.role, &dir)?;
        if let Some(score) = launch.oom_score_adj {
            set_oom_score_adj(&mut command, score);
        }
        let pid_file = dir.join(&launch.pid_file);
        let launching = Launching { pid_file, since: Timestamp::now(), terminal, aborted: false };
        let pid = Pid::from_child(&command.spawn().context("run", &launch.program)?);
        let pidfd = pidfd_open(pid, PidfdFlags::empty()).context("watch", &launch.program)?;
        Ok(Self {
            dir,
            pid: pid.as_raw_pid(),
            pidfd,
            launch: Some(launching),
            is_adopted: false,
            output,
            awaited_length: None,
        })
    }

    /// Takes over a task of an earlier supervisor, or records that it has gone.
    pub fn adopt(id: &TaskId, console: Option<Console>) -> Option<Self> {
        let dir = dir_of(id);
        let started: Started = files::read_record(&dir.join(STARTED)).filter(|_| !dir.join(ENDED).exists())?;
        let process = started.process.and_then(|process| Some((process.pid, process.open()?)));
        let Some((pid, pidfd)) = process else {
            record_end(&dir, None, None);
            return None;
        };
        let mut output = Output::open(&dir).inspect_err(|error| super::report(error)).ok()?;
        output.console = console;
        Some(Self { dir, pid, pidfd, launch: None, is_adopted: true, output: Some(output), awaited_length: None })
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

    pub fn is_command(&self) -> bool {
        self.output.is_none()
    }

    /// Ends a container's launcher, or a command with its process group. Signals fail only for what has just ended.
    pub fn abort(&mut self) {
        match (self.is_command(), &mut self.launch) {
            // Killing the launcher could leave the command running, unknown to anybody.
            (true, Some(launch)) if !launch.aborted => launch.aborted = true,
            (_, Some(_)) => drop(pidfd_send_signal(&self.pidfd, Signal::KILL)),
            (true, None) => self.kill_with_group(),
            (false, None) => {}
        }
    }

    /// The pid is that of an unreaped child, so it cannot have been reused. Under runc it does not lead its group.
    fn kill_with_group(&self) {
        let group = Pid::from_raw(self.pid).and_then(|pid| getpgid(Some(pid)).ok());
        let _ = group.filter(|group| *group != getpgrp()).map(|group| kill_process_group(group, Signal::KILL));
        let _ = pidfd_send_signal(&self.pidfd, Signal::KILL);
    }

    pub fn attach(&mut self, mailbox: &Path, for_good: bool) {
        let Some(output) = &mut self.output else { return };
        output.become_eager();
        let handle = output.console.as_ref().map(|console| console.handle.as_fd());
        // A client that has gone already takes nothing with it.
        if descriptors::post(&self.dir.join(mailbox), handle.as_slice()).is_ok() && for_good {
            output.console = None;
        }
    }

    /// Acts on the exit of the watched process.
    pub fn advance(&mut self, exits: &mut Exits) -> Progress {
        // A quick process can end while its parent is still one of the runtime's helpers, which leaves it to us.
        let code = exits.remove(&self.pid).or_else(|| unreaped_exit_code(self.pid).filter(|_| !self.is_adopted));
        let Some(launch) = self.launch.take() else { return self.end(code) };
        let pid = std::fs::read_to_string(&launch.pid_file).ok().and_then(|text| text.trim().parse().ok());
        let Some(pid) = pid.filter(|_| code == Some(0)) else {
            record_end(&self.dir, None, Some(self.output.as_mut().map(Output::take_errors).unwrap_or_default()));
            return Progress::Ended;
        };
        if let (Some(socket), Some(output)) = (launch.terminal, &mut self.output) {
            output.console = socket.collect().and_then(Console::new).inspect_err(|error| super::report(error)).ok();
        }
        // A short process may have been reaped before its launcher.
        let early_exit = exits.remove(&pid);
        let process = ProcessId::of(pid).filter(|_| early_exit.is_none());
        let pidfd = process.as_ref().and_then(ProcessId::open);
        let recorded = files::write_record(&self.dir.join(STARTED), &Started { at: launch.since, process });
        match (pidfd, recorded) {
            (Some(pidfd), Ok(())) => {
                (self.pid, self.pidfd) = (pid, pidfd);
                if launch.aborted {
                    self.abort();
                }
                Progress::Started
            }
            (None, Ok(())) => self.end(early_exit),
            // Nobody could find the process again.
            (pidfd, Err(error)) => {
                let _ = pidfd.map(|pidfd| pidfd_send_signal(pidfd, Signal::KILL));
                record_end(&self.dir, None, Some(error.to_string()));
                Progress::Ended
            }
        }
    }

    fn end(&mut self, code: Option<i32>) -> Progress {
        self.output.iter_mut().for_each(Output::drain);
        record_end(&self.dir, code, None);
        Progress::Ended
    }
}

/// Sets the launcher's standard streams, which a process without a terminal inherits.
fn connect(launcher: &mut Command, role: &Role, dir: &Path) -> Result<(Option<Output>, Option<TerminalSocket>), Error> {
    match role {
        Role::Container(stdio) => {
            let (mut output, [stdout, stderr]) = Output::create(dir)?;
            launcher.stdout(stdout).stderr(stderr);
            if stdio.stdin && !stdio.tty {
                let (reader, writer) = console::pipe().context("create a pipe for", dir)?;
                launcher.stdin(reader);
                output.console = Some(Console::new(writer).context("create a pipe for", dir)?);
            }
            Ok((Some(output), stdio.tty.then(|| TerminalSocket::listen(dir)).transpose()?))
        }
        Role::Command { tty: false } => {
            let [stdin, stdout, stderr] = console::hand_over_pipes(dir)?;
            launcher.stdin(stdin).stdout(stdout).stderr(stderr);
            Ok((None, None))
        }
        Role::Command { tty: true } => Ok((None, None)),
    }
}

/// Takes effect before the launcher runs, since its children copy the score when they are forked.
#[allow(unsafe_code)]
fn set_oom_score_adj(launcher: &mut Command, score: i32) {
    let score = score.to_string();
    let write = move || {
        let file = open(c"/proc/self/oom_score_adj", OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
        rustix::io::write(file, score.as_bytes())?;
        Ok(())
    };
    // SAFETY: the closure makes only system calls, and neither allocates nor locks.
    unsafe { launcher.pre_exec(write) };
}

fn record_end(dir: &Path, code: Option<i32>, launch_error: Option<String>) {
    if let Err(error) = files::write_record(&dir.join(ENDED), &Ended { at: Timestamp::now(), code, launch_error }) {
        super::report(&error);
    }
}

#[cfg(test)]
mod tests {
    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::process::{WaitOptions, waitpid};

    use super::*;

    #[test]
    fn an_exit_counts_before_the_process_becomes_our_child() {
        let dir = tempfile::tempdir().unwrap();
        let quick = "until grep -q sleep /proc/$PPID/comm; do :; done; exit 7";
        let script =
            format!("(sh -c '{quick}' & echo $! >pid; exec sleep 60) & echo $! >helper; until [ -s pid ]; do :; done");
        let launch = Launch {
            id: TaskId::from("quick".to_owned()),
            program: "sh".into(),
            args: vec!["-c".into(), script],
            pid_file: "pid".into(),
            role: Role::Command { tty: true },
            oom_score_adj: None,
        };
        let mut task = Supervised::spawn(&launch, dir.path().into()).unwrap();
        waitpid(Pid::from_raw(task.pid), WaitOptions::empty()).unwrap();
        assert!(matches!(task.advance(&mut Exits::from([(task.pid, 0)])), Progress::Started));

        poll(&mut [PollFd::from_borrowed_fd(task.pidfd(), PollFlags::IN)], None).unwrap();
        task.advance(&mut Exits::new());
        let helper = std::fs::read_to_string(dir.path().join("helper")).unwrap().trim().parse().unwrap();
        ProcessId::of(helper).unwrap().signal(Signal::KILL);
        assert_eq!(files::read_record::<Ended>(&dir.path().join(ENDED)).unwrap().code, Some(7));
    }
}
