//! The disk on a claim.
//!
//! A guest writes every byte of a raw disk, so it can make one look like qcow2. The format is therefore judged only
//! until a guest first gets to write, and a raw disk is then marked by a file beside it. A qcow2 disk needs no mark,
//! since its header is beyond the guest's reach.

use std::fs::{File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use super::format::{Format, Header};
use crate::error::{Error, failed};
use crate::files;

pub const IMAGE: &str = "disk.img";
pub const RAW_MARK: &str = "disk.img.is-raw";

/// Makes the disk if there is none, and opens it to QEMU's user.
pub fn prepare(folder: &Path, size: u64, writable: bool) -> Result<Header, Error> {
    let (path, mark) = (folder.join(IMAGE), folder.join(RAW_MARK));
    create_if_absent(&path)?;
    let open = |options: &OpenOptions| files::open_untrusted(&path, options).map_err(failed("open", &path));
    let file = open(OpenOptions::new().read(true))?;
    let metadata = || file.metadata().map_err(failed("read", &path));
    if metadata()?.len() == 0 {
        let whole_sectors = size - size % 4096;
        open(OpenOptions::new().write(true))?.set_len(whole_sectors).map_err(failed("resize", &path))?;
    }
    let metadata = metadata()?;
    let header = match mark.symlink_metadata() {
        Ok(_) => Header { format: Format::Raw, size: metadata.len() },
        Err(error) if error.kind() == io::ErrorKind::NotFound => Header::read(&file, &path)?,
        Err(error) => return Err(failed("read", &mark)(error)),
    };
    if writable && header.format == Format::Raw && create_if_absent(&mark)? {
        // The mark must survive any crash that the guest's writes survive.
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed("sync", folder))?;
    }
    if writable || !files::is_readable(&metadata) {
        files::hand_over(&file, &path)?;
        let mode = Permissions::from_mode(metadata.mode() & 0o777 | 0o600);
        file.set_permissions(mode).map_err(failed("set the mode of", &path))?;
    }
    Ok(header)
}

/// Returns whether the file is new. A link counts as a file that is there, and is not followed.
fn create_if_absent(path: &Path) -> Result<bool, Error> {
    match OpenOptions::new().write(true).create_new(true).mode(0o660).open(path) {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(failed("create", path)(error)),
    }
}
