//! Keeps the one connection to a QEMU's monitor, and tells what its guest is doing.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use skerry_qemu::{Error, Monitor, Sockets, Status};
use tokio::sync::broadcast::error::RecvError;
use tokio::time::sleep;

const QUICKEST_RETRY: Duration = Duration::from_millis(2);
const SLOWEST_RETRY: Duration = Duration::from_secs(1);
/// A guest that is still booting misses the button.
const BUTTON_INTERVAL: Duration = Duration::from_secs(2);

pub enum Report {
    /// The monitor answers. Comes again whenever the guest stops or goes on.
    Reached(Monitor, Option<Halt>),
    Lost,
}

/// Why a guest's processors stand still.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    Paused,
    DiskError,
    /// QEMU's name for the state.
    Other(String),
}

/// Runs until it is dropped, which is when QEMU has ended.
pub async fn attend(sockets: &Sockets, report: impl Fn(Report)) -> Infallible {
    loop {
        let monitor = connect(sockets).await;
        if let Err(error) = follow(&monitor, &report).await {
            tracing::debug!(%error, "lost the monitor of a guest");
        }
        drop(monitor);
        report(Report::Lost);
        sleep(SLOWEST_RETRY).await;
    }
}

/// Nothing tells when QEMU begins to listen. The wait adds a tenth at most to the time that it took.
async fn connect(sockets: &Sockets) -> Monitor {
    let began = Instant::now();
    loop {
        match sockets.monitor().await {
            Ok(monitor) => return monitor,
            Err(error) if error.is_absent() => {}
            Err(error) => tracing::debug!(%error, "cannot reach the monitor of a guest"),
        }
        sleep((began.elapsed() / 10).clamp(QUICKEST_RETRY, SLOWEST_RETRY)).await;
    }
}

async fn follow(monitor: &Monitor, report: &impl Fn(Report)) -> Result<(), Error> {
    let mut events = monitor.events();
    loop {
        report(Report::Reached(monitor.clone(), halt(monitor.status().await?)));
        loop {
            tokio::select! {
                () = monitor.closed() => return Ok(()),
                event = events.recv() => match event {
                    Ok(event) if !["STOP", "RESUME"].contains(&event.name.as_str()) => {}
                    Ok(_) | Err(RecvError::Lagged(_)) => break,
                    Err(RecvError::Closed) => return Ok(()),
                },
            }
        }
    }
}

fn halt(status: Status) -> Option<Halt> {
    match status {
        Status::Running => None,
        Status::Paused => Some(Halt::Paused),
        Status::Other(state) => match state.as_str() {
            "io-error" => Some(Halt::DiskError),
            // It is about to end or to reboot, or sleeps by its own choice.
            "shutdown" | "suspended" => None,
            _ => Some(Halt::Other(state)),
        },
    }
}

/// Asks the guest to power off, again and again until it is dropped. One that may run elsewhere is not woken for it.
pub async fn shut_down(monitor: Monitor, may_be_copy: bool) {
    let press = async || {
        match monitor.status().await? {
            Status::Running => {}
            status if may_be_copy || status.is_in_transit() => return monitor.quit().await,
            _ => monitor.resume().await?,
        }
        monitor.power_button().await
    };
    loop {
        if let Err(error) = press().await {
            tracing::debug!(%error, "cannot press the power button of a guest");
        }
        sleep(BUTTON_INTERVAL).await;
    }
}
