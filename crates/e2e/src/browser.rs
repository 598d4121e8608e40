//! The web console in a real browser.

use std::path::PathBuf;

use crate::clients::NODE;
use crate::{Cluster, GitServer};

const PATIENCE_SECONDS: u32 = 360;

/// The console's sources, packages and specs.
pub fn web_folder() -> PathBuf {
    crate::workspace().join("crates/console/web")
}

impl Cluster {
    /// Runs the Playwright specs whose paths match `spec`. They can call whatever [`crate::Sandbox::run`] can, and have a
    /// git server.
    #[track_caller]
    pub fn browse(&self, spec: &str) {
        self.unpack_kubeconfig();
        let mut command = self.command_in(&web_folder(), "timeout");
        command.args(["--kill-after=5", &PATIENCE_SECONDS.to_string()]).arg(NODE.path().expect("Node.js"));
        command.args(["node_modules/.bin/playwright", "test", spec, "--output"]).arg(self.path("playwright"));
        command.env("CONSOLE_URL", self.run("cat url")).env("CHROMIUM", which::which("chromium").expect("chromium"));
        let git = GitServer::start(self);
        command.env("REPOSITORY_URL", git.url()).env("REPOSITORY_DIR", git.dir());
        command.env("SERVER_PID", self.server.pid().to_string());
        // A browser that is killed leaves its profile behind.
        let output = command.env("TMPDIR", self.path("")).output().expect("Playwright starts");
        let report = [output.stdout, output.stderr].concat();
        assert!(output.status.success(), "{spec} ended with {}:\n{}", output.status, String::from_utf8_lossy(&report));
    }
}
