//! A background process in a sandbox.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};

use crate::sandbox::{Sandbox, read_pid};
use crate::wait::{PATIENCE, eventually};

/// Killed when dropped; prints its output if that happens in a panic.
pub struct Process {
    command: String,
    child: Child,
    pid: u32,
    started: Instant,
    log: PathBuf,
    /// Sends the signal named by `$SIGNAL`, from inside the sandbox, where `pid` has its meaning.
    kill: Command,
}

impl Process {
    pub(crate) fn spawn(sandbox: &Sandbox, command: &str) -> Result<Self> {
        let (file, log) = tempfile::Builder::new().suffix(".log").prefix("").tempfile_in(sandbox.path(""))?.keep()?;
        let mut bash = sandbox.command("bash");
        bash.args(["-c", &format!("echo $$; exec >&2 {command}")]).process_group(0);
        let mut child = bash.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(file).spawn()?;
        let pid = read_pid(&mut child).with_context(|| format!("cannot start `{command}`: {}", read(&log)))?;
        let mut kill = sandbox.command("bash");
        kill.args(["-c", &format!("kill -s $SIGNAL {pid}")]).stderr(Stdio::null());
        Ok(Self { command: command.to_owned(), child, pid, started: Instant::now(), log, kill })
    }

    /// The pid as the sandbox's commands see it.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// The file that gets standard output and standard error.
    pub fn log(&self) -> &Path {
        &self.log
    }

    pub fn output(&self) -> String {
        read(&self.log)
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits until the process has printed `text`, and returns how long after its start that was.
    pub fn printed(&mut self, text: &str) -> Result<Duration> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let running = self.is_running();
            let output = self.output();
            if output.contains(text) {
                return Ok(self.started.elapsed());
            }
            ensure!(running, "`{}` ended:\n{output}", self.command);
            if Instant::now() > deadline {
                bail!("`{}` did not print {text:?}:\n{output}", self.command);
            }
            thread::sleep(Duration::from_millis(2));
        }
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        self.printed(text).expect("the text is printed");
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        eventually(|| self.child.try_wait()?.with_context(|| format!("`{}` still runs", self.command)))
    }

    /// Sends a signal, such as `TERM`, and waits for the process to end.
    #[track_caller]
    pub fn stop(&mut self, signal: &str) -> ExitStatus {
        assert!(self.is_running(), "`{}` has already ended", self.command);
        self.kill.env("SIGNAL", signal).status().expect("bash runs");
        self.wait_for_exit()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("---- output of `{}` ----\n{}", self.command, self.output());
        }
        if self.is_running() && self.kill.env("SIGNAL", "KILL").status().is_ok() {
            let _ = self.child.wait();
        }
    }
}

fn read(log: &Path) -> String {
    String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned()
}
