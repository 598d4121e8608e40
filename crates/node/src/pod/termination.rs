//! Termination messages: what a container leaves in a file, or else the end of its log.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use skerry_runtime::log::{LogOptions, LogReader};
use skerry_runtime::{Context, Error, Exit, Mount, Sandbox, Task, files};

use super::spec::Container;

const FILE_BYTES: u64 = 4096;
const LOG_BYTES: usize = 2048;
const LOG_LINES: u64 = 80;

fn path(sandbox: &Sandbox, container: &Container) -> PathBuf {
    sandbox.dir().join(format!("message-{}", container.name))
}

/// Makes an empty file for the next run, which any user may write.
pub fn prepare(sandbox: &Sandbox, container: &Container) -> Result<Option<Mount>, Error> {
    if container.termination_message_path.is_empty() {
        return Ok(None);
    }
    let path = path(sandbox, container);
    fs::write(&path, "").context("write", &path)?;
    files::set_mode(&path, 0o666)?;
    Ok(Some(Mount::new(path, Path::new("/").join(&container.termination_message_path), false)))
}

/// Empty if there is none, or it cannot be read.
pub async fn message(sandbox: &Sandbox, container: &Container, task: &Task, exit: &Exit) -> String {
    let path = path(sandbox, container);
    let mut message = files::blocking(move || end_of_file(&path)).await.unwrap_or_default();
    if message.is_empty() && exit.code != Some(0) && container.termination_message_policy == "FallbackToLogsOnError" {
        message = end_of_log(task).await.unwrap_or_default();
    }
    String::from_utf8_lossy(&message).into_owned()
}

fn end_of_file(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut end) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(FILE_BYTES)))?;
    file.take(FILE_BYTES).read_to_end(&mut end)?;
    Ok(end)
}

async fn end_of_log(task: &Task) -> Option<Vec<u8>> {
    let options = LogOptions { tail_lines: Some(LOG_LINES), ..LogOptions::default() };
    let (mut reader, mut end) = (LogReader::open(task.clone(), options).await.ok()?, Vec::new());
    while let Some(piece) = reader.next().await.ok()? {
        end.extend(piece);
        end.drain(..end.len().saturating_sub(LOG_BYTES));
    }
    Some(end)
}
