//! `application.ApplicationService`.

pub mod delete;
pub mod logs;
pub mod manifests;
pub mod operation;
pub mod read;
pub mod resources;
pub mod tree;
pub mod watch;
pub mod write;

mod selection;
mod tombstones;
mod view;

use std::sync::Arc;

use serde_json::Value;
use skerry_gitops::{APPLICATIONS, Application, NAMESPACE};
use skerry_reconcile::{Key, Reply};

pub use self::tombstones::Tombstones;
use crate::call::Call;
use crate::message::{Fields, Payload};
use crate::status::{Code, Result, Status};

const READ: &[&str] = &["get"];
const CHANGE: &[&str] = &["update", "patch"];
/// How often an edit is tried while the controller's writes of the status come between.
const ATTEMPTS: usize = 20;

/// The application that a request names, and the project that it must be in, if any.
struct Target {
    key: Key,
    project: String,
}

impl Target {
    fn of(message: &Value) -> Self {
        Self::named(message, message.text("name"))
    }

    fn named(message: &Value, name: &str) -> Self {
        Self {
            key: Key::new(message.text_or("appNamespace", NAMESPACE), name),
            project: message.text("project").into(),
        }
    }

    /// The application, if the caller has one of `verbs` on it.
    fn open(&self, call: &Call, verbs: &[&str]) -> Result<Arc<Application>> {
        call.require(verbs, &APPLICATIONS, &self.key)?;
        self.find(call).ok_or_else(|| if self.project.is_empty() { Status::denied() } else { self.not_found() })
    }

    /// As [`Self::open`], for a caller who has seen the application and may learn that it is gone.
    fn reopen(&self, call: &Call) -> Result<()> {
        call.require(READ, &APPLICATIONS, &self.key)?;
        self.find(call).map(drop).ok_or_else(|| self.not_found())
    }

    fn find(&self, call: &Call) -> Option<Arc<Application>> {
        let delivery = &call.server.delivery;
        let app = delivery.applications().get(&self.key).filter(|app| delivery.counts(app))?;
        (self.project.is_empty() || self.project == project_of(&app)).then_some(app)
    }

    fn not_found(&self) -> Status {
        Code::NotFound.because(format_args!("applications.argoproj.io {:?} not found", self.key.name))
    }
}

pub fn project_of(app: &Application) -> &str {
    if app.spec.project.is_empty() { "default" } else { &app.spec.project }
}

/// An application keeps its own text, so it can only be read from text.
fn parse(object: &Value) -> Result<Application> {
    serde_json::from_str(&object.to_string()).map_err(Status::invalid)
}

/// Changes the stored object, and returns the result once the cache holds it.
async fn edit(call: &Call, app: &Application, change: impl Fn(&mut Value) -> Result<()>) -> Result<Application> {
    let (api, key) = (&call.server.api, app.meta.key());
    for _ in 0..ATTEMPTS {
        let mut object: Value = api.get(&APPLICATIONS, &key).await?.parse()?;
        if object["metadata"].text("uid") != &*app.meta.uid {
            return Err(Code::Aborted.because("the application has been replaced by another of its name"));
        }
        change(&mut object)?;
        match api.replace(&APPLICATIONS, &key, "", &object).await {
            Err(error) if error.is_conflict() => {}
            outcome => return cached(call, outcome?).await,
        }
    }
    Err(Code::Aborted.because("the application keeps changing; try again"))
}

async fn cached(call: &Call, written: Reply) -> Result<Application> {
    let app: Application = written.parse()?;
    call.server.delivery.applications().reached(app.meta.resource_version).await;
    Ok(app)
}

fn answer(call: &Call, app: &Application) -> Result<Payload> {
    Ok(view::of(call, app).into())
}
