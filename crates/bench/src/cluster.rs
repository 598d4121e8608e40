//! Starts what is measured, in the sandbox's folder. It ends with the sandbox.

use std::fs::File;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use crate::api::{Api, holds};

const PATIENCE: Duration = Duration::from_secs(120);
const UPSTREAM: &str = include_str!("upstream.sh");

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Skerry,
    Peer,
}

pub struct Cluster {
    pub api: Api,
    pub process: Child,
    pub start_time: Duration,
}

pub fn spawn(log: &str, script: &str) -> Result<Child> {
    let log = File::create(format!("{log}.log"))?;
    Ok(Command::new("bash").args(["-euc", script]).stdout(log.try_clone()?).stderr(log).spawn()?)
}

pub fn run(script: &str) -> Result<()> {
    ensure!(spawn("set-up", script)?.wait()?.success(), "the set-up has failed");
    Ok(())
}

impl Cluster {
    /// Returns once pods can be created; and with a node, once that is Ready. Images and keys are there beforehand.
    pub async fn start(subject: Subject, has_node: bool) -> Result<Self> {
        let part = if has_node { "with_node" } else { "control_plane" };
        let script = match (subject, has_node) {
            (Subject::Skerry, false) => "exec skerry server --no-node".to_owned(),
            (Subject::Skerry, true) => run("skerry image import busybox.tar").map(|()| "exec skerry server".into())?,
            (Subject::Peer, _) => {
                run(&format!("{UPSTREAM}\nprepare_{part}")).map(|()| format!("{UPSTREAM}\n{part}"))?
            }
        };
        let (began, process) = (Instant::now(), spawn("cluster", &script)?);
        let api = eventually(async || {
            let api = Api::connect().await?;
            api.call("GET", "/readyz", "").await?;
            api.call("GET", "/api/v1/namespaces/default/serviceaccounts/default", "").await?;
            if has_node {
                let nodes = api.get("/api/v1/nodes").await?.to_string();
                ensure!(holds(nodes.as_bytes(), r#""status":"True","type":"Ready""#), "no node is Ready");
            }
            Ok(api)
        });
        Ok(Self { api: api.await?, process, start_time: began.elapsed() })
    }
}

/// The pauses add a twentieth at most to the time that it takes.
pub async fn eventually<T>(attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match attempt().await {
            Err(_) if began.elapsed() < PATIENCE => sleep((began.elapsed() / 20).max(Duration::from_millis(3))).await,
            outcome => return outcome,
        }
    }
}
