//! Runs git, helm and kustomize apart from the server's environment, and within limits.

mod complaint;
mod confine;
mod program;

use std::env;
use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

pub use program::Program;
use tokio::sync::Semaphore;

use crate::cache::Cache;
use crate::error::Result;
use crate::folder::Folder;
use crate::remote::Remote;
use crate::{Config, Limits};

/// All that programs see of the server's environment, besides `PATH`.
const INHERITED: [&str; 8] =
    ["SSL_CERT_DIR", "SSL_CERT_FILE", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];

/// The disk and the processes that all sources share.
pub struct Workshop {
    pub cache: Cache,
    pub limits: Limits,
    /// Where programs are found, in the form of `PATH`.
    pub search_path: OsString,
    /// Apart from `renders`, so that hosts that do not answer hold up nothing that is already here.
    downloads: Semaphore,
    renders: Semaphore,
}

impl Workshop {
    pub fn new(config: &Config) -> Self {
        let turns = || Semaphore::new(config.limits.children);
        Self {
            cache: Cache::new(config.cache_dir.clone()),
            limits: config.limits,
            search_path: env::var_os("PATH").unwrap_or_default(),
            downloads: turns(),
            renders: turns(),
        }
    }

    pub async fn session(&self) -> Result<Session<'_>> {
        let home = self.cache.folder().await?;
        let mut environment: Vec<_> = INHERITED.iter().filter_map(|name| Some((*name, env::var_os(name)?))).collect();
        environment.extend(["HOME", "TMPDIR"].map(|name| (name, home.as_os_str().to_owned())));
        environment.push(("PATH", self.search_path.clone()));
        Ok(Session { workshop: self, home, environment, secrets: Vec::new() })
    }
}

/// A home folder and an environment for a few programs. Credentials are files in it, and go with it.
pub struct Session<'a> {
    workshop: &'a Workshop,
    home: Folder,
    environment: Vec<(&'static str, OsString)>,
    /// Texts that no error may show.
    secrets: Vec<String>,
}

impl Session<'_> {
    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.environment.push((name, value.into()));
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.home.join(name);
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?.write_all(content.as_ref())?;
        Ok(path)
    }

    /// Writes a key or certificate, if there is one. OpenSSH takes neither CRLF nor a last line without its end.
    pub fn write_pem(&self, name: &str, pem: &str) -> Result<Option<PathBuf>> {
        (!pem.is_empty()).then(|| self.write(name, format!("{}\n", pem.trim().replace('\r', "")))).transpose()
    }

    /// Takes a repository's proxy, and hides its credentials from errors.
    pub fn reach(&mut self, remote: &Remote) {
        let settings = &remote.settings;
        self.secrets.extend(settings.secrets().cloned().chain(remote.basic_token()).filter(|text| !text.is_empty()));
        if !settings.proxy.is_empty() {
            for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
                self.set(name, &settings.proxy);
            }
            self.set("NO_PROXY", &settings.no_proxy);
            self.set("no_proxy", &settings.no_proxy);
        }
    }

    pub fn program(&self, name: &'static str) -> Program<'_> {
        Program::new(self, name)
    }
}
