//! Why manifests could not be had.

use std::fmt::Display;
use std::io;
use std::time::Duration;

use crate::redact_url;

/// Names the repository, the file if there is one, and the cause. It holds no credentials.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("repository {repository}: {problem}")]
pub struct SourceError {
    repository: String,
    problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Problem {
    #[error("{0}")]
    Invalid(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("no branch, tag or commit matches the revision {0:?}")]
    UnknownRevision(String),
    #[error("{file}: {cause}")]
    File { file: String, cause: String },
    #[error("{0} is not installed on the server, or not on its PATH")]
    NotInstalled(&'static str),
    #[error("{program} failed: {complaint}")]
    Failed { program: &'static str, complaint: String },
    #[error("{program} did not finish within {limit:?}")]
    TimedOut { program: &'static str, limit: Duration },
    #[error("{what} exceeds the limit of {limit} bytes")]
    TooLarge { what: &'static str, limit: u64 },
    #[error("cannot use the cache: {0}")]
    Cache(String),
}

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

impl Problem {
    pub fn file(file: impl Display, cause: impl Display) -> Self {
        Self::File { file: file.to_string(), cause: cause.to_string() }
    }

    pub fn at(self, url: &str) -> SourceError {
        SourceError { repository: redact_url(url), problem: self }
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Cache(error.to_string())
    }
}

impl From<walkdir::Error> for Problem {
    fn from(error: walkdir::Error) -> Self {
        Self::Cache(error.to_string())
    }
}
