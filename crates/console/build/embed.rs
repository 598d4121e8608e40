//! Turns a folder into Rust source that embeds its files.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

/// Compresses each file in place, and returns a slice of names and contents.
pub fn table(folder: &Path) -> io::Result<String> {
    let mut rows = Vec::new();
    for file in files(folder)? {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
        gzip.write_all(&fs::read(&file)?)?;
        fs::write(&file, gzip.finish()?)?;
        let name = file.strip_prefix(folder).map_err(io::Error::other)?;
        rows.push(format!("({name:?}, include_bytes!({file:?})),\n"));
    }
    rows.sort();
    Ok(format!("&[\n{}]", rows.concat()))
}

fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        found.extend(if path.is_dir() { files(&path)? } else { vec![path] });
    }
    Ok(found)
}
