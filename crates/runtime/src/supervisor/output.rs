//! Carries a task's standard output and error to its log.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rustix::fs::{CWD, Mode};

use super::protocol::LOG;
use crate::log::{LineWriter, Stream};
use crate::{Context, Error, files};

const READ_SIZE: usize = 64 * 1024;
/// The largest pipe that an unprivileged process can ask for. A writer that outlives the task cannot prolong a drain.
const DRAIN_READS: usize = (1 << 20) / READ_SIZE;

pub struct Output {
    pipes: [(File, LineWriter); 2],
    log: File,
    length: u64,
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
        let path = dir.join(LOG);
        let log = OpenOptions::new().create(true).read(true).append(true).open(&path).context("open", &path)?;
        let length = log.metadata().context("inspect", &path)?.len();
        let mut output = Self { pipes: [reader(Stream::Stdout)?, reader(Stream::Stderr)?], log, length };
        output.close_torn_record();
        Ok(output)
    }

    fn close_torn_record(&mut self) {
        let mut last = *b"\n";
        if self.length > 0 && self.log.read_exact_at(&mut last, self.length - 1).is_ok() && last != *b"\n" {
            self.append(b"\n");
        }
    }

    pub fn pipes(&self) -> impl Iterator<Item = &File> {
        self.pipes.iter().map(|(pipe, _)| pipe)
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Logs one read's worth of each pipe, so that no task can starve the others. False if both were empty.
    pub fn pump(&mut self) -> bool {
        let (mut buffer, mut records, mut progressed) = ([0; READ_SIZE], Vec::new(), false);
        for (pipe, lines) in &mut self.pipes {
            if let Ok(count @ 1..) = pipe.read(&mut buffer) {
                lines.write(&buffer[..count], Timestamp::now(), &mut records);
                progressed = true;
            }
        }
        self.append(&records);
        progressed
    }

    /// Logs all that the task left behind.
    pub fn drain(&mut self) {
        for _ in 0..DRAIN_READS {
            if !self.pump() {
                break;
            }
        }
        let mut records = Vec::new();
        self.pipes.iter_mut().for_each(|(_, lines)| lines.flush(Timestamp::now(), &mut records));
        self.append(&records);
    }

    /// Takes what waits on standard error, where a failed launcher explains itself.
    pub fn take_errors(&mut self) -> String {
        let mut buffer = [0; 4096];
        let count = self.pipes[1].0.read(&mut buffer).unwrap_or(0);
        String::from_utf8_lossy(&buffer[..count]).trim().to_owned()
    }

    /// A full disk costs output, but neither blocks the task nor leaves half a record.
    fn append(&mut self, records: &[u8]) {
        match self.log.write_all(records) {
            Ok(()) => self.length += records.len() as u64,
            Err(_) => drop(self.log.set_len(self.length)),
        }
    }
}

fn pipe_path(dir: &Path, stream: Stream) -> PathBuf {
    dir.join(stream.name())
}
