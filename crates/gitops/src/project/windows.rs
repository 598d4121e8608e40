//! The times at which a project allows or denies syncs.

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde::Deserialize;
use skerry_kinds::schedule::{Schedule, time_zone};

use super::pattern::Pattern;
use crate::{IN_CLUSTER, IN_CLUSTER_NAME};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Window {
    kind: String,
    schedule: String,
    duration: String,
    time_zone: String,
    manual_sync: bool,
    and_operator: bool,
    applications: Vec<Pattern>,
    namespaces: Vec<Pattern>,
    clusters: Vec<Pattern>,
}

impl Window {
    pub fn covers(&self, application: &str, namespace: &str) -> bool {
        let criteria: [(_, &[&str]); 3] = [
            (&self.applications, &[application]),
            (&self.namespaces, &[namespace]),
            (&self.clusters, &[IN_CLUSTER, IN_CLUSTER_NAME]),
        ];
        let given = criteria.iter().filter(|(patterns, _)| !patterns.is_empty());
        let met: Vec<_> = given
            .map(|(patterns, names)| patterns.iter().any(|pattern| names.iter().any(|name| pattern.matches(name))))
            .collect();
        met.contains(&true) && !(self.and_operator && met.contains(&false))
    }

    pub fn is_open(&self, now: Timestamp) -> Result<bool, Box<dyn std::error::Error>> {
        let zone = if self.time_zone.is_empty() { TimeZone::UTC } else { time_zone(&self.time_zone)? };
        let since = now.checked_sub(self.duration.parse::<SignedDuration>()?)?;
        Ok(self.schedule.parse::<Schedule>()?.next(since, &zone).is_some_and(|opening| opening <= now))
    }
}

/// A denying window that is open blocks; so do allowing windows that are all closed. `manualSync` lets people through.
pub fn check(windows: &[&Window], is_manual: bool, now: Timestamp) -> Result<(), String> {
    let (mut denying, mut closed, mut is_allowed) = (Vec::new(), Vec::new(), false);
    for window in windows {
        let is_open = window.is_open(now).map_err(|cause| format!("blocked by an invalid sync window: {cause}"))?;
        match (window.kind.as_str(), is_open) {
            ("allow", true) => is_allowed = true,
            ("allow", false) => closed.push(window),
            (_, true) => denying.push(window),
            (_, false) => {}
        }
    }
    let blocking = if denying.is_empty() && !is_allowed { closed } else { denying };
    match blocking.iter().all(|window| is_manual && window.manual_sync) {
        true => Ok(()),
        false => Err("blocked by sync window".into()),
    }
}
