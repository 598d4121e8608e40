//! `session.SessionService`.

use std::net::Ipv4Addr;
use std::time::Instant;

use serde_json::{Value, json};

use crate::call::{Call, Visit};
use crate::message::{Fields, Payload};
use crate::status::{Code, Result};

pub async fn create(Visit { server, caller, message, .. }: Visit) -> Result<Value> {
    let (address, now) = (caller.address().unwrap_or(Ipv4Addr::UNSPECIFIED.into()), Instant::now());
    // Held throughout, so that guesses that are sent at once count one by one.
    let mut throttle = server.logins.lock();
    if !throttle.allows(address, now) {
        return Err(Code::ResourceExhausted.because("too many failed logins from this address; try again later"));
    }
    let Some(token) = caller.log_in(message.text("username"), message.text("password")) else {
        throttle.note_failure(address, now);
        tracing::warn!("a login from {address} failed");
        return Err(Code::Unauthenticated.because("Invalid username or password"));
    };
    Ok(json!({"token": token}))
}

/// The server keeps nothing of a session. An answer without a token clears a browser's cookie.
pub async fn delete(_: Visit) -> Result<Value> {
    Ok(json!({}))
}

pub async fn user_info(Call { user, .. }: Call) -> Result<Payload> {
    Ok(json!({"loggedIn": true, "username": user.username, "iss": "argocd", "groups": user.groups}).into())
}
