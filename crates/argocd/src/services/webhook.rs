//! A git host's announcement of a push. Its signature stands in for a user.

use axum::body::Body;
use http::HeaderMap;
use serde_json::{Value, json};
use skerry_sources::webhook;

use super::secrets::{self, SECRETS};
use crate::message::Payload;
use crate::server::Server;
use crate::status::{Result, Status};
use crate::transport::read_body;

pub const PATH: &str = "/api/webhook";
/// A push of thousands of commits takes a few MiB.
const MAX_BODY: usize = 8 << 20;
/// Anybody can send one, and its signature can be checked only once all of it is in memory.
pub const AT_ONCE: usize = 16;

pub async fn receive(server: &Server, headers: &HeaderMap, body: &mut Body) -> Result<Payload> {
    let _turn = server.webhooks.acquire().await;
    let secret = match server.api.get(&SECRETS, &secrets::key("argocd-secret")).await {
        Err(error) if error.is_not_found() => Value::Null,
        outcome => outcome?.parse()?,
    };
    let push = webhook::read(headers, &read_body(body, MAX_BODY).await?, &secrets::data(&secret));
    if let Some(push) = push.map_err(|error| Status::of_api(error.status().as_u16(), error))? {
        server.delivery.pushed(&push);
    }
    Ok(json!({}).into())
}
