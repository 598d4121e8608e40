//! What a push changed.

use serde_json::Value;

use super::WebhookError;
use crate::Source;
use crate::address::host_and_path;
use crate::range::Range;

/// Where the hosts put a repository's addresses.
const URL_FIELDS: [&str; 6] = [
    "/repository/html_url",
    "/repository/clone_url",
    "/repository/ssh_url",
    "/project/web_url",
    "/project/git_http_url",
    "/project/git_ssh_url",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Push {
    addresses: Vec<String>,
    /// Whole names, such as `refs/heads/main`.
    refs: Vec<String>,
    default_branch: Option<String>,
}

impl Push {
    pub(super) fn from_payload(payload: &Value) -> Result<Self, WebhookError> {
        let text = |pointer: &str| payload.pointer(pointer)?.as_str();
        let each = |list: &str, field: &'static str| {
            let items = payload.pointer(list).and_then(Value::as_array).into_iter().flatten();
            items.filter_map(move |item| item.pointer(field)?.as_str())
        };
        let urls = URL_FIELDS.into_iter().filter_map(text).chain(each("/repository/links/clone", "/href"));
        let push = Self {
            addresses: urls.map(host_and_path).collect(),
            refs: text("/ref").into_iter().chain(each("/changes", "/ref/id")).map(str::to_owned).collect(),
            default_branch: text("/repository/default_branch").or(text("/project/default_branch")).map(str::to_owned),
        };
        if push.addresses.is_empty() || push.refs.is_empty() {
            return Err(WebhookError::Malformed("it names no repository or no ref".into()));
        }
        Ok(push)
    }

    /// Whether the source's revision may name another commit now.
    pub fn concerns(&self, source: &Source) -> bool {
        source.chart.is_empty()
            && self.addresses.contains(&host_and_path(&source.repo_url))
            && self.refs.iter().any(|changed| self.moves(changed, source.target_revision.trim()))
    }

    fn moves(&self, changed: &str, revision: &str) -> bool {
        match (changed.strip_prefix("refs/heads/"), changed.strip_prefix("refs/tags/")) {
            _ if changed == revision => true,
            (Some(branch), _) if matches!(revision, "" | "HEAD") => {
                self.default_branch.as_ref().is_none_or(|default| default == branch)
            }
            (Some(branch), _) => branch == revision,
            (_, Some(tag)) => tag == revision || Range::parse(revision).is_some_and(|range| range.admit(tag).is_some()),
            _ => false,
        }
    }
}
