//! Startup, liveness and readiness probes, and the lifecycle hooks that reach a container in the same ways.

mod grpc;
mod hook;
mod http;
mod tls;

use std::net::Ipv4Addr;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::{Deserialize, Serialize};
use skerry_runtime::Task;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout};

pub use self::hook::HookKind;
use crate::pod::spec::{Container, NetworkProbe, Probe};

const USER_AGENT: &str = "kube-probe/1.34";
/// Until a container is first ready, it is asked again after this, doubling up to the probe's period.
const EAGER_PAUSE: Duration = Duration::from_millis(50);
/// Failures sooner after one another than this are expected of a program that is starting, and make no Event.
const QUIET_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ProbeKind {
    Startup,
    Liveness,
    Readiness,
}

impl ProbeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Startup => "Startup",
            Self::Liveness => "Liveness",
            Self::Readiness => "Readiness",
        }
    }

    pub fn of(self, container: &Container) -> Option<&Probe> {
        match self {
            Self::Startup => container.startup_probe.as_ref(),
            Self::Liveness => container.liveness_probe.as_ref(),
            Self::Readiness => container.readiness_probe.as_ref(),
        }
    }
}

pub enum Finding {
    Started,
    Ready(bool),
    /// The container must be restarted.
    Dead(ProbeKind),
    /// One check failed, for this reason.
    Failure(ProbeKind, String),
}

/// A running container.
pub struct Target {
    pub container: Container,
    pub task: Task,
    pub address: Ipv4Addr,
    pub since: Timestamp,
}

type Report<'a> = &'a (dyn Fn(Finding) + Sync);

/// Probes a container until it is dropped or nothing is left to find. `started` skips the startup probe.
pub async fn run(target: &Target, started: bool, report: Report<'_>) {
    if !started && let Some(mut startup) = Prober::new(target, ProbeKind::Startup, report) {
        if !startup.next_verdict().await {
            return report(Finding::Dead(ProbeKind::Startup));
        }
        report(Finding::Started);
    }
    let liveness = async {
        let Some(mut prober) = Prober::new(target, ProbeKind::Liveness, report) else { return };
        while prober.next_verdict().await {}
        report(Finding::Dead(ProbeKind::Liveness));
    };
    let readiness = async {
        let Some(mut prober) = Prober::new(target, ProbeKind::Readiness, report) else { return };
        loop {
            report(Finding::Ready(prober.next_verdict().await));
        }
    };
    tokio::join!(liveness, readiness);
}

struct Prober<'a> {
    target: &'a Target,
    kind: ProbeKind,
    probe: &'a Probe,
    report: Report<'a>,
    next_at: Instant,
    pause: Duration,
    tally: Tally,
}

impl<'a> Prober<'a> {
    fn new(target: &'a Target, kind: ProbeKind, report: Report<'a>) -> Option<Self> {
        let probe = kind.of(&target.container)?;
        let (period, age) = (seconds(probe.period_seconds), Timestamp::now().duration_since(target.since));
        let delay = Duration::from_secs(probe.initial_delay_seconds.into());
        let is_new = age.unsigned_abs() < delay + period;
        // A check at the very start would use up one of the failures that the program is allowed.
        let first = if kind == ProbeKind::Readiness || !delay.is_zero() { delay } else { period };
        let next_at = Instant::now() + first.saturating_sub(age.unsigned_abs());
        let pause = if kind == ProbeKind::Readiness && is_new { EAGER_PAUSE } else { period };
        Some(Self { target, kind, probe, report, next_at, pause, tally: Tally::default() })
    }

    /// Checks until the verdict changes.
    async fn next_verdict(&mut self) -> bool {
        loop {
            sleep_until(self.next_at).await;
            let (began, period) = (Instant::now(), seconds(self.probe.period_seconds));
            let limit = seconds(self.probe.timeout_seconds);
            let result = timeout(limit, Box::pin(check(self.target, self.probe))).await;
            let result = result.unwrap_or_else(|_| Err(format!("timed out after {limit:?}")));
            let passed = result.is_ok();
            match result {
                Ok(()) => self.pause = period,
                Err(why) if self.pause >= QUIET_PAUSE => (self.report)(Finding::Failure(self.kind, why)),
                Err(_) => {}
            }
            self.next_at = began + self.pause;
            self.pause = period.min(self.pause * 2);
            if let Some(verdict) = self.tally.count(passed, self.probe) {
                return verdict;
            }
        }
    }
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.max(1).into())
}

/// Counts equal results in a row.
#[derive(Default)]
struct Tally {
    passing: bool,
    streak: u32,
    verdict: Option<bool>,
}

impl Tally {
    /// Returns the verdict if this result changes it.
    fn count(&mut self, passed: bool, probe: &Probe) -> Option<bool> {
        self.streak = if passed == self.passing { self.streak.saturating_add(1) } else { 1 };
        self.passing = passed;
        let threshold = if passed { probe.success_threshold } else { probe.failure_threshold };
        (self.streak >= threshold && self.verdict.replace(passed) != Some(passed)).then_some(passed)
    }
}

async fn check(target: &Target, probe: &Probe) -> Result<(), String> {
    match (&probe.exec, &probe.http_get, &probe.tcp_socket) {
        (Some(exec), _, _) => {
            let output = target.task.exec(&exec.command).await.map_err(|error| error.to_string())?;
            if output.success { Ok(()) } else { Err(output.text) }
        }
        (_, Some(get), _) => {
            let (host, port) = endpoint(target, get)?;
            http::check(&host, port, get).await
        }
        (_, _, Some(socket)) => {
            let (host, port) = endpoint(target, socket)?;
            connect(&host, port).await.map(drop)
        }
        _ => {
            let grpc = probe.grpc.as_ref().ok_or("the probe has no supported handler")?;
            grpc::check(&target.address.to_string(), grpc).await
        }
    }
}

fn endpoint(target: &Target, probe: &NetworkProbe) -> Result<(String, u16), String> {
    let port = match &probe.port {
        IntOrString::Int(number) => *number,
        IntOrString::String(name) => {
            let port = target.container.ports.iter().find(|port| port.name == *name);
            port.ok_or_else(|| format!("the container has no port named {name:?}"))?.container_port
        }
    };
    let host = if probe.host.is_empty() { target.address.to_string() } else { probe.host.clone() };
    Ok((host, port.try_into().map_err(|_| format!("{port} is not a port"))?))
}

async fn connect(host: &str, port: u16) -> Result<TcpStream, String> {
    TcpStream::connect((host, port)).await.map_err(|error| format!("dial tcp {host}:{port}: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_needs_its_threshold_in_a_row() {
        let (probe, mut tally) =
            (Probe { success_threshold: 2, failure_threshold: 3, ..Probe::default() }, Tally::default());
        let verdict = |result| tally.count(result == '+', &probe).map_or('.', |passed| if passed { '+' } else { '-' });
        assert_eq!("+-+++--+----++".chars().map(verdict).collect::<String>(), "...+......-..+");
    }
}
