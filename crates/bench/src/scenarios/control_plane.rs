//! The API server, the controllers and the scheduler, without a node.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::json;
use tokio::time::sleep;

use super::Found;
use crate::api::{Api, WIDTH, holds, repeat};
use crate::cluster::{Cluster, Subject};
use crate::meter::{self, cost};
use crate::objects::{self, HELD, namespace};

const REPLICAS: usize = 100;

/// `scale` multiplies every size.
pub async fn run(subject: Subject, scale: usize) -> Result<Found> {
    let api = Cluster::start(subject, false).await?.api;
    meter::settle().await;
    sleep(Duration::from_secs(10)).await;
    let mut found = vec![("idle_mib", meter::pss_mib())];
    found.extend(stored_pods(&api, 5000 * scale).await?);
    found.push(("event_us", watch_events(&api, 200 * scale, 500 / scale.min(5)).await? * 1e3));
    found.push(("apply_ms", apply(&api, 1000 * scale).await?));
    let (nodes, pods) = (100 * scale, 2000 * scale);
    objects::add_nodes(&api, nodes).await?;
    let binding = tokio::select! {
        Err(error) = objects::renew_leases(&api, nodes) => return Err(error),
        binding = cost(pods, bind(&api, pods)) => binding?,
    };
    check_placement(&api, pods).await?;
    Ok([found, vec![("bind_s", binding.seconds), ("bind_ms", binding.cpu_ms)]].concat())
}

async fn stored_pods(api: &Api, count: usize) -> Result<Found> {
    let ((pods, _), pod) = (namespace(api, "stored").await?, objects::pods());
    let create = async |n| api.expect("POST", &pods, pod(n), &format!("\"pod-{n}\"")).await;
    let mut found = vec![("create_ms", cost(count, repeat(count, WIDTH, create)).await?.cpu_ms)];
    found.push(("stored_mib", meter::pss_mib()));

    let get = async |n| api.expect("GET", &format!("{pods}/pod-{n}"), "", &format!("\"pod-{n}\"")).await;
    found.push(("get_ms", cost(count, repeat(count, WIDTH, get)).await?.cpu_ms));
    found.push(("patch_ms", cost(count, repeat(count, WIDTH, async |n| mark(api, &pods, n, n).await)).await?.cpu_ms));
    ensure!(api.count(&pods, "\"marked-").await? == count, "not every patch was kept");

    let list = async |_| {
        let listed = Api::connect().await?.count(&pods, HELD).await?;
        ensure!(listed == count, "{listed} pods were listed, of {count}");
        Ok(())
    };
    found.push(("list_ms", cost(5, repeat(5, 1, list)).await?.cpu_ms));
    let (before, mut peak) = (meter::rss_mib(), 0_f64);
    let sample = async {
        loop {
            peak = peak.max(meter::rss_mib());
            sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        listed = repeat(16, 16, list) => drop(listed?),
        () = sample => {}
    }
    found.push(("lists_mib", (peak - before).max(0.0)));
    Ok(found)
}

pub async fn mark(api: &Api, pods: &str, pod: usize, number: usize) -> Result<()> {
    let value = format!("marked-{number}");
    api.expect("PATCH", &format!("{pods}/pod-{pod}"), json!({"metadata": {"annotations": {"mark": value}}}), &value)
        .await
}

/// Every watcher, on a connection of its own, must see every write in order.
async fn watch_events(api: &Api, watchers: usize, writes: usize) -> Result<f64> {
    const PODS: usize = 50;
    let ((pods, _), pod) = (namespace(api, "watched").await?, objects::pods());
    repeat(PODS, WIDTH, async |n| api.call("POST", &pods, pod(n)).await.map(drop)).await?;
    let mut watches = Vec::new();
    for _ in 0..watchers {
        watches.push(Api::connect().await?.watch(&pods, "").await?);
    }
    let follow = watches.into_iter().map(async |mut watch| {
        for number in 0..writes {
            ensure!(
                holds(&watch.next().await?, &format!("\"marked-{number}\"")),
                "a watcher has missed write {number}"
            );
        }
        Ok(watch)
    });
    let write = repeat(writes, 1, async |number| mark(api, &pods, number % PODS, number).await);
    Ok(cost(watchers * writes, async { tokio::try_join!(write, try_join_all(follow)) }).await?.cpu_ms)
}

async fn apply(api: &Api, count: usize) -> Result<f64> {
    let (_, deployments) = namespace(api, "applied").await?;
    let apply = async |n| {
        let (name, path) = (format!("app-{n}"), format!("{deployments}/app-{n}?fieldManager=bench"));
        api.expect("APPLY", &path, objects::deployment(&name, 0, None), "\"f:template\"").await
    };
    let cpu_ms = cost(count, repeat(count, WIDTH, apply)).await?.cpu_ms;
    let answered = api.count(&deployments, "NewReplicaSetAvailable").await?;
    ensure!(answered == count, "{answered} of {count} Deployments have their ReplicaSet");
    Ok(cpu_ms)
}

/// Creates Deployments of `count` pods in all, and waits until each pod has a node.
pub async fn bind(api: &Api, count: usize) -> Result<()> {
    let (pods, deployments) = namespace(api, "bound").await?;
    let mut watch = Api::connect().await?.watch(&pods, "fieldSelector=spec.nodeName!=").await?;
    let create = async |n| {
        api.call("POST", &deployments, objects::deployment(&format!("app-{n}"), REPLICAS, None)).await.map(drop)
    };
    let follow = async {
        let mut bound = 0;
        while bound < count {
            bound += usize::from(watch.next().await?.starts_with(br#"{"type":"ADDED""#));
        }
        Ok(())
    };
    tokio::try_join!(repeat(count / REPLICAS, WIDTH, create), follow).map(drop)
}

pub async fn check_placement(api: &Api, count: usize) -> Result<()> {
    let (mut loads, mut next) = (HashMap::<String, usize>::new(), Some(String::new()));
    while let Some(token) = next {
        let page = api.get(&format!("/api/v1/namespaces/bound/pods?limit=2000&continue={token}")).await?;
        for pod in page["items"].as_array().context("a list has items")? {
            *loads.entry(pod["spec"]["nodeName"].as_str().context("a pod has no node")?.into()).or_default() += 1;
        }
        next = page["metadata"]["continue"].as_str().filter(|token| !token.is_empty()).map(String::from);
    }
    ensure!(loads.values().sum::<usize>() == count && loads.values().all(|&load| load <= 110), "pods are misplaced");
    Ok(())
}
