//! Turns a layer's tar stream into a lower directory for overlayfs.

mod lookup;
mod stack;
mod writer;

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::compression::{BUFFER_SIZE, decompress};
use crate::digest::{Digest, Verifier};
use crate::error::{Context, Result};
use crate::tarball::Tarball;
use stack::Stack;
use writer::Writer;

/// Unpacks `blob`, whose uncompressed content must have the digest `diff_id`, into the new directory `target`.
/// `below` are the layers that it builds on, lowest first. Returns the size of its files.
pub(crate) fn unpack(blob: &mut dyn Read, diff_id: &Digest, target: &Path, below: &[PathBuf]) -> Result<u64> {
    let reading = || format!("read layer {diff_id}");
    let mut content = Verifier::new(decompress(blob).context(reading)?, diff_id);
    let mut tarball = Tarball::new(BufReader::with_capacity(BUFFER_SIZE, &mut content));
    let mut writer = Writer::create(Stack::new(target, below)).on("create", target)?;
    let mut size = 0;
    while let Some(entry) = tarball.next_entry().context(reading)? {
        writer.write(&entry, &mut tarball).context(|| {
            let hint = if rustix::process::geteuid().is_root() { "" } else { " without being root" };
            format!("unpack {:?} of layer {diff_id}{hint}", entry.path)
        })?;
        size += entry.size;
    }
    writer.finish().context(|| format!("unpack layer {diff_id}"))?;
    io::copy(&mut content, &mut io::sink()).context(reading)?;
    content.compare()?;
    Ok(size)
}
