//! How many replicas each ReplicaSet should have next.

use std::cmp::Reverse;

use super::{
    Deployment,
    annotations::{DESIRED_REPLICAS, MAX_REPLICAS},
    sets::{Set, Sets},
};

/// Grows the new set into the surge, and shrinks the old ones as far as availability allows.
pub fn roll(sets: &mut Sets<'_>) {
    let deployment = sets.deployment;
    let room = (deployment.max_replicas() - sets.total()).max(0);
    let new = sets.ensure_new();
    new.scale((new.replicas + room).min(deployment.spec.replicas), deployment);
    let unproven = new.replicas - new.available();

    // Pods that are not available cost nothing to lose, but the new set's may never become so.
    let spare = sets.total() - unproven - deployment.min_available();
    shrink_old(sets, spare, |set| set.replicas - set.available());
    let spare = sets.all().map(Set::available).sum::<i64>() - deployment.min_available();
    shrink_old(sets, spare, |set| set.replicas);
}

fn shrink_old(sets: &mut Sets<'_>, mut spare: i64, at_most: fn(&Set<'_>) -> i64) {
    for set in &mut sets.old {
        let fewer = at_most(set).min(spare);
        if fewer > 0 {
            set.scale(set.replicas - fewer, sets.deployment);
            spare -= fewer;
        }
    }
}

/// Starts the new set only when every old pod has ended.
pub fn recreate(sets: &mut Sets<'_>, has_live_pods: impl Fn(&str) -> bool) {
    let deployment = sets.deployment;
    let mut old = sets.old.iter().filter_map(|set| set.stored);
    if old.all(|set| set.is_drained() && !has_live_pods(&set.metadata.uid)) {
        sets.ensure_new().scale(deployment.spec.replicas, deployment);
    }
    sets.old.iter_mut().filter(|set| set.replicas > 0).for_each(|set| set.scale(0, deployment));
}

/// Whether `spec.replicas` has changed since the sets were last scaled.
pub fn was_resized(sets: &Sets<'_>) -> bool {
    let mut sized_for = sets.all().filter(|set| set.replicas > 0).filter_map(|set| set.number(DESIRED_REPLICAS));
    sized_for.any(|replicas| replicas != sets.deployment.spec.replicas)
}

/// Follows `spec.replicas` without advancing a rollout.
pub fn resize(sets: &mut Sets<'_>) {
    let (deployment, wanted) = (sets.deployment, sets.deployment.spec.replicas);
    let saturated = sets.new.as_ref().is_some_and(|new| {
        new.replicas == wanted && new.available() == wanted && new.number(DESIRED_REPLICAS) == Some(wanted)
    });
    let idle = sets.total() == 0;
    let mut chosen: Vec<_> = sets.old.iter_mut().chain(&mut sets.new).filter(|set| idle || set.replicas > 0).collect();
    if idle || chosen.len() == 1 {
        chosen.pop().into_iter().for_each(|latest| latest.scale(wanted, deployment));
    } else if saturated {
        sets.old.iter_mut().filter(|set| set.replicas > 0).for_each(|set| set.scale(0, deployment));
    } else if deployment.recreates() {
        // The sizes are for `recreate` to settle, once the resize is acknowledged.
        chosen.into_iter().for_each(|set| set.scale(set.replicas, deployment));
    } else {
        resize_in_proportion(chosen, deployment);
    }
}

/// Spreads the change over sets that are in mid-rollout. What rounding leaves goes to the largest.
fn resize_in_proportion(mut active: Vec<&mut Set<'_>>, deployment: &Deployment) {
    let allowed = if deployment.spec.replicas > 0 { deployment.max_replicas() } else { 0 };
    let mut left = allowed - active.iter().map(|set| set.replicas).sum::<i64>();
    // Among equals, newer sets grow first and older sets shrink first.
    if left > 0 {
        active.reverse();
    }
    active.sort_by_key(|set| Reverse(set.replicas));
    for set in &mut active {
        let before = set.number(MAX_REPLICAS).filter(|max| *max > 0).unwrap_or(deployment.status.replicas);
        let share = (set.replicas * allowed).saturating_add(before / 2).checked_div(before).unwrap_or(set.replicas);
        let change = (share - set.replicas).clamp(left.min(0), left.max(0));
        set.scale(set.replicas + change, deployment);
        left -= change;
    }
    for set in active {
        let change = left.max(-set.replicas);
        set.replicas += change;
        left -= change;
    }
}
