//! The way of every request: authenticate, authorise, and hand it to its endpoint.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use http::{Method, StatusCode, header};
use serde_json::json;

use crate::auth::{Action, Thing, User, effective_user};
use crate::call::Call;
use crate::catalog::{Endpoint, Handler};
use crate::cluster::Cluster;
use crate::error::{ApiError, Result};
use crate::wire::{Format, Query, Request, Response, Target, Warnings, read_body, response};
use crate::{KUBERNETES_VERSION, discovery, openapi, subresources, unstored, verbs};

type Answer = fn(&Cluster) -> Response;

/// The only routes that answer without credentials.
const ANONYMOUS: [(&str, Answer); 4] =
    [("/healthz", alive), ("/livez", alive), ("/readyz", ready), ("/version", version)];

/// Where a request comes from.
#[derive(Clone)]
pub enum Peer {
    /// A connection, with the holder of its client certificate.
    Remote(Option<Arc<User>>),
    Local(Arc<User>),
}

pub async fn handle(cluster: Arc<Cluster>, peer: Peer, request: Request) -> Response {
    let query = Query::parse(request.uri().query());
    let format = Format::negotiate(request.headers(), &query);
    route(cluster, peer, query, request).await.unwrap_or_else(|error| format.respond_with_error(&error))
}

async fn route(cluster: Arc<Cluster>, peer: Peer, query: Query, request: Request) -> Result<Response> {
    let (parts, body) = request.into_parts();
    let (path, is_read) = (parts.uri.path().trim_end_matches('/'), matches!(parts.method, Method::GET | Method::HEAD));
    if let Some((_, answer)) = ANONYMOUS.iter().find(|(known, _)| is_read && *known == path) {
        return Ok(answer(&cluster));
    }
    cluster.store.catch_up().await?;
    let (user, is_local) = match peer {
        Peer::Local(user) => (user, true),
        Peer::Remote(Some(user)) => (user, false),
        Peer::Remote(None) => (cluster.authenticator.bearer(&parts.headers)?, false),
    };
    let user = effective_user(&cluster.rbac, user, &parts.headers)?;
    let Some(target) = Target::parse(&parts.method, path, &query)? else {
        let verb = if is_read { "get".to_owned() } else { parts.method.as_str().to_ascii_lowercase() };
        cluster.rbac.require(&user, &Action { verb: &verb, namespace: "", on: Thing::Path(path) })?;
        return if is_read {
            document(&cluster, path, &parts.headers, &query).await
        } else {
            Err(ApiError::method_not_allowed())
        };
    };
    cluster.rbac.require(&user, &Action::from(&target))?;
    let endpoint = find_endpoint(&cluster, &target)?;
    let call = Call {
        cluster,
        user,
        is_local,
        endpoint,
        target,
        query,
        headers: parts.headers,
        warnings: Warnings::default(),
    };
    if is_read {
        return Ok(answer(&call, &[]).await);
    }
    let body = read_body(body).await?;
    // In a task of its own, a write is not dropped halfway when its client goes away.
    tokio::spawn(async move { answer(&call, &body).await }).await.map_err(ApiError::internal)
}

fn find_endpoint(cluster: &Cluster, target: &Target) -> Result<Arc<Endpoint>> {
    let catalog = cluster.catalog.load();
    let endpoint = catalog.endpoint(&target.group, &target.version, &target.endpoint()).filter(|_| !target.has_rest);
    let endpoint = endpoint.ok_or_else(ApiError::no_such_route)?;
    let is_across_namespaces = endpoint.namespaced && target.namespace.is_empty();
    let is_in_no_namespace =
        !endpoint.namespaced && !target.namespace.is_empty() && !endpoint.served.is("", "namespaces");
    let is_list = matches!(target.verb, "list" | "watch");
    if is_in_no_namespace || (is_across_namespaces && !is_list && !target.name.is_empty()) {
        return Err(ApiError::no_such_route());
    }
    let posts_to_name = target.verb == "create" && !target.name.is_empty() && !endpoint.is_subresource();
    if !endpoint.verbs.contains(&target.verb) || posts_to_name || (is_across_namespaces && !is_list) {
        return Err(ApiError::method_not_allowed());
    }
    Ok(endpoint.clone())
}

async fn answer(call: &Call, body: &[u8]) -> Response {
    if let Some(deprecation) = &call.served().version.deprecation {
        call.warnings.add(deprecation.clone());
    }
    let outcome = match call.endpoint.handler {
        Handler::Object(part) => verbs::handle(call, part, body).await,
        Handler::Scale => subresources::scale::handle(call, body).await,
        Handler::Binding => subresources::binding::handle(call, body).await,
        Handler::Token => subresources::token::handle(call, body),
        Handler::Rollback => subresources::rollback::handle(call, body).await,
        Handler::Unstored(kind) => unstored::handle(call, kind, body).await,
        Handler::Log => subresources::log::handle(call).await,
    };
    let mut response = outcome.unwrap_or_else(|error| call.format().respond_with_error(&error));
    response.headers_mut().insert(header::CACHE_CONTROL, header::HeaderValue::from_static("no-cache, private"));
    call.warnings.write(response.headers_mut());
    response
}

async fn document(cluster: &Cluster, path: &str, headers: &http::HeaderMap, query: &Query) -> Result<Response> {
    let catalog = cluster.catalog.load();
    let document = match path.split('/').skip(1).collect::<Vec<_>>().as_slice() {
        ["openapi", rest @ ..] => Some(openapi::document(catalog, rest, headers).await?),
        segments => discovery::document(&catalog, segments, headers, query),
    };
    Ok(document.ok_or_else(ApiError::no_such_route)?.respond(headers))
}

fn alive(_: &Cluster) -> Response {
    response(StatusCode::OK, "text/plain; charset=utf-8", "ok")
}

fn ready(cluster: &Cluster) -> Response {
    match cluster.is_ready.load(Ordering::Relaxed) {
        true => alive(cluster),
        false => response(StatusCode::SERVICE_UNAVAILABLE, "text/plain; charset=utf-8", "starting"),
    }
}

fn version(_: &Cluster) -> Response {
    let mut numbers = KUBERNETES_VERSION.trim_start_matches('v').split('.');
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    // Python's client requires every one of these.
    let info = json!({
        "major": numbers.next(),
        "minor": numbers.next(),
        "gitVersion": KUBERNETES_VERSION,
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "",
        "goVersion": "",
        "compiler": "rustc",
        "platform": format!("linux/{architecture}"),
    });
    response(StatusCode::OK, "application/json", format!("{info:#}\n"))
}
