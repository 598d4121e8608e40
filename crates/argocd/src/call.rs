//! One call, and the rights of whoever makes it.

use std::convert::Infallible;
use std::ops::Deref;
use std::sync::Arc;

use futures::{Stream, StreamExt, stream};
use http::HeaderMap;
use serde_json::Value;
use skerry_apiserver::{Caller, User};
use skerry_reconcile::{Api, Event, Key, Meta, ObjectRef, Resource};

use crate::credential::Credential;
use crate::message::{Frames, Payload};
use crate::server::{MANAGER, Server};
use crate::status::{Result, Status};

/// Frames that are ready together share one check of the caller.
const BURST: usize = 256;

/// A request from someone who may be anybody.
pub struct Visit {
    pub server: Arc<Server>,
    pub caller: Caller,
    pub credential: Credential,
    pub headers: HeaderMap,
    pub message: Value,
}

impl Visit {
    pub async fn authenticate(&self) -> Result<Arc<User>> {
        Ok(self.caller.authenticate(self.credential.token(), &self.headers).await?)
    }
}

/// A request from a known user.
#[derive(Clone)]
pub struct Call {
    pub visit: Arc<Visit>,
    pub user: Arc<User>,
}

impl Deref for Call {
    type Target = Visit;

    fn deref(&self) -> &Visit {
        &self.visit
    }
}

impl Call {
    /// Whether the user has any of `verbs` on the object. An empty name asks about all in the namespace.
    pub fn may(&self, verbs: &[&str], resource: &Resource, key: &Key) -> bool {
        let may =
            |verb| self.caller.may(&self.user, verb, resource.group(), &resource.plural, &key.namespace, &key.name);
        verbs.iter().copied().any(may)
    }

    pub fn require(&self, verbs: &[&str], resource: &Resource, key: &Key) -> Result<()> {
        if self.may(verbs, resource, key) { Ok(()) } else { Err(Status::denied()) }
    }

    /// The same call, if its credential still holds.
    pub async fn renewed(&self) -> Result<Self> {
        Ok(Self { visit: self.visit.clone(), user: self.authenticate().await? })
    }

    /// Passes frames on for as long as the credential holds and `check` agrees.
    pub fn guard(
        self,
        frames: impl Stream<Item = Result<Payload>> + Send + 'static,
        check: impl Fn(&Self) -> Result<()> + Send + Sync + 'static,
    ) -> Frames {
        let guard = Arc::new((self, check));
        let checked = frames.ready_chunks(BURST).then(move |burst| {
            let guard = guard.clone();
            async move {
                let (call, check) = &*guard;
                let verdict = call.renewed().await.and_then(|call| check(&call));
                stream::iter(verdict.map_or_else(|status| vec![Err(status)], |()| burst))
            }
        });
        checked.flatten().boxed()
    }

    /// The Kubernetes API with the user's own rights.
    pub fn own_client(&self) -> kube::Client {
        let connection = self.caller.connection(self.user.clone(), MANAGER);
        let service = tower::service_fn(move |request: http::Request<kube::client::Body>| {
            let response = connection.send(request.map(axum::body::Body::new));
            async { Ok::<_, Infallible>(response.await) }
        });
        kube::Client::new(service, "default")
    }

    pub fn own_api(&self) -> Api {
        Api::new(self.own_client(), MANAGER)
    }

    /// Records who did something, since the write itself is made under the server's name.
    pub fn record(&self, resource: Resource, object: &Meta, reason: &'static str, deed: &str) {
        let event = Event::normal(reason, format!("{} {deed}", self.user.username));
        self.server.events.record(ObjectRef::new(resource, object), event);
    }
}
