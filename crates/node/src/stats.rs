//! `GET /stats/summary`. Nothing is sampled while nobody asks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::{StatusCode, header};
use jiff::Timestamp;
use serde_json::{Value, json};
use skerry_runtime::{Error, TaskId, Usage, files};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::machine;
use crate::pods::Pods;
use crate::residents::{self, Resident};

/// The times over which a rate of CPU use is taken.
const SHORTEST_WINDOW: Duration = Duration::from_millis(250);
const LONGEST_WINDOW: Duration = Duration::from_secs(90);

struct Stats {
    node: String,
    pods: Arc<Pods>,
    previous: Mutex<Option<Sample>>,
}

struct Sample {
    at: Instant,
    time: Timestamp,
    node: Usage,
    tasks: HashMap<TaskId, Usage>,
}

pub fn router(node: &str, pods: Arc<Pods>) -> axum::Router {
    let stats = Stats { node: node.to_owned(), pods, previous: Mutex::default() };
    axum::Router::new().route("/stats/summary", get(serve)).with_state(Arc::new(stats))
}

async fn serve(State(stats): State<Arc<Stats>>) -> Response {
    match stats.summary().await {
        Ok(summary) => ([(header::CONTENT_TYPE, "application/json")], summary.to_string()).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

impl Stats {
    async fn summary(&self) -> Result<Value, Error> {
        let mut previous = self.previous.lock().await;
        let pods: Arc<[Resident]> = residents::of(&self.pods).into();
        let serves = |sample: &Sample| {
            let mut running = pods.iter().flat_map(Resident::running);
            sample.at.elapsed() < LONGEST_WINDOW && running.all(|(_, task)| sample.tasks.contains_key(task.id()))
        };
        let before = match previous.take().filter(serves) {
            Some(sample) => sample,
            None => Sample::take(pods.clone()).await?,
        };
        tokio::time::sleep_until(before.at + SHORTEST_WINDOW).await;
        let window = Window { before: &before, after: previous.insert(Sample::take(pods.clone()).await?) };
        let mut node = window.describe(before.node, window.after.node);
        node["nodeName"] = json!(self.node);
        let pods = Vec::from_iter(pods.iter().filter_map(|pod| window.describe_pod(pod)));
        Ok(json!({"windowSeconds": window.length().as_secs_f64(), "node": node, "pods": pods}))
    }
}

impl Sample {
    async fn take(pods: Arc<[Resident]>) -> Result<Self, Error> {
        files::blocking(move || {
            let running = pods.iter().flat_map(Resident::running);
            let tasks = running.filter_map(|(_, task)| Some((task.id().clone(), task.usage()?))).collect();
            Ok(Self { node: machine::usage()?, tasks, at: Instant::now(), time: Timestamp::now() })
        })
        .await
    }
}

struct Window<'a> {
    before: &'a Sample,
    after: &'a Sample,
}

impl Window<'_> {
    fn length(&self) -> Duration {
        self.after.at - self.before.at
    }

    fn describe_pod(&self, resident: &Resident) -> Option<Value> {
        let containers = resident.running().filter_map(|(container, task)| {
            let mut stats = self.describe(*self.before.tasks.get(task.id())?, *self.after.tasks.get(task.id())?);
            stats["name"] = json!(container.name);
            Some(stats)
        });
        let (containers, meta) = (Vec::from_iter(containers), &resident.pod.meta);
        let reference = json!({"name": meta.name, "namespace": meta.namespace, "uid": meta.uid});
        (!containers.is_empty()).then(|| json!({"podRef": reference, "containers": containers}))
    }

    fn describe(&self, before: Usage, after: Usage) -> Value {
        let spent = after.cpu_nanoseconds.saturating_sub(before.cpu_nanoseconds);
        let (rate, time) = (spent as f64 / self.length().as_secs_f64(), format!("{:.0}", self.after.time));
        json!({
            "cpu": {"time": time, "usageNanoCores": rate as u64, "usageCoreNanoSeconds": after.cpu_nanoseconds},
            "memory": {"time": time, "workingSetBytes": after.working_set_bytes},
        })
    }
}
