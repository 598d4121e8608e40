//! The pods of a Job: how they are made, and what their metadata records.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use skerry_reconcile::{
    Patch, Projection,
    kinds::{Phase, PodSummary},
};

use super::{
    object::{Job, Spec},
    policy::Consequence,
};
use crate::action::{Verb, Write};

/// Keeps a pod until its Job has counted it.
pub const FINALIZER: &str = "batch.kubernetes.io/job-tracking";
const INDEX: &str = "batch.kubernetes.io/job-completion-index";
const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";
const FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";
const IGNORED_FAILURES: &str = "batch.kubernetes.io/job-index-ignored-failure-count";
/// The server cuts a longer `generateName`, and the index must survive.
const MAX_PREFIX_BYTES: usize = 58;

pub fn is_tracked(pod: &PodSummary) -> bool {
    pod.metadata.has_finalizer(FINALIZER)
}

pub fn has_failed(pod: &PodSummary, spec: &Spec) -> bool {
    pod.phase == Phase::Failed || (is_terminating(pod) && !spec.awaits_termination())
}

pub fn is_terminating(pod: &PodSummary) -> bool {
    pod.metadata.is_deleting() && !pod.is_finished()
}

/// `None` unless the pod has an index that the Job has too.
pub fn index(pod: &PodSummary, spec: &Spec) -> Option<i64> {
    let index = pod.metadata.annotations.get(INDEX)?.parse().ok()?;
    (spec.is_indexed() && (0..spec.completions?).contains(&index)).then_some(index)
}

/// When the pod ended, by the best evidence that it has.
pub fn end_time(pod: &PodSummary) -> Timestamp {
    let meta = &pod.metadata;
    let grace = SignedDuration::from_secs(meta.deletion_grace_period_seconds.unwrap_or(0));
    let finished = pod.outcome.as_ref().and_then(|outcome| outcome.finished_at);
    let deleted = meta.deletion_timestamp.and_then(|deadline| deadline.checked_sub(grace).ok());
    finished.or(pod.ready_since.filter(|_| !pod.ready)).or(deleted).or(meta.creation_timestamp).unwrap_or_default()
}

/// Drops the finalizer from any revision of the pod, since its node writes to it meanwhile.
pub fn release(pod: &PodSummary) -> Write {
    let patch = json!({"metadata": {"uid": pod.metadata.uid, "$deleteFromPrimitiveList/finalizers": [FINALIZER]}});
    Write::new(PodSummary::RESOURCE, pod.metadata.key(), Verb::Patch(Patch::Strategic(patch)))
}

/// The failures of one index. Each pod carries those that came before it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Failures {
    pub counted: u32,
    ignored: u32,
}

impl Failures {
    pub fn before(pod: &PodSummary) -> Self {
        let read = |key| pod.metadata.annotations.get(key).and_then(|count| count.parse().ok()).unwrap_or(0);
        Self { counted: read(FAILURES), ignored: read(IGNORED_FAILURES) }
    }

    pub fn including(failed: &PodSummary, spec: &Spec) -> Self {
        let Self { counted, ignored } = Self::before(failed);
        match spec.pod_failure_policy.consequence(failed) {
            Consequence::Ignore => Self { counted, ignored: ignored.saturating_add(1) },
            _ => Self { counted: counted.saturating_add(1), ignored },
        }
    }

    pub fn total(self) -> usize {
        self.counted.saturating_add(self.ignored) as usize
    }
}

pub fn new(job: &Job) -> Value {
    let mut pod = job.spec.template.pod(&Job::RESOURCE.controller_reference(&job.metadata));
    add(&mut pod["metadata"]["finalizers"], json!(FINALIZER), |held| held == FINALIZER);
    pod
}

pub fn new_indexed(job: &Job, index: i64, failures: Failures) -> Value {
    let (mut pod, name, suffix) = (new(job), &job.metadata.name, format!("-{index}-"));
    let metadata = &mut pod["metadata"];
    let prefix = &name[..name.floor_char_boundary(MAX_PREFIX_BYTES - suffix.len())];
    metadata["generateName"] = json!(format!("{prefix}{suffix}"));
    metadata["labels"][INDEX] = json!(index.to_string());
    metadata["annotations"][INDEX] = json!(index.to_string());
    if job.spec.backoff_limit_per_index.is_some() {
        metadata["annotations"][FAILURES] = json!(failures.counted.to_string());
    }
    if failures.ignored > 0 {
        metadata["annotations"][IGNORED_FAILURES] = json!(failures.ignored.to_string());
    }
    pod["spec"]["hostname"] = json!(format!("{name}-{index}"));
    let source = json!({"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}});
    let variable = json!({"name": INDEX_VARIABLE, "valueFrom": source});
    for list in ["initContainers", "containers"] {
        for container in pod["spec"].get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            add(&mut container["env"], variable.clone(), |own| own["name"] == INDEX_VARIABLE);
        }
    }
    pod
}

/// Appends to a list that may be absent, unless it has such an item.
fn add(list: &mut Value, item: Value, is_same: impl Fn(&Value) -> bool) {
    match list.as_array_mut() {
        Some(items) if items.iter().any(is_same) => {}
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}
