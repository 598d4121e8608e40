//! The WebSockets of `subresources.kubevirt.io`, through a client that is not ours.

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;
use std::{mem, thread};

use crate::wait::PATIENCE;
use crate::{Cluster, python};

/// An open `plain.kubevirt.io` WebSocket. Closed when dropped.
pub struct Socket {
    relay: Child,
    arriving: Receiver<Vec<u8>>,
    unread: Vec<u8>,
}

impl Socket {
    /// Opens a path of the API as the admin.
    #[track_caller]
    pub fn open(cluster: &Cluster, path: &str) -> Self {
        cluster.unpack_kubeconfig();
        let python = python::with(&["websocket-client"]).expect("Python's WebSocket client");
        let mut command = cluster.command(&python.to_string_lossy());
        command.args(["-c", include_str!("relay.py"), path]);
        let mut relay = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("Python runs");
        let mut output = relay.stdout.take().expect("a pipe");
        let (sender, arriving) = mpsc::channel();
        thread::spawn(move || {
            let mut buffer = [0; 16 << 10];
            while let Ok(length @ 1..) = output.read(&mut buffer)
                && sender.send(buffer[..length].to_vec()).is_ok()
            {}
        });
        let mut socket = Self { relay, arriving, unread: Vec::new() };
        assert_eq!(socket.read(1), b"+", "the relay says first that {path} is open");
        socket
    }

    #[track_caller]
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.relay.stdin.as_mut().expect("a pipe").write_all(bytes.as_ref()).expect("an open WebSocket");
    }

    /// Waits for exactly this many bytes.
    #[track_caller]
    pub fn read(&mut self, length: usize) -> Vec<u8> {
        self.read_to(|unread| (unread.len() >= length).then_some(length))
    }

    /// Waits for `text`, and returns all up to its end.
    #[track_caller]
    pub fn read_until(&mut self, text: &str) -> String {
        let end = |unread: &[u8]| Some(unread.windows(text.len()).position(|at| at == text.as_bytes())? + text.len());
        String::from_utf8_lossy(&self.read_to(end)).into_owned()
    }

    /// Waits until the server closes the WebSocket, and returns what was not read yet.
    #[track_caller]
    pub fn read_until_closed(&mut self) -> String {
        let deadline = Instant::now() + PATIENCE;
        while self.receive(deadline) {}
        String::from_utf8_lossy(&mem::take(&mut self.unread)).into_owned()
    }

    #[track_caller]
    fn read_to(&mut self, end: impl Fn(&[u8]) -> Option<usize>) -> Vec<u8> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(end) = end(&self.unread) {
                return self.unread.drain(..end).collect();
            }
            assert!(self.receive(deadline), "the WebSocket closed after {:?}", String::from_utf8_lossy(&self.unread));
        }
    }

    /// Returns false once the WebSocket is closed.
    #[track_caller]
    fn receive(&mut self, deadline: Instant) -> bool {
        match self.arriving.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(bytes) => self.unread.extend(bytes),
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("nothing more after {:?}", String::from_utf8_lossy(&self.unread)),
        }
        true
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = self.relay.kill();
        let _ = self.relay.wait();
    }
}

/// The shell on a guest's serial port.
pub struct Console(pub Socket);

impl Console {
    /// Waits until the instance of this name in `default` has booted, and connects to it.
    #[track_caller]
    pub fn open(cluster: &Cluster, name: &str) -> Self {
        let instance = cluster.wait_for(&format!("vmi/{name}"), |instance| instance["status"]["phase"] == "Running");
        let uid = instance["metadata"]["uid"].as_str().expect("a uid");
        let logs = format!("kubectl logs --selector kubevirt.io/created-by={uid} --tail -1");
        cluster.run_until(&logs, |log| log.contains(super::READY));
        Self::attach(cluster, name)
    }

    /// Connects to a guest that is known to have booted.
    #[track_caller]
    pub fn attach(cluster: &Cluster, name: &str) -> Self {
        let path =
            format!("/apis/subresources.kubevirt.io/v1/namespaces/default/virtualmachineinstances/{name}/console");
        Self(Socket::open(cluster, &path))
    }

    /// Runs one line in the shell, and returns what it printed, trimmed.
    #[track_caller]
    pub fn run(&mut self, line: &str) -> String {
        // The quotes keep the marks out of the terminal's echo.
        self.0.send(format!("echo '<'begin'>'; {line}; echo '<'end'>'\n"));
        self.0.read_until("<begin>");
        self.0.read_until("<end>").trim_end_matches("<end>").replace('\r', "").trim().to_owned()
    }
}
