//! `GET /containerLogs/{namespace}/{pod}/{container}`.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::{StatusCode, header};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Deserializer};
use skerry_reconcile::Key;
use skerry_runtime::Task;
use skerry_runtime::log::{LogOptions, LogReader};

use crate::pod::ContainerView;
use crate::pods::Pods;

pub type Refusal = (StatusCode, String);

pub fn router(pods: Arc<Pods>) -> axum::Router {
    axum::Router::new().route("/containerLogs/{namespace}/{pod}/{container}", get(serve)).with_state(pods)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parameters {
    #[serde(deserialize_with = "flag")]
    follow: bool,
    #[serde(deserialize_with = "flag")]
    previous: bool,
    #[serde(deserialize_with = "flag")]
    timestamps: bool,
    tail_lines: Option<u64>,
    limit_bytes: Option<u64>,
    since_seconds: Option<u32>,
    since_time: Option<Timestamp>,
}

/// Clients spell truth in many ways (`1`, `True`), so all but falsehood counts.
fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    String::deserialize(deserializer).map(|text| text != "0" && !text.eq_ignore_ascii_case("false"))
}

impl Parameters {
    fn options(&self) -> LogOptions {
        let ago = |seconds: u32| Timestamp::now() - SignedDuration::from_secs(seconds.into());
        LogOptions {
            follow: self.follow,
            tail_lines: self.tail_lines,
            since: self.since_time.or(self.since_seconds.map(ago)),
            timestamps: self.timestamps,
            limit_bytes: self.limit_bytes,
        }
    }
}

async fn serve(
    State(pods): State<Arc<Pods>>,
    Path((namespace, pod, container)): Path<(String, String, String)>,
    Query(parameters): Query<Parameters>,
) -> Result<Response, Refusal> {
    let found = find_container(&pods, &Key::new(&namespace, &pod), &container).await?;
    let task = choose(found, parameters.previous, &format!("container {container:?} in pod {pod:?}"))?;

    let reader = LogReader::open(task, parameters.options()).await;
    let reader = reader.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    let pieces = futures::stream::try_unfold(reader, async |mut reader| {
        reader.next().await.map(|piece| piece.map(|piece| (piece, reader)))
    });
    Ok(([(header::CONTENT_TYPE, "text/plain")], Body::from_stream(pieces)).into_response())
}

pub fn missing_pod(pod: &Key) -> Refusal {
    (StatusCode::NOT_FOUND, format!("pod {:?} does not exist", pod.name))
}

pub async fn find_container(pods: &Pods, pod: &Key, name: &str) -> Result<ContainerView, Refusal> {
    let mut view = pods.view(pod).ok_or_else(|| missing_pod(pod))?;
    let found = view.wait_for(|view| !view.is_empty()).await.map_err(|_| missing_pod(pod))?.get(name).cloned();
    found.ok_or_else(|| (StatusCode::NOT_FOUND, format!("container {name:?} not found in pod {:?}", pod.name)))
}

fn choose(container: ContainerView, previous: bool, subject: &str) -> Result<Task, Refusal> {
    if previous {
        return container
            .last_ended
            .ok_or((StatusCode::BAD_REQUEST, format!("previous terminated {subject} not found")));
    }
    let state = match container.waiting.as_deref() {
        Some("ErrImagePull") => "waiting to start: image can't be pulled".to_owned(),
        Some("ImagePullBackOff") => "waiting to start: trying and failing to pull image".to_owned(),
        Some(reason) => format!("waiting to start: {reason}"),
        None => "terminated".to_owned(),
    };
    container.latest.ok_or((StatusCode::BAD_REQUEST, format!("{subject} is {state}")))
}
