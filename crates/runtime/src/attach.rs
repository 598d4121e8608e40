//! Connects to a container's first process.
//!
//! Output comes from the log, so any number of clients can read at their own pace and none holds up the container. For
//! input, the supervisor hands over a copy of the pipe or terminal that it keeps open.

use std::os::fd::OwnedFd;
use std::time::Duration;

use crate::descriptors::Mailbox;
use crate::log::Follower;
use crate::supervisor::protocol::Request;
use crate::{Context, Error, Input, Stdio, Task, Terminal};

const HANDOVER_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Attachment {
    /// Absent unless it was asked for, and is open.
    pub stdin: Option<Input>,
    /// Dropping `stdin` ends the container's input.
    pub owns_stdin: bool,
    pub output: Follower,
    pub terminal: Option<Terminal>,
}

impl Attachment {
    pub async fn open(task: &Task, wants_stdin: bool) -> Result<Self, Error> {
        let Stdio { stdin, stdin_once, tty } = task.manifest.stdio;
        let has_stdin = wants_stdin && stdin;
        // A terminal has no end of input.
        let owns_stdin = has_stdin && stdin_once && !tty;
        // This comes first, so that no answer to the input is missed.
        let output = Follower::from_now(task.clone()).await?;
        let handle = fetch_handle(task, owns_stdin).await?;
        let stdin = handle.as_ref().filter(|_| has_stdin).map(|fd| fd.try_clone().and_then(Input::new));
        let stdin = stdin.transpose().context("attach to", task.dir())?;
        Ok(Self { stdin, owns_stdin, output, terminal: handle.filter(|_| tty).map(Terminal) })
    }
}

async fn fetch_handle(task: &Task, for_good: bool) -> Result<Option<OwnedFd>, Error> {
    let name = format!("attach-{}.sock", uuid::Uuid::new_v4().simple());
    let mailbox = Mailbox::open(&task.dir(), &name)?;
    task.shared.supervisor.send(Request::Attach { id: task.id.clone(), mailbox: name.into(), for_good });
    tokio::select! {
        fds = mailbox.collect() => Ok(fds?.pop()),
        _ = task.ended() => Ok(None),
        () = tokio::time::sleep(HANDOVER_TIMEOUT) => Err(Error::Supervisor("does not answer")),
    }
}
