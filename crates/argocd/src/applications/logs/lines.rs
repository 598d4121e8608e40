//! Logs as streams of timed lines.

use std::pin::Pin;
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, StreamExt};
use jiff::Timestamp;

use crate::status::{Code, Result};

/// A longer line comes in parts.
const MAX_LINE_BYTES: u64 = 256 << 10;

pub type Lines = BoxStream<'static, Result<Line>>;

pub struct Line {
    pub pod: Arc<str>,
    pub time: Timestamp,
    pub text: String,
}

impl Line {
    /// A line that no container wrote.
    pub fn note(pod: Arc<str>, text: String) -> Self {
        Self { pod, time: Timestamp::now(), text }
    }

    /// The later parts of a long line have no time of their own.
    fn parse(pod: Arc<str>, bytes: &[u8], previous: Timestamp) -> Self {
        let line = String::from_utf8_lossy(bytes);
        let line = line.trim_end_matches(['\r', '\n']);
        let timed = line.split_once(' ').and_then(|(time, text)| Some((time.parse().ok()?, text)));
        let (time, text) = timed.unwrap_or((previous, line));
        Self { pod, time, text: text.into() }
    }
}

/// Reads a log whose lines start with their time.
pub fn read(pod: Arc<str>, log: impl AsyncBufRead + Send + 'static) -> Lines {
    let lines = stream::try_unfold((Box::pin(log), Timestamp::now()), move |(mut log, previous)| {
        let pod = pod.clone();
        async move {
            let mut bytes = Vec::new();
            let length = (&mut log).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).await;
            if length.map_err(|error| Code::Unavailable.because(format_args!("the log of {pod}: {error}")))? == 0 {
                return Ok(None);
            }
            let line = Line::parse(pod, &bytes, previous);
            let time = line.time;
            Ok(Some((line, (log, time))))
        }
    });
    lines.boxed()
}

/// Merges logs that end by time, holding one line of each.
pub fn in_order(logs: Vec<Lines>) -> Lines {
    let logs: Vec<_> = logs.into_iter().map(StreamExt::peekable).collect();
    let merged = stream::unfold(logs, async |mut logs| {
        let mut heads = Vec::new();
        for (index, log) in logs.iter_mut().enumerate() {
            let head = Pin::new(log).peek().await;
            heads.extend(head.map(|line| (line.as_ref().map_or(Timestamp::MIN, |line| line.time), index)));
        }
        let (_, earliest) = heads.into_iter().min()?;
        Some((logs[earliest].next().await?, logs))
    });
    merged.boxed()
}

#[cfg(test)]
mod tests {
    use futures::io::Cursor;

    use super::*;

    #[tokio::test]
    async fn logs_merge_by_time_and_long_lines_keep_their_place() {
        let long = "x".repeat(MAX_LINE_BYTES as usize);
        let first = format!("2026-01-01T00:00:01Z one\r\n2026-01-01T00:00:03.5Z {long}\n");
        let second = "2026-01-01T00:00:02Z \n2026-01-01T00:00:04Z no break".to_owned();
        let logs = [("a", first), ("b", second)].map(|(pod, log)| read(pod.into(), Cursor::new(log)));
        let lines: Vec<_> = in_order(logs.into()).map(Result::unwrap).collect().await;
        let starts: Vec<_> = lines.iter().map(|line| format!("{}:{:.3}", line.pod, line.text)).collect();
        assert_eq!(starts, ["a:one", "b:", "a:xxx", "a:xxx", "b:no "]);
        assert_eq!(lines[2].text.len() + lines[3].text.len(), long.len());
    }
}
