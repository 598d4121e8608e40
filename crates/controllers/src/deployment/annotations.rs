//! The annotations through which Deployments, their ReplicaSets and kubectl talk.

use skerry_reconcile::Meta;

pub const REVISION: &str = "deployment.kubernetes.io/revision";
/// The revisions that a set had before it was rolled back to.
pub const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";
/// The Deployment's size when the set was last scaled.
pub const DESIRED_REPLICAS: &str = "deployment.kubernetes.io/desired-replicas";
pub const MAX_REPLICAS: &str = "deployment.kubernetes.io/max-replicas";
/// `spec.rollbackTo` of the retired API versions.
pub const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";

/// The annotations that belong to a revision, and so are copied between a Deployment and its ReplicaSet.
pub fn of_revision(object: &Meta) -> impl Iterator<Item = (&str, &str)> {
    let bookkeeping = [REVISION, REVISION_HISTORY, DESIRED_REPLICAS, MAX_REPLICAS, ROLLBACK_TO];
    object.annotations.iter().filter(move |(key, _)| !bookkeeping.contains(key))
}

pub fn number(object: &Meta, annotation: &str) -> Option<i64> {
    object.annotations.get(annotation)?.parse().ok()
}

pub fn revision(object: &Meta) -> i64 {
    number(object, REVISION).unwrap_or(0)
}
