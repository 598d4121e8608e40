//! Carries a task's standard output and error to its log.

use std::fs::{File, OpenOptions};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rustix::fs::{CWD, Mode};

use super::console::Console;
use crate::log::{Appender, LineWriter, Stream};
use crate::{Context, Error, files};

const READ_SIZE: usize = 64 * 1024;
/// The largest pipe that an unprivileged process can ask for. A writer that outlives the task cannot prolong a drain.
const DRAIN_READS: usize = (1 << 20) / READ_SIZE;

pub struct Output {
    pipes: [(File, LineWriter); 2],
    /// If it is a terminal, that takes the place of standard output.
    pub console: Option<Console>,
    log: Appender,
    /// Once a client has attached, a line is logged without waiting for its end: it may be a prompt.
    eager: bool,
}

impl Output {
    /// Makes the pipes of a new task, and returns the ends that it writes to.
    pub fn create(dir: &Path) -> Result<(Self, [File; 2]), Error> {
        let writer = |stream| {
            let path = pipe_path(dir, stream);
            rustix::fs::mkfifoat(CWD, &path, Mode::empty()).context("create", &path)?;
            // Any user in the container may reopen /dev/stdout; the directory keeps out those of the host.
            files::set_mode(&path, 0o666)?;
            // As a reader of its own pipe, the task gets no SIGPIPE while there is no supervisor.
            OpenOptions::new().read(true).write(true).open(&path).context("open", &path)
        };
        let writers = [writer(Stream::Stdout)?, writer(Stream::Stderr)?];
        Ok((Self::open(dir)?, writers))
    }

    pub fn open(dir: &Path) -> Result<Self, Error> {
        let reader = |stream| {
            let path = pipe_path(dir, stream);
            // Being a writer too, it never sees an end of file: the process's exit ends the output.
            let pipe = OpenOptions::new().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(&path);
            Ok((pipe.context("open", &path)?, LineWriter::new(stream)))
        };
        let log = Appender::open(dir).context("open the log in", dir)?;
        Ok(Self { pipes: [reader(Stream::Stdout)?, reader(Stream::Stderr)?], console: None, log, eager: false })
    }

    pub fn sources(&self) -> [&File; 2] {
        [self.console.as_ref().and_then(Console::terminal).unwrap_or(&self.pipes[0].0), &self.pipes[1].0]
    }

    pub fn length(&self) -> u64 {
        self.log.length()
    }

    /// Logs one read's worth of each source, so that no task can starve the others. False if both were empty.
    pub fn pump(&mut self) -> bool {
        let (mut buffer, mut records, mut progressed) = ([0; READ_SIZE], Vec::new(), false);
        for index in 0..self.pipes.len() {
            if let Ok(count @ 1..) = self.sources()[index].read(&mut buffer) {
                self.pipes[index].1.write(&buffer[..count], Timestamp::now(), &mut records);
                progressed = true;
            }
        }
        self.log.append(&records);
        if self.eager {
            self.flush();
        }
        progressed
    }

    pub fn become_eager(&mut self) {
        self.eager = true;
        self.flush();
    }

    /// Logs all that the task left behind.
    pub fn drain(&mut self) {
        for _ in 0..DRAIN_READS {
            if !self.pump() {
                break;
            }
        }
        self.flush();
    }

    fn flush(&mut self) {
        let mut records = Vec::new();
        self.pipes.iter_mut().for_each(|(_, lines)| lines.flush(Timestamp::now(), &mut records));
        self.log.append(&records);
    }

    /// Takes what waits on standard error, where a failed launcher explains itself.
    pub fn take_errors(&mut self) -> String {
        let mut buffer = [0; 4096];
        let count = self.pipes[1].0.read(&mut buffer).unwrap_or(0);
        String::from_utf8_lossy(&buffer[..count]).trim().to_owned()
    }
}

fn pipe_path(dir: &Path, stream: Stream) -> PathBuf {
    dir.join(stream.name())
}
