//! Node.js and npm.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::watch;

const OLDEST: (u32, u32) = (20, 19);
/// npm writes this last, so it tells when the packages were installed.
const INSTALLED: &str = "node_modules/.package-lock.json";

pub struct Node {
    /// A `PATH` on which it comes first.
    path: OsString,
}

impl Node {
    /// The one that the variable `NODE` names, or else the one on `PATH`.
    pub fn find() -> Result<Self, String> {
        let named = env::var_os("NODE").and_then(|node| Some(Path::new(&node).parent()?.to_owned()));
        let folders: Vec<PathBuf> =
            named.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())).collect();
        let node = Self { path: env::join_paths(&folders).map_err(|error| error.to_string())? };
        if node.version().is_some_and(|version| version >= OLDEST) {
            return Ok(node);
        }
        // Any of these may bring it later.
        println!("cargo::rerun-if-env-changed=NODE\ncargo::rerun-if-env-changed=PATH");
        folders.iter().filter(|folder| folder.is_absolute() && folder.is_dir()).for_each(|folder| watch(folder));
        Err(format!("it needs Node.js {}.{} or later, with npm", OLDEST.0, OLDEST.1))
    }

    /// Installs the packages of the lock file, unless they are there.
    pub fn install(&self, web: &Path) -> Result<(), String> {
        // Builds of two profiles may get here at the same time.
        let _lock = fs::File::open(web).and_then(|folder| folder.lock().map(|()| folder));
        let modified = |name| fs::metadata(web.join(name)).and_then(|file| file.modified()).ok();
        if modified(INSTALLED) >= modified("package-lock.json") {
            return Ok(());
        }
        run(self.command("npm").args(["ci", "--include=dev", "--no-audit", "--no-fund"]).current_dir(web)).map_err(
            |why| {
                // While it is missing, each build tries again.
                watch(&web.join(INSTALLED));
                let cause = why.lines().take(3).collect::<Vec<_>>().join("; ");
                format!("`npm ci` failed in {}: {cause}", web.display())
            },
        )
    }

    /// Panics if the sources are at fault, which must fail the build.
    pub fn bundle(&self, web: &Path, out: &Path) {
        if let Err(why) = run(self.command("npm").args(["run", "build", "--", "--outDir"]).arg(out).current_dir(web)) {
            panic!("cannot bundle the web console:\n{why}");
        }
    }

    fn version(&self) -> Option<(u32, u32)> {
        let text = String::from_utf8(self.command("node").arg("--version").output().ok()?.stdout).ok()?;
        let mut numbers = text.trim_start_matches('v').split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("PATH", &self.path);
        command
    }
}

/// The error holds what the command printed.
fn run(command: &mut Command) -> Result<(), String> {
    let output = command.output().map_err(|error| error.to_string())?;
    match output.status.success() {
        true => Ok(()),
        false => Err(String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned()),
    }
}
