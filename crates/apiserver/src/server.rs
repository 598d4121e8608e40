//! The API server, as the rest of the process sees it.

use std::convert::Infallible;
use std::net::SocketAddrV4;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use arc_swap::ArcSwap;
use http::{HeaderValue, header};
use ipnet::Ipv4Net;
use skerry_store::Store;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::admission::ServiceAllocator;
use crate::auth::{Authenticator, Component, Delegations, Rbac, Sessions, Tokens, User};
use crate::catalog::LiveCatalog;
use crate::cluster::Cluster;
use crate::router::{self, Peer};
use crate::storage::Cache;
use crate::upkeep::{self, applications, bootstrap};
use crate::wire::{Request, Response};
use crate::{Extension, Pki, PkiError, listener};

const SERVICE_NAMES: [&str; 4] =
    ["kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"];

pub struct Config<'a> {
    pub store: Arc<dyn Store>,
    pub pki: &'a Pki,
    pub service_range: Ipv4Net,
    /// The host names and addresses that clients know the server by, beside those of its Service.
    pub names: Vec<String>,
    /// Whether Argo CD's kinds should be built in. See [`Server::has_applications`].
    pub applications: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] skerry_store::Error),
    #[error(transparent)]
    Pki(#[from] PkiError),
    #[error("cannot use the key of service account tokens")]
    TokenKey(#[from] jsonwebtoken::errors::Error),
    #[error("cannot create the built-in {0}")]
    Bootstrap(String),
}

#[derive(Clone)]
pub struct Server {
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) authority_pem: Arc<str>,
    pub(crate) tls: TlsAcceptor,
    pub(crate) extensions: Arc<ArcSwap<Vec<Arc<dyn Extension>>>>,
    has_applications: bool,
}

/// A component's way to the API, without a socket. Its requests are authorised like any other.
#[derive(Clone)]
pub struct LocalConnection {
    cluster: Arc<Cluster>,
    peer: Peer,
    manager: &'static str,
}

impl Server {
    /// Loads the store, and creates the namespaces and roles that every cluster has.
    pub async fn start(config: Config<'_>) -> Result<Self, StartError> {
        let cache = Arc::new(Cache::default());
        config.store.follow(cache.clone()).await?;
        let services = ServiceAllocator::new(config.service_range);
        let own_names = SERVICE_NAMES.map(String::from).into_iter().chain([services.first_address().to_string()]);
        let tls = Arc::new(config.pki.server_config(own_names.chain(config.names).collect())?).into();
        let has_applications = config.applications && !applications::yields_to_installed_argocd(&cache);
        let cluster = Cluster {
            store: config.store,
            catalog: LiveCatalog::new(cache.clone(), has_applications),
            authenticator: Authenticator::new(
                config.pki.admin_token().to_owned(),
                Tokens::new(config.pki.token_key(), cache.clone())?,
                has_applications.then(|| Sessions::new(config.pki.token_key(), &cache)),
                Delegations::new(config.pki.token_key()),
            ),
            rbac: Rbac::new(&cache),
            services,
            cache,
            nodes: Default::default(),
            metrics: Default::default(),
            is_ready: false.into(),
            is_store_failing: false.into(),
        };
        let server = Self {
            cluster: Arc::new(cluster),
            authority_pem: config.pki.authority_pem().into(),
            tls,
            extensions: Arc::default(),
            has_applications,
        };
        bootstrap::create_defaults(&server).await?;
        Ok(server)
    }

    /// False where the configuration says so, and in a cluster that had Argo CD installed before they were built in.
    pub fn has_applications(&self) -> bool {
        self.has_applications
    }

    /// Gives the requests that `extension` claims to it. Call it before [`Server::serve`], so that it misses none.
    pub fn mount(&self, extension: Arc<dyn Extension>) {
        self.extensions.rcu(|mounted| Vec::from_iter(mounted.iter().chain([&extension]).cloned()));
    }

    pub fn serve(&self, listener: TcpListener) -> impl Future<Output = Infallible> + use<> {
        listener::serve(self.clone(), listener)
    }

    /// Establishes definitions and fills token Secrets, until dropped.
    pub fn upkeep(&self) -> impl Future<Output = ()> + use<> {
        upkeep::run(self.clone())
    }

    /// Makes the `kubernetes` Service lead to `endpoint`.
    pub async fn publish_endpoint(&self, endpoint: SocketAddrV4) -> Result<(), StartError> {
        bootstrap::publish_endpoint(self, self.cluster.services.first_address(), endpoint).await
    }

    pub fn local(&self, component: Component<'_>) -> LocalConnection {
        LocalConnection::new(self.cluster.clone(), Arc::new(component.user()), component.manager())
    }

    /// Sends requests for the logs, streams and usage of the pods on the node `name` to `routes`.
    pub fn connect_node(&self, name: &str, routes: axum::Router) {
        self.cluster.nodes.write().insert(name.to_owned(), routes);
    }

    /// Lets `/readyz` succeed.
    pub fn set_ready(&self) {
        self.cluster.is_ready.store(true, Ordering::Relaxed);
    }
}

impl LocalConnection {
    pub(crate) fn new(cluster: Arc<Cluster>, user: Arc<User>, manager: &'static str) -> Self {
        Self { cluster, peer: Peer::Local(user), manager }
    }

    pub fn send(&self, mut request: Request) -> impl Future<Output = Response> + use<> {
        request.headers_mut().entry(header::USER_AGENT).or_insert(HeaderValue::from_static(self.manager));
        router::handle(self.cluster.clone(), self.peer.clone(), request)
    }
}
