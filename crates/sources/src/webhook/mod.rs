//! The calls with which git hosts announce a push.

mod push;
mod sender;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use http::{HeaderMap, StatusCode};
pub use push::Push;
use sender::Sender;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WebhookError {
    #[error("the request is no webhook of GitHub, GitLab, Gitea, Gogs or Bitbucket Server")]
    UnknownSender,
    #[error("webhooks are refused until the Secret argocd-secret has the key {0}")]
    NoSecret(&'static str),
    #[error("the webhook's signature is missing or wrong")]
    BadSignature,
    #[error("cannot read the webhook's payload: {0}")]
    Malformed(String),
}

impl WebhookError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::UnknownSender | Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::NoSecret(_) | Self::BadSignature => StatusCode::UNAUTHORIZED,
        }
    }
}

/// Verifies a call against the data of the Secret `argocd-secret`. Nothing for a ping or any other event.
pub fn read(
    headers: &HeaderMap,
    body: &[u8],
    secrets: &BTreeMap<String, String>,
) -> Result<Option<Push>, WebhookError> {
    let sender = Sender::of(headers).ok_or(WebhookError::UnknownSender)?;
    let secret = secrets.get(sender.secret_key).map(|secret| secret.trim()).filter(|secret| !secret.is_empty());
    if !sender.is_proven(headers, body, secret.ok_or(WebhookError::NoSecret(sender.secret_key))?) {
        return Err(WebhookError::BadSignature);
    }
    sender.announces_push(headers).then(|| Push::from_payload(&payload(body)?)).transpose()
}

/// GitHub's default is JSON within a form.
fn payload(body: &[u8]) -> Result<Value, WebhookError> {
    let field = body.starts_with(b"payload=").then(|| form_urlencoded::parse(body).next()).flatten();
    let json = field.as_ref().map_or(body, |(_, json)| json.as_bytes());
    serde_json::from_slice(json).map_err(|error| WebhookError::Malformed(error.to_string()))
}
