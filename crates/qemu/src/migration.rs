//! Moves a running guest from one QEMU to another: first its writable disks, which are then kept equal, and then its
//! memory. The caller carries each [`Lane`] between the two, and decides which of them goes on.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::{UnixListener, UnixStream};

use crate::sockets::IN_CONTAINER;
use crate::{Error, Monitor, Sockets, Status};

/// A transfer fails once what is left of it has not shrunk for this long.
const STALL_LIMIT: Duration = Duration::from_secs(150);
const CLEANUP_LIMIT: Duration = Duration::from_secs(30);
/// For progress, of which no event tells.
const POLL: Duration = Duration::from_millis(200);
/// QEMU's own limit, 128 MiB/s, would keep a busy guest from ever arriving.
const BYTES_PER_SECOND: u64 = 1 << 40;
/// Begins the names of a disk's job, and of the node that the job writes to.
const MIRROR: &str = "mirror-";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lane {
    /// NBD, with a connection for each disk.
    Disks,
    Memory,
}

impl Lane {
    fn socket(self) -> &'static str {
        match self {
            Self::Disks => "disks",
            Self::Memory => "memory",
        }
    }

    fn path(self) -> String {
        format!("{IN_CONTAINER}/{}", self.socket())
    }

    /// At the source: where QEMU opens this lane.
    pub fn listen(self, sockets: &Sockets) -> Result<UnixListener, Error> {
        sockets.listen(self.socket())
    }

    /// At the target: opens this lane into QEMU.
    pub async fn connect(self, sockets: &Sockets) -> Result<UnixStream, Error> {
        sockets.connect(self.socket()).await
    }
}

/// Makes a QEMU that [awaits a guest](crate::Launch::await_guest) listen on both lanes.
pub async fn listen(monitor: &Monitor) -> Result<(), Error> {
    monitor
        .execute("nbd-server-start", json!({"addr": {"type": "unix", "data": {"path": Lane::Disks.path()}}}))
        .await?;
    for disk in writable_disks(monitor).await? {
        monitor
            .execute("block-export-add", json!({"type": "nbd", "id": disk, "node-name": disk, "writable": true}))
            .await?;
    }
    enable(monitor, &["events", "return-path"]).await?;
    monitor.execute("migrate-incoming", json!({"uri": format!("unix:{}", Lane::Memory.path())})).await.map(drop)
}

/// Waits until all of the guest is there. QEMU exits if it does not come whole.
pub async fn arrival(monitor: &Monitor) -> Result<(), Error> {
    until(monitor, Duration::MAX, || async { Ok((monitor.status().await? != Status::Paused).then_some(0)) }).await
}

/// Runs the guest that has arrived. It may be repeated.
pub async fn take(monitor: &Monitor) -> Result<(), Error> {
    // It fails if it has been stopped before.
    let _ = monitor.run("nbd-server-stop").await;
    monitor.resume().await
}

/// When this succeeds, the guest stands still here, and the target has been sent all of it.
pub async fn send(monitor: &Monitor) -> Result<(), Error> {
    for disk in writable_disks(monitor).await? {
        let (name, server) = (format!("{MIRROR}{disk}"), json!({"type": "unix", "path": Lane::Disks.path()}));
        let sink = json!({"driver": "nbd", "node-name": name, "server": server, "export": disk, "discard": "unmap"});
        monitor.execute("blockdev-add", sink).await?;
        // The target has the image below an overlay already.
        let mirror = json!({"job-id": name, "device": disk, "target": name, "sync": "top", "auto-dismiss": false});
        monitor.execute("blockdev-mirror", mirror).await?;
    }
    await_mirrors(monitor, "ready").await?;
    enable(monitor, &["events", "auto-converge", "pause-before-switchover", "return-path"]).await?;
    monitor.execute("migrate-set-parameters", json!({"max-bandwidth": BYTES_PER_SECOND})).await?;
    monitor.execute("migrate", json!({"uri": format!("unix:{}", Lane::Memory.path())})).await?;
    await_memory(monitor, "pre-switchover").await?;
    // A mirror that is ready copies the rest when it is cancelled, and the guest can write no more.
    for job in mirrors(monitor).await? {
        monitor.execute("block-job-cancel", json!({"device": job["device"]})).await?;
    }
    await_mirrors(monitor, "concluded").await?;
    monitor.execute("migrate-continue", json!({"state": "pre-switchover"})).await?;
    await_memory(monitor, "completed").await
}

/// Undoes [`send`], however far it has come, and runs the guest again. It may be repeated.
pub async fn keep(monitor: &Monitor) -> Result<(), Error> {
    monitor.run("migrate_cancel").await?;
    let has_ended = || async {
        let state = monitor.execute("query-migrate", Value::Null).await?;
        Ok((!matches!(state["status"].as_str(), None | Some("completed" | "failed" | "cancelled"))).then_some(0))
    };
    until(monitor, CLEANUP_LIMIT, has_ended).await?;
    if monitor.status().await?.is_in_transit() {
        monitor.run("cont").await?;
    }
    // Each step fails where there is nothing left of its object, or too much yet.
    let are_gone = || async {
        let jobs = mirrors(monitor).await?;
        for job in &jobs {
            let _ = monitor.execute("block-job-cancel", json!({"device": job["device"], "force": true})).await;
            let _ = monitor.execute("job-dismiss", json!({"id": job["device"]})).await;
        }
        Ok((!jobs.is_empty()).then_some(0))
    };
    until(monitor, CLEANUP_LIMIT, are_gone).await?;
    for disk in writable_disks(monitor).await? {
        let _ = monitor.execute("blockdev-del", json!({"node-name": format!("{MIRROR}{disk}")})).await;
    }
    Ok(())
}

async fn enable(monitor: &Monitor, capabilities: &[&str]) -> Result<(), Error> {
    let capabilities = Vec::from_iter(capabilities.iter().map(|name| json!({"capability": name, "state": true})));
    monitor.execute("migrate-set-capabilities", json!({"capabilities": capabilities})).await.map(drop)
}

async fn list(monitor: &Monitor, command: &str) -> Result<Vec<Value>, Error> {
    Ok(serde_json::from_value(monitor.execute(command, Value::Null).await?).unwrap_or_default())
}

/// The names of their nodes. EFI variables travel with the memory.
async fn writable_disks(monitor: &Monitor) -> Result<Vec<String>, Error> {
    let drives = list(monitor, "query-block").await?;
    let names =
        drives.iter().filter(|drive| drive["inserted"]["ro"] == false).map(|drive| &drive["inserted"]["node-name"]);
    Ok(names.filter_map(Value::as_str).filter(|name| name.starts_with("disk")).map(String::from).collect())
}

async fn mirrors(monitor: &Monitor) -> Result<Vec<Value>, Error> {
    list(monitor, "query-block-jobs").await
}

async fn await_mirrors(monitor: &Monitor, wanted: &str) -> Result<(), Error> {
    let left = || async {
        let jobs = mirrors(monitor).await?;
        if let Some(cause) = jobs.iter().find_map(|job| job["error"].as_str()) {
            return Err(Error::Migration(format!("cannot copy a disk: {cause}")));
        }
        let number = |value: &Value| value.as_u64().unwrap_or(0);
        let bytes = jobs.iter().map(|job| number(&job["len"]).saturating_sub(number(&job["offset"]))).sum();
        Ok(jobs.iter().any(|job| job["status"] != wanted).then_some(bytes))
    };
    until(monitor, STALL_LIMIT, left).await
}

async fn await_memory(monitor: &Monitor, wanted: &str) -> Result<(), Error> {
    let left = || async {
        let state = monitor.execute("query-migrate", Value::Null).await?;
        match state["status"].as_str() {
            Some("failed" | "cancelled") => {
                let cause = state["error-desc"].as_str().unwrap_or("the target has hung up");
                Err(Error::Migration(format!("cannot copy the memory: {cause}")))
            }
            status => Ok((status != Some(wanted)).then(|| state["ram"]["remaining"].as_u64().unwrap_or(0))),
        }
    };
    until(monitor, STALL_LIMIT, left).await
}

/// Asks how much is `left`, at every event, until nothing is or it has not shrunk for `limit`.
async fn until<F>(monitor: &Monitor, limit: Duration, left: impl Fn() -> F) -> Result<(), Error>
where
    F: Future<Output = Result<Option<u64>, Error>>,
{
    let (mut events, mut least, mut since) = (monitor.events(), u64::MAX, Instant::now());
    while let Some(bytes) = left().await? {
        // Zero is also what is reported before the amount is known.
        if (1..least).contains(&bytes) {
            (least, since) = (bytes, Instant::now());
        } else if since.elapsed() > limit {
            return Err(Error::Migration(format!("it has made no progress for {} seconds", limit.as_secs())));
        }
        let _ = tokio::time::timeout(POLL, events.recv()).await;
    }
    Ok(())
}
