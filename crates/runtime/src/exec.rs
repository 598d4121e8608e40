//! Runs one more process in a running container.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::oci::{CONFIG, OciRuntime};
use crate::{Context, Error, TaskId, files};

const OUTPUT_LIMIT: u64 = 10 * 1024;

#[derive(Debug)]
pub struct ExecOutput {
    pub success: bool,
    /// The start of standard output, then that of standard error.
    pub text: String,
}

pub(crate) async fn run(runtime: &OciRuntime, id: &TaskId, dir: &Path, args: &[String]) -> Result<ExecOutput, Error> {
    let stem = dir.join(format!("exec-{}", uuid::Uuid::new_v4().simple()));
    let mut exec =
        Exec { description: stem.with_extension("json"), pid_file: stem.with_extension("pid"), runtime: None };
    describe(dir, args, &exec.description)?;

    let mut command = runtime.command(dir);
    command.arg("exec").arg("--process").arg(&exec.description).arg("--pid-file").arg(&exec.pid_file).arg(id.as_str());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = exec.runtime.insert(command.spawn().context("run a command in", dir)?);
    let (stdout, stderr) = (read_start(child.stdout.take()), read_start(child.stderr.take()));
    let (stdout, stderr, status) = tokio::join!(stdout, stderr, child.wait());
    Ok(ExecOutput { success: status.context("wait for a command in", dir)?.success(), text: stdout + &stderr })
}

/// The new process gets the user, environment and capabilities of the container's first.
fn describe(dir: &Path, args: &[String], description: &Path) -> Result<(), Error> {
    let path = dir.join(CONFIG);
    let mut config: Value = serde_json::from_slice(&fs::read(&path).context("read", &path)?).context("parse", &path)?;
    config["process"]["args"] = args.into();
    files::write_record(description, &config["process"])
}

async fn read_start(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let mut start = Vec::new();
    if let Some(mut pipe) = pipe {
        // A pipe that breaks has given all that it has. The rest is read so that the writer never blocks.
        let _ = (&mut pipe).take(OUTPUT_LIMIT).read_to_end(&mut start).await;
        let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    }
    String::from_utf8_lossy(&start).into_owned()
}

/// Ends the process when its caller stops waiting.
struct Exec {
    description: PathBuf,
    pid_file: PathBuf,
    runtime: Option<tokio::process::Child>,
}

impl Drop for Exec {
    fn drop(&mut self) {
        if let Some(runtime) = &mut self.runtime
            && matches!(runtime.try_wait(), Ok(None))
        {
            // Killing the runtime would leave the process running, whereas the runtime follows its process.
            match fs::read_to_string(&self.pid_file).ok().and_then(|pid| Pid::from_raw(pid.trim().parse().ok()?)) {
                Some(pid) => drop(kill_process(pid, Signal::KILL)),
                None => drop(runtime.start_kill()),
            }
        }
        // Whatever stays goes with the task's directory.
        let _ = (fs::remove_file(&self.description), fs::remove_file(&self.pid_file));
    }
}
