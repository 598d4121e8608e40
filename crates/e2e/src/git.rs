//! Git repositories to deliver applications from.

use std::fs;
use std::net::TcpListener;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{Process, Sandbox, eventually};

/// A repository with a work tree, on the branch `main`.
pub struct GitRepository {
    dir: PathBuf,
}

impl GitRepository {
    #[track_caller]
    pub fn create(dir: PathBuf) -> Self {
        fs::create_dir_all(&dir).expect("a folder for the repository");
        let repository = Self { dir };
        repository.git(&["init", "--initial-branch=main"]);
        repository
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Writes files, given as path and content, commits all changes, and returns the commit's id.
    #[track_caller]
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            let path = self.dir.join(path);
            fs::create_dir_all(path.parent().expect("a file has a parent")).expect("a folder in the repository");
            fs::write(path, content).expect("a file in the repository");
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message=Change the manifests"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Commits the removal of a file or folder, and returns the commit's id.
    #[track_caller]
    pub fn remove(&self, path: &str) -> String {
        self.git(&["rm", "-r", "--", path]);
        self.commit(&[])
    }

    /// Runs git in the work tree, and returns its trimmed output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        // A git hook that runs the tests points these at the project's own repository.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        git.current_dir(&self.dir).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]);
        let output = git.args(args).output().expect("git runs");
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }
}

/// `git daemon` on a sandbox's loopback, with one new [`GitRepository`], whose methods it also has.
pub struct GitServer {
    _daemon: Process,
    repository: GitRepository,
    port: u16,
}

impl GitServer {
    #[track_caller]
    pub fn start(sandbox: &Sandbox) -> Self {
        let base = tempfile::Builder::new().prefix("git-").tempdir_in(sandbox.path("")).expect("a folder").keep();
        let repository = GitRepository::create(base.join("apps.git"));
        // The daemon cannot choose a port itself, and another test may take ours before it starts.
        let (daemon, port) = eventually(|| listen(sandbox, &base));
        Self { _daemon: daemon, repository, port }
    }

    pub fn url(&self) -> String {
        format!("git://127.0.0.1:{}/apps.git", self.port)
    }
}

impl Deref for GitServer {
    type Target = GitRepository;

    fn deref(&self) -> &GitRepository {
        &self.repository
    }
}

fn listen(sandbox: &Sandbox, base: &Path) -> Result<(Process, u16)> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    // `git daemon` would run it as a child, which outlives a killed parent.
    let program = r#""$(git --exec-path)/git-daemon""#;
    let flags = format!("--verbose --export-all --listen=127.0.0.1 --port={port} --base-path={}", base.display());
    let mut daemon = Process::spawn(sandbox, &format!("{program} {flags}"))?;
    daemon.printed("Ready to rumble")?;
    Ok((daemon, port))
}
