//! The compressions of archives and layers.

use std::io::{self, BufReader, Cursor, Read};

use crate::error::invalid_data;

pub(crate) const BUFFER_SIZE: usize = 128 << 10;

/// Decompresses by content: `docker save` archives state no media type, and those in manifests are often wrong.
pub(crate) fn decompress<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut magic = Vec::new();
    input.by_ref().take(10).read_to_end(&mut magic)?;
    let whole = BufReader::with_capacity(BUFFER_SIZE, Cursor::new(magic.clone()).chain(input));
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(whole)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(whole)?)
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y'] => {
            return Err(invalid_data("xz and bzip2 are not supported, only gzip and zstd"));
        }
        _ => Box::new(whole),
    })
}
