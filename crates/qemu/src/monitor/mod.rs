//! A client of QMP, the protocol that controls a running QEMU.

mod connection;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Weak};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Mutex, broadcast, mpsc, oneshot};

use self::connection::Call;
use crate::Error;
use crate::sockets::{IN_CONTAINER, Sockets};

/// Long enough for a QEMU that has a small share of a busy processor.
const PATIENCE: Duration = Duration::from_secs(30);

/// Something that QEMU reports unasked, such as `STOP` or `RESUME`.
#[derive(Clone, Debug)]
pub struct Event {
    pub name: String,
    pub data: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    /// Stopped on request, or started so.
    Paused,
    /// Stopped for the reason that QEMU names, such as `io-error`.
    Other(String),
}

impl Status {
    /// Whether the guest has yet to arrive, or has left.
    pub fn is_in_transit(&self) -> bool {
        matches!(self, Self::Other(state) if state.contains("migrate"))
    }
}

/// A connection to one QEMU. Clones share it, and it closes with the last of them.
#[derive(Clone, Debug)]
pub struct Monitor(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    calls: mpsc::Sender<Call>,
    events: broadcast::Receiver<Event>,
    sockets: Sockets,
    /// Held through operations that take several commands.
    sequence: Mutex<()>,
}

impl Monitor {
    pub(crate) async fn start(stream: UnixStream, sockets: Sockets) -> Result<Self, Error> {
        let (calls, inbox) = mpsc::channel(8);
        let (publisher, events) = broadcast::channel(32);
        tokio::spawn(connection::serve(stream, inbox, publisher));
        let monitor = Self(Arc::new(Shared { calls, events, sockets, sequence: Mutex::new(()) }));
        tokio::spawn(finish_reboots(Arc::downgrade(&monitor.0), monitor.events()));
        monitor.run("qmp_capabilities").await?;
        // The guest may have shut down for a reboot while nobody was connected.
        monitor.status().await?;
        Ok(monitor)
    }

    /// Runs any command. `arguments` is an object, or null for none.
    pub async fn execute(&self, command: &str, arguments: Value) -> Result<Value, Error> {
        let (reply, answer) = oneshot::channel();
        let exchange = async {
            self.0.calls.send(Call { command: command.to_owned(), arguments, reply }).await.ok()?;
            answer.await.ok()
        };
        let answer = tokio::time::timeout(PATIENCE, exchange).await.map_err(|_| Error::Timeout(command.to_owned()))?;
        answer.ok_or(Error::Closed)?.map_err(|reason| Error::Refused { command: command.to_owned(), reason })
    }

    pub(crate) async fn run(&self, command: &str) -> Result<(), Error> {
        self.execute(command, Value::Null).await.map(drop)
    }

    /// The events from now on. After a `STOP`, ask for the [`status`](Self::status): a soft reboot stops the guest too.
    pub fn events(&self) -> broadcast::Receiver<Event> {
        self.0.events.resubscribe()
    }

    /// Waits until QEMU has hung up.
    pub async fn closed(&self) {
        self.0.calls.closed().await;
    }

    /// Whether the guest runs. One that is found halfway through a soft reboot is started again first.
    pub async fn status(&self) -> Result<Status, Error> {
        let _sequence = self.0.sequence.lock().await;
        Ok(match self.execute("query-status", Value::Null).await?["status"].as_str().unwrap_or_default() {
            "running" => Status::Running,
            "paused" | "prelaunch" => Status::Paused,
            "shutdown" => {
                self.on_shutdown("poweroff").await?;
                self.run("system_reset").await?;
                self.run("cont").await?;
                Status::Running
            }
            other => Status::Other(other.to_owned()),
        })
    }

    pub async fn pause(&self) -> Result<(), Error> {
        self.run("stop").await
    }

    /// Refuses a guest that is, or may be, elsewhere.
    pub async fn resume(&self) -> Result<(), Error> {
        if self.status().await?.is_in_transit() {
            return Err(Error::Migration("the guest is being migrated".into()));
        }
        self.run("cont").await
    }

    /// Resets the machine without telling the guest.
    pub async fn reset(&self) -> Result<(), Error> {
        self.run("system_reset").await
    }

    /// Asks the guest to shut down, after which QEMU exits. This overrides a soft reboot that is under way.
    pub async fn power_button(&self) -> Result<(), Error> {
        self.press_power_button("poweroff").await
    }

    /// Asks the guest to shut down, after which it boots again. This returns once the guest has been asked.
    ///
    /// QEMU itself remembers the request, so a later connection completes the reboot if this one is lost.
    pub async fn soft_reboot(&self) -> Result<(), Error> {
        self.press_power_button("pause").await
    }

    async fn press_power_button(&self, then: &str) -> Result<(), Error> {
        let _sequence = self.0.sequence.lock().await;
        self.on_shutdown(then).await?;
        self.run("system_powerdown").await
    }

    async fn on_shutdown(&self, action: &str) -> Result<(), Error> {
        self.execute("set-action", json!({"shutdown": action})).await.map(drop)
    }

    /// The screen as a PNG image.
    pub async fn screenshot(&self) -> Result<Vec<u8>, Error> {
        const NAME: &str = "screen.png";
        let _sequence = self.0.sequence.lock().await;
        self.execute("screendump", json!({"filename": format!("{IN_CONTAINER}/{NAME}"), "format": "png"})).await?;
        self.0.sockets.take(NAME).await
    }

    /// Ends QEMU at once, with its disks flushed and exit code 0.
    pub async fn quit(&self) -> Result<(), Error> {
        match self.run("quit").await {
            // QEMU may be gone before its answer is out.
            Err(Error::Closed) => Ok(()),
            answer => answer,
        }
    }
}

async fn finish_reboots(monitor: Weak<Shared>, mut events: broadcast::Receiver<Event>) {
    loop {
        match events.recv().await {
            Ok(event) if event.name != "STOP" => {}
            Ok(_) | Err(RecvError::Lagged(_)) => {
                let Some(shared) = monitor.upgrade() else { return };
                // After a failure, whoever next asks for the status tries again and gets the error.
                let _ = Monitor(shared).status().await;
            }
            Err(RecvError::Closed) => return,
        }
    }
}
