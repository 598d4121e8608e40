//! The real clients: from `PATH` where the version suits, or else from conda-forge.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow, ensure};

struct Client {
    program: &'static str,
    /// Arguments that make it print its version first, as `vMAJOR.MINOR.…`.
    version_args: &'static [&'static str],
    versions: RangeInclusive<(u32, u32)>,
    conda_package: &'static str,
}

const CLIENTS: &[Client] = &[Client {
    program: "kubectl",
    version_args: &["version", "--client"],
    // kubectl supports servers within one minor version of its own.
    versions: (1, 33)..=(1, 35),
    conda_package: "kubernetes-client=1.34",
}];

/// Each client's name and path, installing those that are missing. The error names all that cannot be had.
pub fn all() -> Result<&'static [(&'static str, PathBuf)]> {
    type Found = Vec<(&'static str, PathBuf)>;
    static FOUND: OnceLock<Result<Found, String>> = OnceLock::new();
    let found = FOUND.get_or_init(|| {
        let (mut found, mut missing) = (Vec::new(), Vec::new());
        for client in CLIENTS {
            match client.get() {
                Ok(path) => found.push((client.program, path)),
                Err(error) => missing.push(format!("cannot get {}: {error:#}", client.wanted())),
            }
        }
        if missing.is_empty() { Ok(found) } else { Err(missing.join("\n")) }
    });
    found.as_deref().map_err(|missing| anyhow!("{missing}"))
}

impl Client {
    fn get(&self) -> Result<PathBuf> {
        let on_path = which::which_all(self.program).into_iter().flatten().find(|path| self.suits(path));
        on_path.map_or_else(|| self.install().context("PATH has none, and conda-forge's could not be installed"), Ok)
    }

    fn wanted(&self) -> String {
        let ((major, minor), (last_major, last_minor)) = self.versions.clone().into_inner();
        format!("{} {major}.{minor} to {last_major}.{last_minor}", self.program)
    }

    fn suits(&self, path: &Path) -> bool {
        let Ok(output) = Command::new(path).args(self.version_args).output() else { return false };
        version_in(&String::from_utf8_lossy(&output.stdout)).is_some_and(|version| self.versions.contains(&version))
    }

    fn install(&self) -> Result<PathBuf> {
        let cache = cache_dir()?;
        fs::create_dir_all(&cache)?;
        // Test processes may get here at the same time.
        let lock = fs::File::open(&cache)?;
        lock.lock()?;
        let prefix = cache.join(self.conda_package.replace('=', "-"));
        let path = prefix.join("bin").join(self.program);
        if !path.exists() {
            eprintln!("Installing {} from conda-forge into {}", self.conda_package, prefix.display());
            let installer = ["micromamba", "mamba", "conda"].iter().find_map(|name| which::which(name).ok());
            let mut create = Command::new(installer.context("micromamba, mamba or conda is needed for that")?);
            create.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
            let status = create.arg(self.conda_package).stdout(io::stderr()).status()?;
            ensure!(status.success(), "installing {} ended with {status}", self.conda_package);
        }
        Ok(path)
    }
}

pub(crate) fn cache_dir() -> Result<PathBuf> {
    let base = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(base.context("there is no home directory")?.join("skerry/clients"))
}

fn version_in(text: &str) -> Option<(u32, u32)> {
    text.split_whitespace().find_map(|word| {
        let mut numbers = word.strip_prefix('v')?.split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_version_counts() {
        assert_eq!(version_in("Client Version: v1.34.3-dirty\nKustomize Version: v5.7.1"), Some((1, 34)));
        assert_eq!(version_in("version unknown"), None);
    }
}
