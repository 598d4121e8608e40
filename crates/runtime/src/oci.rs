//! The command line that crun and runc share.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::cgroup::Cgroups;
use crate::supervisor::protocol::Launch;
use crate::{Error, TaskId};

pub(crate) const CONFIG: &str = "config.json";
const PID_FILE: &str = "pid";
const LOG_FILE: &str = "runtime.log";
/// Each task has a state directory of its own, so that removing a task needs no call to the runtime.
pub(crate) const STATE_DIR: &str = "runtime";

/// Says what this machine lacks to run containers.
pub fn check_host() -> Result<(), Error> {
    if !rustix::process::geteuid().is_root() {
        return Err(Error::NotRoot);
    }
    if OciRuntime::installed().is_empty() {
        return Err(Error::NoRuntime);
    }
    Cgroups::detect().map(drop)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OciRuntime(PathBuf);

impl OciRuntime {
    /// The faster comes first.
    pub fn installed() -> Vec<Self> {
        let find = |name| which::which(name).or_else(|_| which::which_in(name, Some("/usr/sbin:/usr/bin"), "/")).ok();
        ["crun", "runc"].into_iter().filter_map(find).map(Self).collect()
    }

    pub fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// `verb` makes a container from the bundle in the task's directory, and returns without waiting for it.
    pub fn launch(&self, id: &TaskId, verb: &[&str]) -> Launch {
        let options = ["--root", STATE_DIR, "--log", LOG_FILE, "--log-format", "json"];
        let args = [&options, verb, &["--pid-file", PID_FILE, id.as_str()]].concat();
        let args = args.into_iter().map(String::from).collect();
        Launch { id: id.clone(), program: self.0.clone(), args, pid_file: PID_FILE.into() }
    }

    pub fn command(&self, task_dir: &Path) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(&self.0);
        command.current_dir(task_dir).env_clear().args(["--root", STATE_DIR]);
        command
    }
}

/// Why the runtime gave up on the task in this directory.
pub(crate) fn last_error(task_dir: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Line {
        level: String,
        msg: String,
    }
    let log = std::fs::read_to_string(task_dir.join(LOG_FILE)).ok()?;
    let mut lines = log.lines().filter_map(|line| serde_json::from_str::<Line>(line).ok());
    lines.rfind(|line| line.level == "error").map(|line| line.msg)
}
