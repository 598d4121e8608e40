use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("virtual machines need {what}, which this node lacks: install it (`apt install {package}`)")]
    NotInstalled { what: &'static str, package: &'static str },
    #[error("cannot {operation} {}: {cause}", path.display())]
    Io { operation: &'static str, path: PathBuf, cause: io::Error },
    #[error("{what} {value:?} is not supported")]
    Unsupported { what: &'static str, value: String },
    /// A spec or an image that cannot be used, with the whole reason.
    #[error("{0}")]
    Invalid(String),
    #[error("volume {name:?}: {cause}")]
    Volume { name: String, cause: Box<Error> },
    #[error("QEMU is not listening on its {0} socket")]
    NotListening(&'static str),
    #[error("QEMU closed its monitor")]
    Closed,
    #[error("QEMU did not answer {0} in time")]
    Timeout(String),
    #[error("QEMU refused {command}: {reason}")]
    Refused { command: String, reason: String },
    #[error("{0}")]
    Migration(String),
}

impl Error {
    /// Whether QEMU has not opened the socket yet, or has ended.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::NotListening(_))
    }

    pub(crate) fn unsupported(what: &'static str, value: &str) -> Self {
        Self::Unsupported { what, value: value.to_owned() }
    }

    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self::Invalid(reason.into())
    }
}

/// Names the file that an operation failed on.
pub(crate) fn failed<E: Into<io::Error>>(operation: &'static str, path: &Path) -> impl FnOnce(E) -> Error {
    move |cause| Error::Io { operation, path: path.to_owned(), cause: cause.into() }
}
