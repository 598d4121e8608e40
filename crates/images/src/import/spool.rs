//! Random access to the members of an archive that arrives as a stream.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};

use tar::EntryType;

use crate::compression::{BUFFER_SIZE, decompress};
use crate::digest::Digest;
use crate::error::{Context, Error, Result, invalid_data};
use crate::manifest::MAX_DOCUMENT_SIZE;
use crate::tarball::Tarball;

const MAX_MEMBERS: usize = 50_000;
const MAX_NAME_LENGTH: usize = 512;
const MAX_LINKS: usize = 8;
/// The size of all documents that are read, each as often as it is referred to.
const MAX_METADATA_SIZE: u64 = 64 << 20;

/// An archive's manifests usually come last, so all members go into one nameless file first. Their names never
/// reach the file system.
pub(super) struct Spool {
    file: File,
    members: HashMap<PathBuf, Member>,
    metadata_size: Cell<u64>,
}

enum Member {
    Content(Extent),
    /// `docker save` stores a repeated layer as a link.
    Link(PathBuf),
}

#[derive(Clone, Copy)]
pub(super) struct Extent {
    offset: u64,
    pub size: u64,
}

impl Spool {
    pub fn fill(file: File, archive: &mut dyn Read) -> io::Result<Self> {
        let mut content = decompress(archive)?;
        let mut tarball = Tarball::new(&mut content);
        let mut output = BufWriter::with_capacity(BUFFER_SIZE, &file);
        let (mut members, mut offset) = (HashMap::new(), 0);
        while let Some(entry) = tarball.next_entry()? {
            if members.len() == MAX_MEMBERS {
                return Err(invalid_data(format!("it has more than {MAX_MEMBERS} files")));
            }
            if entry.path.as_os_str().len().max(entry.link.as_os_str().len()) > MAX_NAME_LENGTH {
                return Err(invalid_data(format!("it has a file name of more than {MAX_NAME_LENGTH} bytes")));
            }
            let member = match entry.kind {
                EntryType::Regular => {
                    let extent = Extent { offset, size: io::copy(&mut tarball, &mut output)? };
                    offset += extent.size;
                    Member::Content(extent)
                }
                EntryType::Symlink => Member::Link(clean(&entry.path.with_file_name(&entry.link))),
                EntryType::Link => Member::Link(clean(&entry.link)),
                _ => continue,
            };
            members.insert(clean(&entry.path), member);
        }
        // Reading to the end checks the compression's checksum, and spares the writer of a pipe a SIGPIPE.
        io::copy(&mut content, &mut io::sink())?;
        output.flush()?;
        drop(output);
        Ok(Self { file, members, metadata_size: Cell::new(0) })
    }

    pub fn find(&self, name: &str) -> Result<Extent> {
        let mut path = &clean(Path::new(name));
        for _ in 0..MAX_LINKS {
            match self.members.get(path) {
                Some(Member::Content(extent)) => return Ok(*extent),
                Some(Member::Link(target)) => path = target,
                None => break,
            }
        }
        Err(Error::Invalid(format!("the archive lacks {name:?}")))
    }

    pub fn contains(&self, name: &str) -> bool {
        self.find(name).is_ok()
    }

    /// Only one reader can be used at a time.
    pub fn open(&self, extent: Extent) -> Result<impl Read> {
        (&self.file).seek(SeekFrom::Start(extent.offset)).context(|| "read the archive's temporary copy".to_owned())?;
        Ok((&self.file).take(extent.size))
    }

    pub fn document(&self, name: &str) -> Result<Vec<u8>> {
        let extent = self.find(name)?;
        if extent.size > MAX_DOCUMENT_SIZE {
            return Err(Error::Invalid(format!("{name:?} is larger than {} MiB", MAX_DOCUMENT_SIZE >> 20)));
        }
        self.metadata_size.update(|size| size + extent.size);
        if self.metadata_size.get() > MAX_METADATA_SIZE {
            let limit = MAX_METADATA_SIZE >> 20;
            return Err(Error::Invalid(format!("the archive's manifests and configurations exceed {limit} MiB")));
        }
        let mut bytes = Vec::new();
        self.open(extent)?.read_to_end(&mut bytes).context(|| format!("read {name:?}"))?;
        Ok(bytes)
    }

    pub fn verified_document(&self, digest: &Digest) -> Result<Vec<u8>> {
        let bytes = self.document(&blob_name(digest))?;
        digest.verify(&bytes)?;
        Ok(bytes)
    }
}

/// Where an OCI layout keeps a blob.
pub(crate) fn blob_name(digest: &Digest) -> String {
    format!("blobs/{}/{}", digest.algorithm(), digest.hex())
}

fn clean(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => clean.push(name),
            Component::ParentDir => _ = clean.pop(),
            _ => {}
        }
    }
    clean
}
