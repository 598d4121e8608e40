//! Argo CD's build environment: the variables that parameters, images and labels may hold.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Job;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$(?:\$|(\w+)|\{(\w+)\})").expect("a valid pattern"));

impl Job<'_> {
    /// Replaces `$NAME` and `${NAME}`, and `$$` by `$`. Other names stay, since they are more likely part of a password.
    pub(super) fn expand(&self, text: &str) -> String {
        let replace = |found: &Captures<'_>| match found.get(1).or(found.get(2)) {
            Some(name) => self.variable(name.as_str()).unwrap_or_else(|| found[0].to_owned()),
            None => "$".to_owned(),
        };
        VARIABLE.replace_all(text, replace).into_owned()
    }

    fn variable(&self, name: &str) -> Option<String> {
        Some(match name {
            "ARGOCD_APP_NAME" => self.context.app_name.into(),
            "ARGOCD_APP_NAMESPACE" => self.context.namespace.into(),
            "ARGOCD_APP_PROJECT_NAME" => self.context.project.into(),
            "ARGOCD_APP_REVISION" => self.fetched.revision.into(),
            "ARGOCD_APP_REVISION_SHORT" => self.fetched.revision.chars().take(7).collect(),
            "ARGOCD_APP_REVISION_SHORT_8" => self.fetched.revision.chars().take(8).collect(),
            "ARGOCD_APP_SOURCE_PATH" => self.source.path.clone(),
            "ARGOCD_APP_SOURCE_REPO_URL" => crate::redact_url(&self.source.repo_url),
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => self.source.target_revision.clone(),
            "KUBE_VERSION" => self.context.kube_version.trim_start_matches('v').into(),
            "KUBE_API_VERSIONS" => self.context.api_versions.join(","),
            _ => return None,
        })
    }
}
