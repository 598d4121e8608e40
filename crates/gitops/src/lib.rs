//! The controller that compares and syncs Applications.
//!
//! `target` keeps each application's manifests up to date with its repositories. `controller` wakes when those, the
//! application or one of its live objects change: it takes a running `sync` further, compares (`diff`), and writes the
//! status. [`Delivery`] holds it all together, and answers what Argo CD's API asks.
#![forbid(unsafe_code)]

mod annotations;
mod controller;
mod delivery;
mod desired;
mod diff;
mod manifest;
mod memory;
mod model;
mod objects;
mod project;
mod queries;
mod secrets;
mod settings;
mod standby;
mod sync;
mod target;

use skerry_reconcile::{ApiError, Resource};

pub use delivery::{Config, Delivery};
pub use model::{Application, Spec};
pub use project::Window;
pub use secrets::hide_secret;
pub use skerry_kinds::argo::NAMESPACE;

pub const APPLICATIONS: Resource = Resource::new("argoproj.io/v1alpha1", "Application", "applications");
pub const PROJECTS: Resource = Resource::new("argoproj.io/v1alpha1", "AppProject", "appprojects");
/// Makes an Application's deletion cascade. `/foreground` or `/background` may follow.
pub const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
/// The annotation that asks for a `normal` or `hard` refresh. It is removed when that is done.
pub const REFRESH: &str = "argocd.argoproj.io/refresh";
/// The address by which a destination names this cluster.
pub const IN_CLUSTER: &str = "https://kubernetes.default.svc";
pub const IN_CLUSTER_NAME: &str = "in-cluster";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Precondition(String),
    #[error(transparent)]
    Api(#[from] ApiError),
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::Invalid(format!("cannot read the application: {cause}"))
    }
}

/// The present, in the whole seconds that the API stores.
fn now() -> jiff::Timestamp {
    let now = jiff::Timestamp::now();
    jiff::Timestamp::from_second(now.as_second()).unwrap_or(now)
}
