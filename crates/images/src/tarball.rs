//! Reads tar streams in bounded memory.
//!
//! The `tar` crate decodes the header blocks. Its own iterator is not used: it buffers extension headers of any size,
//! and splits PAX records at newlines, which file capabilities and other binary attributes contain.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::fs::Timespec;
use tar::{EntryType, Header};

use crate::error::invalid_data;

const BLOCK_SIZE: u64 = 512;
/// The size of all extension headers of one entry.
const MAX_EXTENSION_SIZE: u64 = 1 << 20;

pub(crate) struct Entry {
    pub kind: EntryType,
    pub path: PathBuf,
    pub link: PathBuf,
    pub size: u64,
    pub mode: u32,
    pub uid: u64,
    pub gid: u64,
    pub mtime: Timespec,
    /// Major and minor number.
    pub device: (u32, u32),
    pub xattrs: Vec<(Vec<u8>, Vec<u8>)>,
}

/// Yields entries, and reads as the content of the last one.
pub(crate) struct Tarball<R> {
    input: R,
    unread: u64,
    padding: u64,
}

type Records = Vec<(Vec<u8>, Vec<u8>)>;

impl<R: Read> Tarball<R> {
    pub fn new(input: R) -> Self {
        Self { input, unread: 0, padding: 0 }
    }

    pub fn next_entry(&mut self) -> io::Result<Option<Entry>> {
        let mut records = Records::new();
        let mut budget = MAX_EXTENSION_SIZE;
        while let Some(header) = self.next_header()? {
            match header.entry_type() {
                EntryType::XHeader => parse_records(&self.extension(&header, &mut budget)?, &mut records)?,
                EntryType::GNULongName => {
                    records.push(("path".into(), until_nul(self.extension(&header, &mut budget)?)))
                }
                EntryType::GNULongLink => {
                    records.push(("linkpath".into(), until_nul(self.extension(&header, &mut budget)?)));
                }
                EntryType::XGlobalHeader => self.expect_content(header.entry_size()?),
                _ => {
                    let entry = Entry::new(&header, records)?;
                    self.expect_content(entry.size);
                    return Ok(Some(entry));
                }
            }
        }
        Ok(None)
    }

    fn expect_content(&mut self, size: u64) {
        (self.unread, self.padding) = (size, size.wrapping_neg() % BLOCK_SIZE);
    }

    fn next_header(&mut self) -> io::Result<Option<Header>> {
        io::copy(self, &mut io::sink())?;
        // Some builders end a layer right after its last byte of content, without padding or trailer.
        io::copy(&mut self.input.by_ref().take(std::mem::take(&mut self.padding)), &mut io::sink())?;
        let mut block = Vec::with_capacity(BLOCK_SIZE as usize);
        self.input.by_ref().take(BLOCK_SIZE).read_to_end(&mut block)?;
        if block.iter().all(|byte| *byte == 0) {
            return Ok(None);
        }
        let header = (block.len() as u64 == BLOCK_SIZE).then(|| Header::from_byte_slice(&block).clone());
        header.filter(has_valid_checksum).map(Some).ok_or_else(|| invalid_data("it is damaged, or not a tar archive"))
    }

    fn extension(&mut self, header: &Header, budget: &mut u64) -> io::Result<Vec<u8>> {
        let size = header.entry_size()?;
        *budget = (budget.checked_sub(size.saturating_add(BLOCK_SIZE)))
            .ok_or_else(|| invalid_data("the name and attributes of an entry take more than 1 MiB"))?;
        self.expect_content(size);
        let mut content = Vec::new();
        self.read_to_end(&mut content)?;
        Ok(content)
    }
}

impl<R: Read> Read for Tarball<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.by_ref().take(self.unread).read(buffer)?;
        if count == 0 && self.unread > 0 && !buffer.is_empty() {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it is truncated"));
        }
        self.unread -= count as u64;
        Ok(count)
    }
}

impl Entry {
    fn new(header: &Header, records: Records) -> io::Result<Self> {
        let kind = header.entry_type();
        let old = header.as_old();
        // Writers leave blank the numbers that they have no use for.
        let is_blank = |field: &[u8]| field.iter().all(|byte| matches!(byte, 0 | b' '));
        let is_device = matches!(kind, EntryType::Char | EntryType::Block);
        let mut entry = Self {
            kind,
            path: to_path(header.path_bytes().into_owned()),
            link: to_path(header.link_name_bytes().unwrap_or_default().into_owned()),
            size: if is_blank(&old.size) { 0 } else { header.entry_size()? },
            mode: if is_blank(&old.mode) { 0 } else { header.mode()? & 0o7777 },
            uid: if is_blank(&old.uid) { 0 } else { header.uid()? },
            gid: if is_blank(&old.gid) { 0 } else { header.gid()? },
            mtime: Timespec { tv_sec: header.mtime().map_or(0, u64::cast_signed), tv_nsec: 0 },
            device: match is_device {
                true => (header.device_major()?.unwrap_or(0), header.device_minor()?.unwrap_or(0)),
                false => (0, 0),
            },
            xattrs: Vec::new(),
        };
        records.into_iter().try_for_each(|(key, value)| entry.apply(&key, value))?;
        entry.settle_kind()?;
        Ok(entry)
    }

    fn apply(&mut self, key: &[u8], value: Vec<u8>) -> io::Result<()> {
        let number = || str::from_utf8(&value).ok().and_then(|text| text.parse().ok()).ok_or_else(malformed_record);
        match key {
            b"path" => self.path = to_path(value),
            b"linkpath" => self.link = to_path(value),
            b"size" => self.size = number()?,
            b"uid" => self.uid = number()?,
            b"gid" => self.gid = number()?,
            b"mtime" => self.mtime = parse_time(&value).ok_or_else(malformed_record)?,
            _ if key.starts_with(b"GNU.sparse.") => self.kind = EntryType::GNUSparse,
            _ => self.xattrs.extend(key.strip_prefix(b"SCHILY.xattr.").map(|name| (name.to_vec(), value))),
        }
        Ok(())
    }

    fn settle_kind(&mut self) -> io::Result<()> {
        use EntryType::*;
        match self.kind {
            Regular if self.path.as_os_str().as_encoded_bytes().ends_with(b"/") => self.kind = Directory,
            Regular | Continuous => self.kind = Regular,
            // These have no content, whatever size they state.
            Directory | Link | Symlink | Char | Block | Fifo => self.size = 0,
            GNUSparse => return Err(invalid_data(format!("{:?} is stored sparse, which is not supported", self.path))),
            other => return Err(invalid_data(format!("{:?} has the unknown type {}", self.path, other.as_byte()))),
        }
        Ok(())
    }
}

fn has_valid_checksum(header: &Header) -> bool {
    let mut resummed = header.clone();
    resummed.set_cksum();
    header.cksum().is_ok_and(|stated| resummed.cksum().is_ok_and(|actual| actual == stated))
}

/// Parses PAX records, each `LENGTH KEY=VALUE\n`.
fn parse_records(mut data: &[u8], records: &mut Records) -> io::Result<()> {
    fn split(data: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
        let space = data.iter().position(|byte| *byte == b' ')?;
        let (record, rest) = data.split_at_checked(str::from_utf8(&data[..space]).ok()?.parse().ok()?)?;
        let pair = record.get(space + 1..)?.strip_suffix(b"\n")?;
        let equals = pair.iter().position(|byte| *byte == b'=')?;
        Some((&pair[..equals], &pair[equals + 1..], rest))
    }
    while !data.is_empty() {
        let (key, value, rest) = split(data).ok_or_else(malformed_record)?;
        records.push((key.to_vec(), value.to_vec()));
        data = rest;
    }
    Ok(())
}

fn parse_time(value: &[u8]) -> Option<Timespec> {
    let text = str::from_utf8(value).ok()?;
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, ""));
    let nanoseconds: u32 = format!("{fraction:0<9.9}").parse().ok()?;
    Some(Timespec { tv_sec: seconds.parse().ok()?, tv_nsec: nanoseconds.into() })
}

fn malformed_record() -> io::Error {
    invalid_data("an entry has a malformed PAX header")
}

fn until_nul(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.iter().position(|byte| *byte == 0).unwrap_or(bytes.len()));
    bytes
}

fn to_path(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}
