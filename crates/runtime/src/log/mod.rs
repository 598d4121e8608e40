//! Container logs. On disk each line is a record in the format that log collectors know from CRI:
//! `2026-01-02T03:04:05.000000006Z stdout F text`, with `P` in place of `F` where the text did not end a line.

mod read;
mod record;

pub use read::{LogOptions, LogReader};
pub(crate) use record::{LineWriter, Stream};
