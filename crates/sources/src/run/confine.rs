//! Keeps a program from reading the server's files.

use std::path::Path;
use std::{io, panic, thread};

use landlock::{AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;

/// What a program needs in order to start, and to reach a host.
const SYSTEM: [&str; 16] = [
    "/bin",
    "/dev/null",
    "/dev/urandom",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/etc/pki",
    "/etc/resolv.conf",
    "/etc/ssl/certs",
    "/lib",
    "/lib64",
    "/nix/store",
    "/snap",
    "/usr",
];

/// Starts a program that can read only the system's files and `readable`. A kernel without Landlock does not enforce it.
pub fn spawn(command: &mut Command, readable: &[&Path]) -> io::Result<Child> {
    let (runtime, paths) = (Handle::current(), SYSTEM.iter().map(Path::new).chain(readable.iter().copied()));
    let confined = || {
        let rules = Ruleset::default().handle_access(AccessFs::ReadFile).and_then(Ruleset::create);
        let rules = rules.and_then(|rules| rules.add_rules(path_beneath_rules(paths, AccessFs::ReadFile)));
        rules.and_then(|rules| rules.restrict_self()).map_err(io::Error::other)?;
        let _runtime = runtime.enter();
        command.spawn()
    };
    // The restriction stays with the thread, so that is one which ends.
    thread::scope(|scope| scope.spawn(confined).join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
}
