//! Routes that another part of Skerry serves on the server's port, with the server's identities and rights.

use std::net::IpAddr;
use std::sync::Arc;

use futures::future::BoxFuture;
use http::HeaderMap;
use jiff::Timestamp;

use crate::auth::{Action, ISSUER, Thing, User, effective_user};
use crate::cluster::Cluster;
use crate::server::LocalConnection;
use crate::wire::{Request, Response};

/// Further routes on the server's port.
pub trait Extension: Send + Sync {
    /// Asked for every request from the network, so it must be cheap.
    fn claims(&self, request: &Request) -> bool;

    fn handle(self: Arc<Self>, caller: Caller, request: Request) -> BoxFuture<'static, Response>;
}

/// The sender of a request, not yet authenticated: the extension decides which routes are anonymous.
#[derive(Clone)]
pub struct Caller {
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) certificate_holder: Option<Arc<User>>,
    pub(crate) address: IpAddr,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unauthenticated {
    #[error("the request has no credentials")]
    Missing,
    #[error("{0}")]
    Invalid(String),
    /// The sender may not impersonate whom the headers name.
    #[error("{0}")]
    Forbidden(String),
}

impl Caller {
    /// By the client certificate, or else by `token`: a session token, or any bearer token of Kubernetes.
    pub async fn authenticate(&self, token: Option<&str>, headers: &HeaderMap) -> Result<Arc<User>, Unauthenticated> {
        let Cluster { store, authenticator, rbac, .. } = &*self.cluster;
        store.catch_up().await.map_err(|cause| Unauthenticated::Invalid(cause.to_string()))?;
        let sender = match (&self.certificate_holder, token) {
            (Some(holder), _) => holder.clone(),
            (None, None | Some("")) => return Err(Unauthenticated::Missing),
            (None, Some(token)) => {
                Arc::new(authenticator.token_holder(token, &[ISSUER]).map_err(Unauthenticated::Invalid)?.0)
            }
        };
        effective_user(rbac, sender, headers).map_err(|refusal| Unauthenticated::Forbidden(refusal.message))
    }

    /// Whether RBAC allows it. `plural` may name a subresource, as `pods/log` does; absent parts are empty.
    pub fn may(&self, user: &User, verb: &str, group: &str, plural: &str, namespace: &str, name: &str) -> bool {
        let (plural, subresource) = plural.split_once('/').unwrap_or((plural, ""));
        let on = Thing::Resource { group, plural, subresource, name };
        self.cluster.rbac.allows(user, &Action { verb, namespace, on })
    }

    /// Acts with the user's own rights, under the field manager `manager`.
    pub fn connection(&self, user: Arc<User>, manager: &'static str) -> LocalConnection {
        LocalConnection::new(self.cluster.clone(), user, manager)
    }

    pub fn address(&self) -> Option<IpAddr> {
        Some(self.address)
    }

    /// A session token, if these are the name and the password of `admin`.
    pub fn log_in(&self, username: &str, password: &str) -> Option<String> {
        self.cluster.authenticator.sessions.as_ref()?.log_in(username, password, Timestamp::now())
    }
}
