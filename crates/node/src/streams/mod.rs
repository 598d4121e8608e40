//! `/exec`, `/attach` and `/portForward`, which take over the client's connection.

mod command;
mod port_forward;

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use http::StatusCode;
use http::request::Parts;
use skerry_reconcile::Key;
use skerry_runtime::Task;
use skerry_streams::Accepted;
use skerry_streams::command::Options;

pub use self::command::copy_input;
use crate::logs::{Refusal, find_container, missing_pod};
use crate::pods::Pods;

type ContainerPath = Path<(String, String, String)>;
type Pairs = Query<Vec<(String, String)>>;

pub fn router(pods: Arc<Pods>) -> axum::Router {
    axum::Router::new()
        .route("/exec/{namespace}/{pod}/{container}", any(exec))
        .route("/attach/{namespace}/{pod}/{container}", any(attach))
        .route("/portForward/{namespace}/{pod}", any(forward_ports))
        .with_state(pods)
}

async fn exec(
    pods: State<Arc<Pods>>,
    path: ContainerPath,
    query: Pairs,
    mut request: Parts,
) -> Result<Response, Refusal> {
    let ((task, runs_qemu), options) = (running(&pods, path).await?, options(&query));
    if runs_qemu {
        let message = "cannot run a command in a virtual machine's container; use the guest's console or SSH";
        return Err((StatusCode::BAD_REQUEST, message.into()));
    }
    let args: Vec<_> = values(&query, "command").map(String::from).collect();
    let accepted = skerry_streams::command::accept(&mut request, options).map_err(refused)?;
    Ok(switch(accepted, move |session| command::exec(task, args, options.tty, session)))
}

async fn attach(
    pods: State<Arc<Pods>>,
    path: ContainerPath,
    query: Pairs,
    mut request: Parts,
) -> Result<Response, Refusal> {
    let (task, _) = running(&pods, path).await?;
    let accepted = skerry_streams::command::accept(&mut request, options(&query)).map_err(refused)?;
    Ok(switch(accepted, |session| command::attach(task, session)))
}

async fn forward_ports(
    State(pods): State<Arc<Pods>>,
    Path((namespace, name)): Path<(String, String)>,
    query: Pairs,
    mut request: Parts,
) -> Result<Response, Refusal> {
    let key = Key::new(&namespace, &name);
    let (pod, view) =
        pods.list().into_iter().find(|(pod, _)| pod.meta.key() == key).ok_or_else(|| missing_pod(&key))?;
    let port = |text: &str| text.parse().map_err(|_| (StatusCode::BAD_REQUEST, format!("{text:?} is not a port")));
    let ports = values(&query, "port").map(port).collect::<Result<_, _>>()?;
    let target = port_forward::Target { label: pod.label(), sandbox: pods.sandbox(&pod), view };
    let accepted = skerry_streams::port_forward::accept(&mut request, ports).map_err(refused)?;
    Ok(switch(accepted, |session| port_forward::serve(target, session)))
}

fn values<'a>(query: &'a Pairs, wanted: &'a str) -> impl Iterator<Item = &'a str> {
    query.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value.as_str())
}

fn options(query: &Pairs) -> Options {
    let flag = |name| values(query, name).any(|value| value == "true");
    Options { stdin: flag("stdin"), stdout: flag("stdout"), stderr: flag("stderr"), tty: flag("tty") }
}

/// The task, and whether it is QEMU.
async fn running(pods: &Pods, Path((namespace, pod, name)): ContainerPath) -> Result<(Task, bool), Refusal> {
    let container = find_container(pods, &Key::new(&namespace, &pod), &name).await?;
    let task = container.latest.filter(|task| !task.has_ended()).map(|task| (task, container.runs_qemu));
    task.ok_or_else(|| (StatusCode::BAD_REQUEST, format!("container {name:?} in pod {pod:?} is not running")))
}

pub fn refused(refusal: skerry_streams::Refusal) -> Refusal {
    (refusal.status(), refusal.to_string())
}

/// Answers 101, and serves the session in the background.
pub fn switch<Session: Send + 'static, Served: Future<Output = ()> + Send>(
    Accepted { headers, session }: Accepted<Session>,
    serve: impl FnOnce(Session) -> Served + Send + 'static,
) -> Response {
    tokio::spawn(async move {
        match session.await {
            Ok(session) => serve(session).await,
            Err(error) => tracing::debug!(%error, "a client did not open its streams"),
        }
    });
    (StatusCode::SWITCHING_PROTOCOLS, headers).into_response()
}
