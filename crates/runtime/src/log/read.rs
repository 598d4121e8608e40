use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use jiff::Timestamp;

use super::record::Record;
use crate::{Context, Error, Task, files};

/// Holds several of the longest records.
const BLOCK: usize = 64 * 1024;

#[derive(Clone, Debug, Default)]
pub struct LogOptions {
    /// Goes on until the task ends.
    pub follow: bool,
    pub tail_lines: Option<u64>,
    pub since: Option<Timestamp>,
    pub timestamps: bool,
    pub limit_bytes: Option<u64>,
}

/// Reads a task's output in bounded pieces.
pub struct LogReader {
    task: Task,
    file: Arc<File>,
    offset: u64,
    /// Where a reader that does not follow stops, however fast the task writes.
    end: u64,
    renderer: Renderer,
}

impl LogReader {
    pub async fn open(task: Task, options: LogOptions) -> Result<Self, Error> {
        let path = task.log_path();
        let (file, offset, length) = files::blocking(move || {
            let file = File::open(&path).context("open", &path)?;
            let length = file.metadata().context("inspect", &path)?.len();
            let offset = options.tail_lines.map_or(Ok(0), |lines| start_of_tail(&file, length, lines));
            Ok((file, offset.context("read", &path)?, length))
        })
        .await?;
        let end = if options.follow { u64::MAX } else { length };
        Ok(Self { task, file: Arc::new(file), offset, end, renderer: Renderer { options, within_line: false } })
    }

    /// The next piece, or nothing at the end.
    pub async fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        while self.offset < self.end && self.renderer.options.limit_bytes != Some(0) {
            let complete = self.task.has_ended() || !self.renderer.options.follow;
            let (file, offset) = (self.file.clone(), self.offset);
            let block = files::blocking(move || read_block(&file, offset)).await?;
            match memchr::memrchr(b'\n', &block) {
                Some(newline) => {
                    self.offset += newline as u64 + 1;
                    let piece = self.renderer.render(&block[..=newline]);
                    if !piece.is_empty() {
                        return Ok(Some(piece));
                    }
                }
                // No record is this long: a power cut left a hole.
                None if block.len() == BLOCK => self.offset += BLOCK as u64,
                None if complete => break,
                None => self.task.await_output(self.offset + block.len() as u64).await,
            }
        }
        Ok(None)
    }
}

fn read_block(file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let mut block = vec![0; BLOCK];
    let count = file.read_at(&mut block, offset)?;
    block.truncate(count);
    Ok(block)
}

/// Searches backwards, so that the cost is that of the tail and not of the log.
fn start_of_tail(file: &File, length: u64, lines: u64) -> io::Result<u64> {
    let (mut end, mut seen) = (length, 0);
    while end > 0 {
        let start = end.saturating_sub(BLOCK as u64);
        let mut block = vec![0; (end - start) as usize];
        file.read_exact_at(&mut block, start)?;
        for newline in memchr::memrchr_iter(b'\n', &block) {
            if seen == lines {
                return Ok(start + newline as u64 + 1);
            }
            seen += 1;
        }
        end = start;
    }
    Ok(0)
}

struct Renderer {
    options: LogOptions,
    within_line: bool,
}

impl Renderer {
    fn render(&mut self, records: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        for record in records.split_inclusive(|byte| *byte == b'\n').filter_map(Record::parse) {
            if self.options.since.is_some_and(|since| record.is_before(since)) {
                continue;
            }
            if self.options.timestamps && !self.within_line {
                out.extend_from_slice(record.time);
                out.push(b' ');
            }
            out.extend_from_slice(record.text);
            self.within_line = !record.ends_line;
        }
        if let Some(left) = &mut self.options.limit_bytes {
            out.truncate(usize::try_from(*left).unwrap_or(usize::MAX));
            *left -= out.len() as u64;
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn options_shape_the_text() {
        let log =
            "2026-01-01T00:00:01Z stdout F one\n2026-01-01T00:00:02Z stderr P tw\n2026-01-01T00:00:03Z stderr F o\n";
        let plain = LogOptions::default;
        for (options, text) in [
            (plain(), "one\ntwo\n"),
            (LogOptions { timestamps: true, ..plain() }, "2026-01-01T00:00:01Z one\n2026-01-01T00:00:02Z two\n"),
            (LogOptions { since: "2026-01-01T00:00:02Z".parse().ok(), ..plain() }, "two\n"),
            (LogOptions { limit_bytes: Some(5), ..plain() }, "one\nt"),
        ] {
            assert_eq!(Renderer { options, within_line: false }.render(log.as_bytes()), text.as_bytes());
        }
    }

    #[test]
    fn a_tail_may_span_blocks() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all("123456789\n".repeat(20_000).as_bytes()).unwrap();
        for (lines, start) in [(0, 200_000), (1, 199_990), (15_000, 50_000), (20_000, 0), (u64::MAX, 0)] {
            assert_eq!(start_of_tail(&file, 200_000, lines).unwrap(), start);
        }
    }
}
