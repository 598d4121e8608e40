//! The largest cluster that upstream supports, with nodes that only renew their Leases.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Found;
use super::control_plane::{bind, check_placement, mark};
use crate::api::{Api, repeat};
use crate::cluster::{Cluster, Subject};
use crate::meter::{self, millis};
use crate::objects;

const NODES: usize = 5000;
const PODS: usize = 150_000;
const CALLS: usize = 3000;
const CALLERS: usize = 8;

pub async fn run() -> Result<Found> {
    let Cluster { api, mut process, .. } = Cluster::start(Subject::Skerry, false).await?;
    objects::add_nodes(&api, NODES).await?;
    let for_leases = Api::connect().await?;
    let mut found = tokio::select! {
        Err(error) = objects::renew_leases(&for_leases, NODES) => return Err(error),
        found = fill_and_call(&api) => found?,
    };
    process.kill()?;
    process.wait()?;
    let again = Cluster::start(Subject::Skerry, false).await?;
    ensure!(again.api.count("/api/v1/namespaces/bound/pods", "\"nodeName\":").await? == PODS, "pods were lost");
    found.push(("restart_s", again.start_time.as_secs_f64()));
    Ok(found)
}

async fn fill_and_call(api: &Api) -> Result<Found> {
    let began = std::time::Instant::now();
    bind(api, PODS).await?;
    let mut found = vec![("fill_s", began.elapsed().as_secs_f64())];
    check_placement(api, PODS).await?;

    let ((pods, _), pod) = (objects::namespace(api, "called").await?, objects::pods());
    let call =
        async |verb, n, body: String| api.expect(verb, &format!("{pods}/pod-{n}"), body, &format!("\"pod-{n}\"")).await;
    let p99 = |times: Vec<Duration>| millis(times[CALLS * 99 / 100]);
    found.push((
        "create_ms",
        p99(repeat(CALLS, CALLERS, async |n| api.call("POST", &pods, pod(n)).await.map(drop)).await?),
    ));
    found.push(("get_ms", p99(repeat(CALLS, CALLERS, |n| call("GET", n, String::new())).await?)));
    found.push(("patch_ms", p99(repeat(CALLS, CALLERS, |n| mark(api, &pods, n, n)).await?)));
    found.push(("delete_ms", p99(repeat(CALLS, CALLERS, |n| call("DELETE", n, String::new())).await?)));
    found.push(("mib", meter::pss_mib()));
    Ok(found)
}
