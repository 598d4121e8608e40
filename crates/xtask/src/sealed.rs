//! A command beside a throwaway cluster: for experiments, checks and measurements.

use std::env;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use skerry_e2e::{BUSYBOX, Cluster, Image, Isolation, Sandbox, guest};

pub const WITH_GUEST: &str = "--guest";

/// `args` is the command, perhaps after [`WITH_GUEST`].
pub fn run(skerry: &Path, args: &[&str]) -> Result<ExitCode> {
    let (with_guest, command) = match args {
        [WITH_GUEST, command @ ..] => (true, command),
        command => (false, command),
    };
    let (program, args) = command.split_first().context("name a command after `--`")?;
    let cluster = Cluster::launch(Sandbox::new(Isolation::Sealed, skerry)?, "skerry server")?;
    cluster.import(BUSYBOX, &Image::busybox()?)?;
    if with_guest {
        cluster.import(guest::DISK, &guest::disk()?)?;
        cluster.import(guest::KERNEL, &guest::kernel()?)?;
    }
    let status = cluster
        .command_in(&env::current_dir()?, program)
        .args(args)
        .env("SERVER_PID", cluster.server.pid().to_string())
        .env("SERVER_LOG", cluster.server.log())
        .env("SERVER_READY_MS", cluster.start_time.as_millis().to_string())
        .status()?;
    if !status.success() {
        eprintln!("---- the server's log ----\n{}", cluster.server.output());
    }
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
