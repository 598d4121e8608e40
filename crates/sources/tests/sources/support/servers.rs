//! Servers on loopback.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;

use serde_json::{Value, json};

pub struct Server {
    child: Child,
    pub url: String,
    log: PathBuf,
}

impl Server {
    /// The options are those that `web.py` reads.
    pub fn web(dir: &Path, options: Value) -> Self {
        let mut python = mortal("python3");
        python.args(["-c", include_str!("web.py")]).arg(dir).arg(options.to_string());
        let mut child = python.stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let scheme = if options["identity"].is_null() { "http" } else { "https" };
        Self { child, url: format!("{scheme}://127.0.0.1:{port}"), log: dir.join(format!("{port}.log")) }
    }

    /// An OCI registry without TLS, for the user `ada` with the password `hunter2`. Its URL has no scheme.
    pub fn registry(dir: &Path) -> Self {
        let [users, config, log] = ["users", "registry.yaml", "registry.log"].map(|name| dir.join(name));
        run(Command::new("htpasswd").arg("-Bbc").arg(&users).args(["ada", "hunter2"]));
        let settings = json!({"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": "127.0.0.1:0"},
            "auth": {"htpasswd": {"realm": "test", "path": users}}});
        fs::write(&config, settings.to_string()).unwrap();
        let mut registry = mortal("docker-registry");
        registry.arg("serve").arg(config).stdout(Stdio::null()).stderr(fs::File::create(&log).unwrap());
        let mut server = Self { child: registry.spawn().unwrap(), url: String::new(), log };
        server.url = skerry_e2e::eventually(|| {
            let log = server.requests();
            let address =
                log.split_once("listening on ").and_then(|(_, rest)| Some(rest.split_once('"')?.0.to_owned()));
            Ok(address.ok_or_else(|| std::io::Error::other(log))?)
        });
        server
    }

    /// A line for each: its method, path and `Authorization`.
    pub fn requests(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Runs a command for each connection to the port that it returns.
pub fn inetd(mut command: Command) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for connection in listener.incoming() {
            let socket = OwnedFd::from(connection.unwrap());
            let mut child = command.stdin(socket.try_clone().unwrap()).stdout(socket).spawn().unwrap();
            command.stdin(Stdio::null()).stdout(Stdio::null());
            child.wait().unwrap();
        }
    });
    port
}

#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

/// Ends with the test, even if that is killed.
fn mortal(program: &str) -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL", program]);
    command
}
