//! Tells raw images from qcow2, and refuses those that would make QEMU open another file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, failed};

const MAGIC: &[u8] = b"QFI\xfb";
/// The fields up to and including version 3's incompatible features.
const LENGTH: usize = 80;
const EXTERNAL_DATA_FILE: u64 = 1 << 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Raw,
    Qcow2,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Header {
    pub format: Format,
    /// The bytes that the guest sees.
    pub size: u64,
}

impl Header {
    pub fn read(file: &File, path: &Path) -> Result<Self, Error> {
        let mut start = Vec::with_capacity(LENGTH);
        file.take(LENGTH as u64).read_to_end(&mut start).map_err(failed("read", path))?;
        Self::parse(&start, file.metadata().map_err(failed("read", path))?.len())
    }

    pub fn parse(start: &[u8], file_size: u64) -> Result<Self, Error> {
        if file_size == 0 {
            return Err(Error::invalid("the disk image is empty"));
        }
        if !start.starts_with(MAGIC) {
            return Ok(Self { format: Format::Raw, size: file_size });
        }
        let refuse = |reason| Err(Error::invalid(format!("the qcow2 image {reason}")));
        if start.len() < LENGTH {
            return refuse("is corrupt: it ends within its header");
        }
        let field = |at: usize, length| start[at..at + length].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        let (version, backing_file, size, encryption) = (field(4, 4), field(8, 8), field(24, 8), field(32, 4));
        match version {
            0 | 1 | 4.. => refuse("is corrupt, or of a version other than 2 and 3"),
            _ if backing_file != 0 => refuse("names a backing file: flatten it with `qemu-img convert`"),
            3 if field(72, 8) & EXTERNAL_DATA_FILE != 0 => {
                refuse("names a data file: flatten it with `qemu-img convert`")
            }
            _ if encryption != 0 => refuse("is encrypted"),
            _ => Ok(Self { format: Format::Qcow2, size }),
        }
    }
}
