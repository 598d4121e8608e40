//! The console's packages, and its linters.

use std::env;
use std::process::Command;

use anyhow::{Context, Result};
use skerry_e2e::clients::NODE;
use skerry_e2e::web_folder;

use crate::system::run;

/// Cargo's build would install them too, but goes on without a console if it cannot.
pub fn prepare() -> Result<()> {
    let modified = |name| web_folder().join(name).metadata().and_then(|file| file.modified()).ok();
    if modified("node_modules/.package-lock.json") >= modified("package-lock.json") {
        return Ok(());
    }
    run(npm()?.args(["ci", "--include=dev", "--no-audit", "--no-fund"]))
}

pub fn lint() -> Result<()> {
    run(npm()?.args(["run", "lint"]))
}

fn npm() -> Result<Command> {
    let folder = NODE.path()?.parent().context("Node.js is in no folder")?.to_owned();
    let path = env::join_paths([folder].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())))?;
    let mut command = Command::new("npm");
    command.env("PATH", path).current_dir(web_folder());
    Ok(command)
}
