//! Acting as somebody else, through the `Impersonate-*` headers.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue};
use percent_encoding::percent_decode_str;

use super::user::AUTHENTICATED;
use super::{Action, Rbac, Thing, User};
use crate::error::{ApiError, Result};

const AUTHENTICATION_GROUP: &str = "authentication.k8s.io";
const ANONYMOUS: &str = "system:anonymous";
const UNAUTHENTICATED: &str = "system:unauthenticated";

/// Whom a request acts as: its sender, or somebody that the sender may impersonate in every respect.
pub fn effective_user(rbac: &Rbac, sender: Arc<User>, headers: &HeaderMap) -> Result<Arc<User>> {
    let mut user = requested(headers)?;
    if user == User::default() {
        return Ok(sender);
    }
    if user.username.is_empty() {
        return Err(ApiError::bad_request("impersonating a group, a uid or extra fields requires Impersonate-User"));
    }
    let require = |namespace, group, plural, subresource, name| {
        rbac.require(
            &sender,
            &Action { verb: "impersonate", namespace, on: Thing::Resource { group, plural, subresource, name } },
        )
    };
    match user.service_account() {
        Some((namespace, name)) => require(namespace, "", "serviceaccounts", "", name)?,
        None => require("", "", "users", "", &user.username)?,
    }
    user.groups.iter().try_for_each(|group| require("", "", "groups", "", group))?;
    if !user.uid.is_empty() {
        require("", AUTHENTICATION_GROUP, "uids", "", &user.uid)?;
    }
    for (key, values) in &user.extra {
        values.iter().try_for_each(|value| require("", AUTHENTICATION_GROUP, "userextras", key, value))?;
    }
    add_implied_groups(&mut user);
    Ok(Arc::new(user))
}

fn requested(headers: &HeaderMap) -> Result<User> {
    let text = |value: &HeaderValue| {
        String::from_utf8(value.as_bytes().to_vec())
            .map_err(|_| ApiError::bad_request("Impersonate headers must be UTF-8"))
    };
    let mut user = User::default();
    for (name, value) in headers {
        match name.as_str().strip_prefix("impersonate-") {
            Some("user") => user.username = text(value)?,
            Some("uid") => user.uid = text(value)?,
            Some("group") => user.groups.push(text(value)?),
            Some(other) => {
                if let Some(key) = other.strip_prefix("extra-") {
                    user.extra
                        .entry(percent_decode_str(key).decode_utf8_lossy().into_owned())
                        .or_default()
                        .push(text(value)?);
                }
            }
            None => {}
        }
    }
    Ok(user)
}

fn add_implied_groups(user: &mut User) {
    if let (Some((namespace, _)), true) = (user.service_account(), user.groups.is_empty()) {
        user.groups = User::service_account_groups(namespace).into();
    }
    if !user.is_in(AUTHENTICATED) && !user.is_in(UNAUTHENTICATED) {
        user.groups.push(if user.username == ANONYMOUS { UNAUTHENTICATED } else { AUTHENTICATED }.to_owned());
    }
}
