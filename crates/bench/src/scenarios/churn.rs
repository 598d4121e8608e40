//! Ten minutes of creating and deleting. Each second, a namespace comes with a Deployment, and an older one goes.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Found;
use crate::api::Api;
use crate::cluster::{Cluster, Subject, eventually};
use crate::{meter, objects};

const NODES: usize = 100;
const REPLICAS: usize = 50;
/// In seconds, as all of the following.
const LIFETIME: usize = 10;
const SAMPLES: [(usize, &str, &str); 3] =
    [(120, "mib_2", "file_2"), (360, "mib_6", "file_6"), (600, "mib_10", "file_10")];

pub async fn run() -> Result<Found> {
    let api = Cluster::start(Subject::Skerry, false).await?.api;
    objects::add_nodes(&api, NODES).await?;
    tokio::select! {
        Err(error) = objects::renew_leases(&api, NODES) => Err(error),
        found = churn(&api) => found,
    }
}

async fn churn(api: &Api) -> Result<Found> {
    let (mut found, mut ticks) = (Vec::new(), tokio::time::interval(Duration::from_secs(1)));
    for second in 0..=SAMPLES[2].0 {
        ticks.tick().await;
        let (_, deployments) = objects::namespace(api, &format!("churn-{second}")).await?;
        api.call("POST", &deployments, objects::deployment("app", REPLICAS, None)).await?;
        if let Some(old) = second.checked_sub(LIFETIME) {
            let bound = api.count(&format!("/api/v1/namespaces/churn-{old}/pods"), "\"nodeName\":").await?;
            ensure!(bound == REPLICAS, "only {bound} pods were bound in time");
            api.call("DELETE", &format!("/api/v1/namespaces/churn-{old}"), "").await?;
        }
        if let Some(&(_, memory, file)) = SAMPLES.iter().find(|(time, ..)| *time == second) {
            let bytes = std::fs::metadata("data/store.redb")?.len();
            found.extend([(memory, meter::pss_mib()), (file, bytes as f64 / f64::from(1 << 20))]);
        }
    }
    eventually(async || {
        ensure!(api.count("/api/v1/pods", "\"nodeName\":").await? == LIFETIME * REPLICAS, "deleted pods remain");
        Ok(())
    })
    .await?;
    Ok(found)
}
