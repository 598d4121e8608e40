//! A whole cluster on one machine, with real containers.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use skerry_e2e::BUSYBOX;
use tokio::time::sleep;

use super::Found;
use crate::api::Api;
use crate::cluster::{Cluster, Subject, eventually};
use crate::meter::{self, millis};
use crate::objects;

const IDLE: Duration = Duration::from_secs(30);
const SINGLES: usize = 9;
const CROWD: usize = 50;

pub async fn run(subject: Subject) -> Result<Found> {
    let Cluster { api, start_time, .. } = Cluster::start(subject, true).await?;
    let (pods, deployments) = objects::namespace(&api, "running").await?;
    sleep(Duration::from_secs(5)).await;
    meter::settle().await;
    let before = meter::cpu();
    sleep(IDLE).await;
    let (idle_cpu, idle_mib) = (meter::cpu().saturating_sub(before), meter::pss_mib());

    let command = ["sh", "-c", "echo it runs; exec sleep 3600"];
    let spec =
        json!({"containers": [{"name": "sleeper", "image": BUSYBOX, "imagePullPolicy": "Never", "command": command}]});
    let mut singles = Vec::new();
    for name in (0..SINGLES).map(|number| format!("single-{number}")) {
        let pod = json!({"metadata": {"name": name, "labels": {"app": name}}, "spec": spec});
        singles.push(time_until_ready(&api, &pods, (&pods, pod), 1).await?);
    }
    singles.sort();
    meter::settle().await;
    let before = meter::pss_mib();
    let crowd =
        time_until_ready(&api, &pods, (&deployments, objects::deployment("crowd", CROWD, Some(spec))), CROWD).await?;
    sleep(Duration::from_secs(5)).await;
    Ok(vec![
        ("start_ms", millis(start_time)),
        ("idle_mib", idle_mib),
        ("idle_percent", idle_cpu.div_duration_f64(IDLE) * 100.0),
        ("one_ms", millis(singles[SINGLES / 2])),
        ("crowd_ms", millis(crowd)),
        ("pod_mib", (meter::pss_mib() - before) / CROWD as f64),
    ])
}

/// Each pod must then show by its log that it ran.
async fn time_until_ready(
    api: &Api,
    pods: &str,
    (collection, object): (&str, Value),
    count: usize,
) -> Result<Duration> {
    let selector = format!("labelSelector=app={}", object["metadata"]["name"].as_str().unwrap_or_default());
    let (mut watch, mut ready, began) = (api.watch(pods, &selector).await?, HashSet::new(), Instant::now());
    api.call("POST", collection, object).await?;
    while ready.len() < count {
        let pod = serde_json::from_slice::<Value>(&watch.next().await?)?["object"].take();
        let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
        if conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True") {
            ready.extend(pod["metadata"]["name"].as_str().map(String::from));
        }
    }
    let time = began.elapsed();
    for name in ready {
        eventually(async || {
            ensure!(api.call("GET", &format!("{pods}/{name}/log"), "").await? == "it runs\n", "{name} has not run");
            Ok(())
        })
        .await?;
    }
    Ok(time)
}
