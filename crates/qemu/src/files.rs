//! The files that QEMU sees, and where they are on the host.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use crate::USER;
use crate::error::{Error, failed};

/// A host path that QEMU's container must show at `target`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bind {
    pub source: PathBuf,
    pub target: PathBuf,
    pub writable: bool,
}

/// Collects what one QEMU may see. Files are numbered, so that no user's text becomes part of a path.
pub(crate) struct Files {
    /// The host folder for what is made for this machine alone.
    own: PathBuf,
    count: usize,
    pub binds: Vec<Bind>,
}

/// A file that is made for one machine.
pub(crate) struct OwnFile {
    pub file: File,
    pub on_host: PathBuf,
    pub in_container: String,
}

const OWN: &str = "/disks";

impl Files {
    pub fn new(folder: &Path) -> Result<Self, Error> {
        let own = folder.join("disks");
        fresh_folder(&own)?;
        let binds = vec![Bind { source: own.clone(), target: OWN.into(), writable: true }];
        Ok(Self { own, count: 0, binds })
    }

    fn next_name(&mut self) -> String {
        self.count += 1;
        self.count.to_string()
    }

    pub fn create(&mut self) -> Result<OwnFile, Error> {
        let name = self.next_name();
        let on_host = self.own.join(&name);
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&on_host);
        let file = file.map_err(failed("create", &on_host))?;
        hand_over(&file, &on_host)?;
        Ok(OwnFile { file, on_host, in_container: format!("{OWN}/{name}") })
    }

    pub fn write(&mut self, contents: &[u8]) -> Result<String, Error> {
        let mut own = self.create()?;
        own.file.write_all(contents).map_err(failed("write", &own.on_host))?;
        Ok(own.in_container)
    }

    pub fn copy(&mut self, source: &Path) -> Result<String, Error> {
        let mut original = File::open(source).map_err(failed("open", source))?;
        let mut own = self.create()?;
        io::copy(&mut original, &mut own.file).map_err(failed("copy", source))?;
        Ok(own.in_container)
    }

    pub fn bind(&mut self, source: &Path, writable: bool) -> String {
        let target = format!("/volumes/{}", self.next_name());
        self.binds.push(Bind { source: source.to_owned(), target: target.clone().into(), writable });
        target
    }

    /// Lets QEMU read a file that others use too, and whose owner and mode must therefore stay.
    pub fn share(&mut self, source: &Path) -> Result<String, Error> {
        let metadata = fs::metadata(source).map_err(failed("open", source))?;
        if !metadata.is_file() {
            return Err(failed("open", source)(not_regular()));
        }
        if is_readable(&metadata) { Ok(self.bind(source, false)) } else { self.copy(source) }
    }
}

/// Makes an empty folder, in place of whatever an interrupted start left there.
pub(crate) fn fresh_folder(path: &Path) -> Result<(), Error> {
    if path.exists() {
        fs::remove_dir_all(path).map_err(failed("remove", path))?;
    }
    fs::create_dir_all(path).map_err(failed("create", path))?;
    fs::set_permissions(path, Permissions::from_mode(0o755)).map_err(failed("set the mode of", path))
}

/// Opens a file in a folder that a workload can write to, where it may be a link, a pipe or a device.
pub(crate) fn open_untrusted(path: &Path, options: &OpenOptions) -> io::Result<File> {
    let handle = pin(path)?;
    if !handle.metadata()?.is_file() {
        return Err(not_regular());
    }
    options.open(path_of(&handle))
}

/// Holds on to whatever has this name now, without opening or following it.
pub(crate) fn pin(path: &Path) -> io::Result<File> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, rustix::fs::Mode::empty())?.into())
}

pub(crate) fn path_of(pinned: &File) -> String {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(pinned))
}

fn not_regular() -> io::Error {
    io::Error::other("it is not a regular file")
}

/// Whether QEMU's user may read a file.
pub(crate) fn is_readable(metadata: &Metadata) -> bool {
    let bit = match (metadata.uid(), metadata.gid()) {
        (USER, _) => 0o400,
        (_, USER) => 0o040,
        _ => 0o004,
    };
    metadata.mode() & bit != 0
}

/// Gives a file to QEMU's user. Without root, QEMU can only run as the file's present owner anyway.
pub(crate) fn hand_over(file: &File, path: &Path) -> Result<(), Error> {
    if !rustix::process::geteuid().is_root() {
        return Ok(());
    }
    fchown(file, Some(USER), Some(USER)).map_err(failed("change the owner of", path))
}
