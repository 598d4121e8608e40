//! What the server and the supervisor share: lines of JSON on a Unix socket, and files in each task's directory.
//!
//! The files are the truth and messages only say when to read them, so a lost connection loses nothing. A supervisor
//! outlives the binary that started it. Therefore [`Event::Hello`], [`Request::Replace`] and the records may gain
//! optional fields but never change, and any other change raises [`VERSION`].

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::process::ProcessId;
use crate::{Stdio, TaskId};

pub const VERSION: u32 = 2;

pub const SOCKET: &str = "supervisor.sock";
pub const TASKS: &str = "tasks";
pub const STARTED: &str = "started.json";
pub const ENDED: &str = "ended.json";
/// In a task's directory: where its terminal, or the pipes of a command, are delivered.
pub const STDIO_SOCKET: &str = "stdio.sock";

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Launch(Launch),
    /// Gives up a launch that hangs, or kills a command.
    Abort {
        id: TaskId,
    },
    /// Asks for the task's terminal or input, if it has either, at a socket in its directory.
    Attach {
        id: TaskId,
        mailbox: PathBuf,
        /// The supervisor keeps no copy.
        for_good: bool,
    },
    /// Asks for one [`Event::Changed`] once the task's log is longer than this.
    AwaitOutput {
        id: TaskId,
        beyond: u64,
    },
    /// Makes the supervisor execute another binary, which keeps its children and this connection.
    Replace {
        program: PathBuf,
    },
}

/// A program to run in the task's directory. It starts the task's process, writes down its pid, and exits.
#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub id: TaskId,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub pid_file: PathBuf,
    pub role: Role,
    /// For the program and what it starts, in place of the supervisor's own.
    pub oom_score_adj: Option<i32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Role {
    /// A container's first process, whose output is logged.
    Container(Stdio),
    /// A further process. The server gets its streams, and it ends with the server's connection.
    Command { tty: bool },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// Opens every connection, and names the tasks that have not ended.
    Hello {
        version: u32,
        tasks: Vec<TaskId>,
    },
    Changed {
        id: TaskId,
    },
    /// The task's log is complete, and its end recorded.
    Ended {
        id: TaskId,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Started {
    pub at: Timestamp,
    /// Absent if the process had gone before it could be identified.
    pub process: Option<ProcessId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Ended {
    pub at: Timestamp,
    pub code: Option<i32>,
    pub launch_error: Option<String>,
}

pub fn encode(message: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
