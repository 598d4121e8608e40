//! `spec.rollbackTo` of the retired API versions.

use serde_json::{Value, json};
use skerry_reconcile::{Event, Patch, Projection};

use super::{
    Deployment,
    annotations::{self, REVISION, ROLLBACK_TO},
    sets::Sets,
};
use crate::{
    action::{Verb, Write, map_patch},
    replica_set::ReplicaSet,
};

const NOT_FOUND: &str = "DeploymentRollbackRevisionNotFound";

/// Restores a revision's template and annotations, or says why not. Either way it clears the request.
/// Revision 0 is the previous one.
pub fn plan(sets: &Sets<'_>, revision: i64) -> Write {
    let deployment = &sets.deployment.metadata;
    let name = &deployment.name;
    let mut patch = json!({"metadata": {"resourceVersion": deployment.resource_version.to_string()}});
    let event = match target(sets, revision) {
        Some(set) => {
            restore(sets.deployment, set, &mut patch);
            let revision = annotations::revision(&set.metadata);
            Event::normal("DeploymentRollback", format!("Rolled back deployment {name:?} to revision {revision}"))
        }
        None if revision == 0 => Event::warning(NOT_FOUND, "Unable to find last revision."),
        None if sets.new.as_ref().is_some_and(|new| new.number(REVISION) == Some(revision)) => Event::warning(
            "DeploymentRollbackTemplateUnchanged",
            format!("The rollback revision contains the same template as current deployment {name:?}"),
        ),
        None => Event::warning(NOT_FOUND, "Unable to find the revision to rollback to."),
    };
    patch["metadata"]["annotations"][ROLLBACK_TO] = Value::Null;
    Write::new(Deployment::RESOURCE, deployment.key(), Verb::Patch(Patch::Strategic(patch))).announcing(event)
}

fn target<'a>(sets: &Sets<'a>, revision: i64) -> Option<&'a ReplicaSet> {
    let numbered = sets.old.iter().filter_map(|set| Some((set.number(REVISION)?, set.stored?)));
    let candidates = numbered.filter(|(number, _)| revision == 0 || *number == revision);
    candidates.max_by_key(|(number, _)| *number).map(|(_, set)| set)
}

fn restore(deployment: &Deployment, set: &ReplicaSet, patch: &mut Value) {
    let (current, restored) = (annotations::of_revision(&deployment.metadata), annotations::of_revision(&set.metadata));
    patch["metadata"]["annotations"] = map_patch(current, restored).into();
    patch["spec"]["template"] = set.spec.template.with_hash(None);
    patch["spec"]["template"]["$patch"] = json!("replace");
}
