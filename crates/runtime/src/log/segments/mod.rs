//! A log is a series of files, of which the oldest are removed.
//!
//! Each is named after the offset in the whole log at which it starts, and is never renamed. An offset therefore means
//! the same to the writer and to every reader, however often the log has been rotated since.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::record::Record;

const NAME: &str = "output.log";
const SEGMENT_SIZE: u64 = 10 << 20;
const SEGMENTS: usize = 5;
/// Holds several of the longest records.
const BLOCK: usize = 64 * 1024;

fn path(dir: &Path, start: u64) -> PathBuf {
    if start == 0 { dir.join(NAME) } else { dir.join(format!("{NAME}.{start}")) }
}

/// Where the segments start, oldest first.
fn starts(dir: &Path) -> io::Result<Vec<u64>> {
    let start_of = |name: &str| match name.strip_prefix(NAME)? {
        "" => Some(0),
        suffix => suffix.strip_prefix('.')?.parse().ok(),
    };
    let mut starts = Vec::new();
    for entry in fs::read_dir(dir)? {
        starts.extend(entry?.file_name().to_str().and_then(start_of));
    }
    starts.sort_unstable();
    Ok(starts)
}

pub(crate) struct Appender {
    dir: PathBuf,
    file: File,
    start: u64,
    size: u64,
}

impl Appender {
    pub fn open(dir: &Path) -> io::Result<Self> {
        let mut log = Self::at(dir, starts(dir)?.pop().unwrap_or(0))?;
        let mut last = *b"\n";
        if log.size > 0 && log.file.read_exact_at(&mut last, log.size - 1).is_ok() && last != *b"\n" {
            // A crash tore the last record.
            log.write(b"\n");
        }
        Ok(log)
    }

    fn at(dir: &Path, start: u64) -> io::Result<Self> {
        let file = OpenOptions::new().create(true).read(true).append(true).open(path(dir, start))?;
        Ok(Self { dir: dir.to_owned(), size: file.metadata()?.len(), file, start })
    }

    /// The length of the whole log, with what has been removed.
    pub fn length(&self) -> u64 {
        self.start + self.size
    }

    /// A full disk costs output, but neither blocks the task nor leaves half a record.
    pub fn append(&mut self, records: &[u8]) {
        if !records.is_empty() && (self.size < SEGMENT_SIZE || self.rotate().is_ok()) {
            self.write(records);
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        match self.file.write_all(bytes) {
            Ok(()) => self.size += bytes.len() as u64,
            Err(_) => drop(self.file.set_len(self.size)),
        }
    }

    fn rotate(&mut self) -> io::Result<()> {
        for start in starts(&self.dir)?.into_iter().rev().skip(SEGMENTS - 1) {
            fs::remove_file(path(&self.dir, start))?;
        }
        *self = Self::at(&self.dir, self.length())?;
        Ok(())
    }
}

struct Segment {
    file: File,
    start: u64,
}

impl Segment {
    /// Opens the segments from this offset on, but for those that are removed meanwhile.
    fn open_from(dir: &Path, offset: u64) -> io::Result<Vec<Self>> {
        let open = |start| match File::open(path(dir, start)) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened.map(|file| Self { file, start })),
        };
        starts(dir)?.into_iter().filter(|start| *start >= offset).filter_map(open).collect()
    }

    fn end(&self) -> io::Result<u64> {
        Ok(self.start + self.file.metadata()?.len())
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut block = vec![0; length];
        let count = self.file.read_at(&mut block, offset - self.start)?;
        block.truncate(count);
        Ok(block)
    }

    /// Searches backwards, so that the cost is that of the tail and not of the log.
    fn find_tail(&self, tail: &mut Tail) -> io::Result<Option<u64>> {
        let mut end = self.end()?;
        while end > self.start {
            let start = end.saturating_sub(BLOCK as u64).max(self.start);
            let block = self.read(start, (end - start) as usize)?;
            // The first record may begin in the block before.
            let cut = memchr::memchr(b'\n', &block).filter(|at| start > self.start && at + 1 < block.len());
            let cut = cut.map_or(0, |newline| newline + 1);
            for record in block[cut..].split_inclusive(|byte| *byte == b'\n').rev() {
                if tail.starts_after(record) {
                    return Ok(Some(end));
                }
                end -= record.len() as u64;
            }
            end = start + cut as u64;
        }
        Ok(None)
    }
}

/// Counts lines, not records, from the end.
struct Tail {
    wanted: u64,
    seen: u64,
}

impl Tail {
    fn starts_after(&mut self, record: &[u8]) -> bool {
        // The last line counts even if it is unfinished.
        let ends_line = record.ends_with(b"\n") && Record::parse(record).is_some_and(|r| r.ends_line || self.seen == 0);
        self.seen += u64::from(ends_line);
        self.seen > self.wanted
    }
}

/// A reader's place in a log. One that falls behind all that is kept skips ahead.
pub(super) struct Cursor {
    dir: PathBuf,
    segment: Segment,
    pub offset: u64,
}

pub(super) enum Block {
    Records(Vec<u8>),
    /// There is no whole record until the log is longer than this.
    End(u64),
}

impl Cursor {
    /// Starts this many lines before the end, or else at the beginning. Also returns the length of the log.
    pub fn open(dir: PathBuf, tail_lines: Option<u64>) -> io::Result<(Self, u64)> {
        let mut segments = Segment::open_from(&dir, 0)?;
        let length = segments.last().ok_or(ErrorKind::NotFound)?.end()?;
        if let Some(mut tail) = tail_lines.map(|wanted| Tail { wanted, seen: 0 }) {
            for index in (0..segments.len()).rev() {
                if let Some(offset) = segments[index].find_tail(&mut tail)? {
                    return Ok((Self { dir, segment: segments.swap_remove(index), offset }, length));
                }
            }
        }
        let segment = segments.swap_remove(0);
        Ok((Self { dir, offset: segment.start, segment }, length))
    }

    pub fn read(&mut self) -> io::Result<Block> {
        let mut successor = None;
        loop {
            let mut block = self.segment.read(self.offset, BLOCK)?;
            if let Some(newline) = memchr::memrchr(b'\n', &block) {
                block.truncate(newline + 1);
                self.offset += block.len() as u64;
                return Ok(Block::Records(block));
            } else if block.len() == BLOCK {
                // No record is this long: a power cut left a hole.
                self.offset += BLOCK as u64;
            } else if let Some(next) = successor.take() {
                self.segment = next;
                self.offset = self.segment.start;
            } else {
                // This segment may grow until it has a successor, so it is read once more after that.
                successor = Segment::open_from(&self.dir, self.segment.start + 1)?.into_iter().next();
                if successor.is_none() {
                    return Ok(Block::End(self.offset + block.len() as u64));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
