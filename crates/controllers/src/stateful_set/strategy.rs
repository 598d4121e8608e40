//! Which pods come and go next.

use skerry_reconcile::{
    Event,
    kinds::{Phase, PodSummary},
};

use super::{claims::Claims, identity, roster::Roster};
use crate::{
    action::{Action, Write},
    pods::{self, BURST},
};

#[derive(Default)]
pub struct Changes {
    /// Why something has to wait.
    pub notes: Vec<Action>,
    /// Each comes before the pod that needs it.
    claims: Vec<Write>,
    creations: Vec<Write>,
    deletions: Vec<Write>,
}

impl Changes {
    /// Missing pods come first, then surplus ones go, and only then are outdated ones replaced.
    pub fn next(roster: &Roster<'_>, claims: &Claims<'_>) -> Self {
        let mut changes = Self::default();
        let is_whole = changes.fill(roster, claims);
        if !roster.set.is_ordered() {
            roster.surplus().rev().for_each(|pod| changes.delete(roster, pod));
        } else if !is_whole || !changes.shrink_by_one(roster) {
            return changes;
        }
        if changes.is_empty() {
            changes.roll(roster);
        }
        changes
    }

    pub fn is_empty(&self) -> bool {
        self.claims.is_empty() && self.creations.is_empty() && self.deletions.is_empty()
    }

    pub fn into_actions(self) -> Vec<Action> {
        let claims_fit = self.claims.len() <= BURST;
        let mut actions = vec![Action::Concurrently(self.deletions.into_iter().take(BURST).collect())];
        actions.extend(pods::slow_start(self.claims.into_iter()));
        if claims_fit {
            actions.extend(pods::slow_start(self.creations.into_iter()));
        }
        actions
    }

    /// Gives each ordinal a living pod, lowest first. Returns whether it got to the end.
    fn fill(&mut self, roster: &Roster<'_>, claims: &Claims<'_>) -> bool {
        for ordinal in roster.set.ordinals() {
            let pod = roster.pods.get(&ordinal);
            match pod {
                None => self.create(roster, claims, ordinal),
                // Its successor needs the name, and so comes once it is gone.
                Some(pod) if pod.is_finished() => self.delete(roster, pod),
                Some(pod) if pod.phase == Phase::Pending && !pod.metadata.is_deleting() => {
                    self.claims.extend(claims.create_missing(&pod.metadata.name));
                }
                Some(_) => {}
            }
            let blocks = roster.set.is_ordered() && pod.is_none_or(|pod| !roster.is_healthy(pod));
            if blocks || self.creations.len() >= BURST {
                return false;
            }
        }
        true
    }

    /// Deletes the highest surplus pod. Returns whether there was none.
    fn shrink_by_one(&mut self, roster: &Roster<'_>) -> bool {
        let mut surplus = roster.surplus();
        let Some(highest) = surplus.next_back() else { return true };
        // An unhealthy pod may be recovering with the help of those below it, unless they are all well.
        if roster.is_healthy(highest) || surplus.all(|pod| roster.is_healthy(pod)) {
            self.delete(roster, highest);
        }
        false
    }

    /// Deletes the highest outdated pod, once all above it are healthy.
    fn roll(&mut self, roster: &Roster<'_>) {
        let is_done = |pod: &PodSummary| roster.is_updated(pod) && roster.is_healthy(pod);
        let mut from_top = roster.set.rolled_ordinals().rev().map_while(|ordinal| roster.pods.get(&ordinal));
        if let Some(outdated) = from_top.find(|pod| !is_done(pod)).filter(|pod| !roster.is_updated(pod)) {
            self.delete(roster, outdated);
        }
    }

    fn create(&mut self, roster: &Roster<'_>, claims: &Claims<'_>, ordinal: i64) {
        let (set, name) = (roster.set, roster.set.pod_name(ordinal));
        match claims.doomed(&name) {
            None => {
                let version = roster.version_for(ordinal);
                self.claims.extend(claims.create_missing(&name));
                self.creations.push(identity::create(set, ordinal, &version.revision, version.template));
            }
            Some(claim) => {
                let (set, claim) = (&set.metadata.name, &claim.metadata.name);
                let message =
                    format!("create Pod {name} in StatefulSet {set} failed error: pvc {claim} is being deleted");
                self.notes.push(Action::Record(Event::warning("FailedCreate", message)));
            }
        }
    }

    fn delete(&mut self, roster: &Roster<'_>, pod: &PodSummary) {
        if !pod.metadata.is_deleting() {
            self.deletions.push(identity::delete(roster.set, &pod.metadata));
        }
    }
}
