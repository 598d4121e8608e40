//! Reads a task's records, and waits for more.

use std::io;

use super::record::{Record, Stream};
use super::segments::{Block, Cursor};
use crate::{Context, Error, Task, files};

pub struct Follower {
    task: Task,
    /// Away while a block is read.
    cursor: Option<Cursor>,
    /// Where a reader that does not follow stops, however fast the task writes.
    end: Option<u64>,
}

impl Follower {
    pub(super) async fn open(task: Task, tail_lines: Option<u64>, follow: bool) -> Result<Self, Error> {
        let dir = task.dir();
        let opened = files::blocking(move || Cursor::open(dir, tail_lines)).await;
        let (cursor, length) = opened.context("read the log in", task.dir())?;
        Ok(Self { task, cursor: Some(cursor), end: (!follow).then_some(length) })
    }

    pub(crate) async fn from_now(task: Task) -> Result<Self, Error> {
        Self::open(task, Some(0), true).await
    }

    /// The next output in the order it was written, or nothing once the task has ended. Not safe to cancel.
    pub async fn next(&mut self) -> io::Result<Option<Vec<(Stream, Vec<u8>)>>> {
        let Some(records) = self.next_records().await? else { return Ok(None) };
        let mut pieces: Vec<(Stream, Vec<u8>)> = Vec::new();
        for record in Record::all(&records) {
            match pieces.last_mut() {
                Some((stream, text)) if *stream == record.stream => text.extend_from_slice(record.text),
                _ => pieces.push((record.stream, record.text.to_vec())),
            }
        }
        Ok(Some(pieces))
    }

    pub(super) async fn next_records(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some(mut cursor) = self.cursor.take().filter(|cursor| self.end.is_none_or(|end| cursor.offset < end))
        {
            let complete = self.task.has_ended() || self.end.is_some();
            let (block, cursor) = files::blocking(move || (cursor.read(), cursor)).await;
            self.cursor = Some(cursor);
            match block {
                Ok(Block::Records(records)) => return Ok(Some(records)),
                Ok(Block::End(_)) if complete => break,
                Ok(Block::End(length)) => self.task.await_output(length).await,
                // The task has been removed, and the open file is read to its end.
                Err(error) if error.kind() == io::ErrorKind::NotFound => break,
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}
