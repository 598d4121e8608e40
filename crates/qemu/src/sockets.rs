//! The one folder through which the host talks to a QEMU.
//!
//! QEMU can write there, so nothing in it is trusted to be what its name says.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, lchown};
use std::path::{Path, PathBuf};

use tokio::net::{UnixListener, UnixStream};

use crate::USER;
use crate::error::{Error, failed};
use crate::files::{self, Bind};
use crate::monitor::Monitor;

/// Where QEMU sees the folder.
pub(crate) const IN_CONTAINER: &str = "/run/qemu";
pub(crate) const MONITOR: &str = "qmp";
pub(crate) const VNC: &str = "vnc";

/// Four times the video memory, which no picture of the screen can exceed.
const MAX_FILE_SIZE: u64 = 64 << 20;

/// Reaches the QEMU of one machine, whichever process started it.
#[derive(Clone, Debug)]
pub struct Sockets {
    folder: PathBuf,
}

impl Sockets {
    /// The sockets of the machine that was prepared in `folder`.
    pub fn of(folder: &Path) -> Self {
        Self { folder: folder.join("sockets") }
    }

    pub(crate) fn create(&self) -> Result<Bind, Error> {
        files::fresh_folder(&self.folder)?;
        files::hand_over(&File::open(&self.folder).map_err(failed("open", &self.folder))?, &self.folder)?;
        Ok(Bind { source: self.folder.clone(), target: IN_CONTAINER.into(), writable: true })
    }

    /// Connects to QMP. QEMU serves one connection at a time, so share the result.
    pub async fn monitor(&self) -> Result<Monitor, Error> {
        Monitor::start(self.connect(MONITOR).await?, self.clone()).await
    }

    /// Connects to the screen, which speaks RFB.
    pub async fn vnc(&self) -> Result<UnixStream, Error> {
        self.connect(VNC).await
    }

    /// Listens where QEMU can connect.
    pub(crate) fn listen(&self, name: &'static str) -> Result<UnixListener, Error> {
        let attempt = || {
            let folder = files::pin(&self.folder)?;
            let path = Path::new(&files::path_of(&folder)).join(name);
            // An earlier migration may have left one.
            let _ = fs::remove_file(&path);
            let listener = UnixListener::bind(&path)?;
            lchown(&path, Some(USER), Some(USER)).map(|()| listener)
        };
        attempt().map_err(failed("listen on", &self.folder.join(name)))
    }

    pub(crate) async fn connect(&self, name: &'static str) -> Result<UnixStream, Error> {
        let path = self.folder.join(name);
        let attempt = async {
            // Going through a descriptor follows no link, and lifts the limit of 107 bytes on a socket's path.
            let socket = files::pin(&path)?;
            if !socket.metadata()?.file_type().is_socket() {
                return Err(io::Error::other("it is not a socket"));
            }
            UnixStream::connect(files::path_of(&socket)).await
        };
        attempt.await.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => Error::NotListening(name),
            _ => failed("connect to", &path)(error),
        })
    }

    /// Reads and removes a file that QEMU was asked to write.
    pub(crate) async fn take(&self, name: &str) -> Result<Vec<u8>, Error> {
        let path = self.folder.join(name);
        let read = tokio::task::spawn_blocking({
            let path = path.clone();
            move || {
                let mut contents = Vec::new();
                files::open_untrusted(&path, OpenOptions::new().read(true))?
                    .take(MAX_FILE_SIZE)
                    .read_to_end(&mut contents)?;
                fs::remove_file(&path).map(|()| contents)
            }
        });
        read.await.map_err(failed("read", &path))?.map_err(failed("read", &path))
    }
}
