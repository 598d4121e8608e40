//! Which applications a list or a watch is about.

use serde_json::Value;
use skerry_gitops::{APPLICATIONS, Application};
use skerry_schema::selector::LabelSelector;
use skerry_sources::normalize_url;

use super::project_of;
use crate::call::Call;
use crate::message::Fields;
use crate::status::{Result, Status};

pub struct Selection {
    query: Value,
    labels: LabelSelector,
}

impl Selection {
    pub fn of(query: Value) -> Result<Self> {
        let labels = LabelSelector::parse(query.text("selector"));
        Ok(Self { labels: labels.map_err(|error| Status::invalid(format_args!("invalid selector: {error}")))?, query })
    }

    /// The part that an application cannot change.
    pub fn names(&self, app: &Application) -> bool {
        self.query.admits("name", &app.meta.name) && self.query.admits("appNamespace", &app.meta.namespace)
    }

    pub fn matches(&self, app: &Application) -> bool {
        let (projects, repo) = (projects(&self.query), self.query.text("repo"));
        self.names(app)
            && (projects.is_empty() || projects.contains(&project_of(app)))
            && self.labels.matches(|key| app.meta.labels.get(key))
            && (repo.is_empty() || app.sources().iter().any(|source| same_url(&source.repo_url, repo)))
    }
}

/// Whoever may get an application may also find it in a list or a watch.
pub fn may_see(call: &Call, verb: &str, app: &Application) -> bool {
    call.may(&[verb, "get"], &APPLICATIONS, &app.meta.key())
}

/// `project` is the older name of `projects`.
pub fn projects(query: &Value) -> Vec<&str> {
    query.texts("projects").chain(query.texts("project")).filter(|project| !project.is_empty()).collect()
}

fn same_url(one: &str, other: &str) -> bool {
    normalize_url(one) == normalize_url(other)
}
