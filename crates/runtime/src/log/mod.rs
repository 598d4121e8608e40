//! Container logs. On disk each line is a record in the format that log collectors know from CRI:
//! `2026-01-02T03:04:05.000000006Z stdout F text`, with `P` in place of `F` where the text did not end a line.

mod follow;
mod read;
mod record;
mod segments;

pub use follow::Follower;
pub use read::{LogOptions, LogReader};
pub(crate) use record::LineWriter;
pub use record::Stream;
pub(crate) use segments::Appender;
