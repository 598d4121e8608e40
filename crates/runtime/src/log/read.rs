use std::io;

use jiff::Timestamp;

use super::Follower;
use super::record::Record;
use crate::{Error, Task};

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
    records: Follower,
    renderer: Renderer,
}

impl LogReader {
    pub async fn open(task: Task, options: LogOptions) -> Result<Self, Error> {
        let records = Follower::open(task, options.tail_lines, options.follow).await?;
        Ok(Self { records, renderer: Renderer { options, within_line: false } })
    }

    /// The next piece, or nothing at the end.
    pub async fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        while self.renderer.options.limit_bytes != Some(0)
            && let Some(records) = self.records.next_records().await?
        {
            let piece = self.renderer.render(&records);
            if !piece.is_empty() {
                return Ok(Some(piece));
            }
        }
        Ok(None)
    }
}

struct Renderer {
    options: LogOptions,
    within_line: bool,
}

impl Renderer {
    fn render(&mut self, records: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        for record in Record::all(records) {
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
}
