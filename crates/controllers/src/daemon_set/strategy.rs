//! Which of a DaemonSet's pods to create and delete next.

use jiff::Timestamp;
use skerry_reconcile::{
    Event,
    kinds::{Phase, PodSummary},
};

use super::{
    backoff::Backoff,
    fleet::{Daemon, Fleet, Post},
    object::Update,
    template::Fit,
};
use crate::action::Action;

#[derive(Default)]
pub struct Changes<'a> {
    /// The nodes that get a pod.
    pub create: Vec<&'a str>,
    pub delete: Vec<&'a PodSummary>,
    /// Events and rechecks.
    pub notes: Vec<Action>,
}

impl<'a> Changes<'a> {
    pub fn is_empty(&self) -> bool {
        self.create.is_empty() && self.delete.is_empty()
    }

    /// Gives each node the one pod that it should have, or none.
    pub fn staff(fleet: &Fleet<'a>, update: Update, backoff: &mut Backoff, now: Timestamp) -> Self {
        let mut changes = Self { delete: fleet.homeless.clone(), ..Self::default() };
        let surges = matches!(update, Update::CreateFirst(_));
        for post in &fleet.posts {
            let standing = || post.daemons.iter().map(|daemon| daemon.pod).filter(|pod| !pod.metadata.is_deleting());
            if post.fit == Fit::Unwanted {
                changes.delete.extend(standing());
                continue;
            }
            // Without a surge, a pod may hold a port or a file of the node until it is gone.
            let vacant = if surges { standing().next().is_none() } else { post.daemons.is_empty() };
            if vacant && post.fit == Fit::Wanted {
                changes.create.push(post.node);
            }
            standing().filter(|pod| pod.is_finished()).for_each(|pod| changes.clear_ended(post, pod, backoff, now));
            changes.thin_out(post, surges);
        }
        changes
    }

    fn clear_ended(&mut self, post: &Post<'a>, pod: &'a PodSummary, backoff: &mut Backoff, now: Timestamp) {
        if let Err(wait) = backoff.attempt(post.node, now) {
            return self.notes.push(Action::RecheckAfter(wait));
        }
        let place = format!("daemon pod {} on node {}", pod.metadata.key(), post.node);
        self.notes.push(Action::Record(match pod.phase {
            Phase::Failed => Event::warning("FailedDaemonPod", format!("Replacing the failed {place}")),
            _ => Event::normal("SucceededDaemonPod", format!("Replacing the finished {place}")),
        }));
        self.delete.push(pod);
    }

    /// Keeps one pod. In a surge, a ready old one also stays until the new one is available.
    fn thin_out(&mut self, post: &Post<'a>, surges: bool) {
        let kept = match post.old_and_new() {
            (Some(old), Some(new)) if surges => [Some(new), (old.pod.ready && !new.is_available()).then_some(old)],
            _ => [post.active().next(), None],
        };
        let surplus = post.active().filter(|daemon| !kept.iter().flatten().any(|kept| std::ptr::eq(*kept, *daemon)));
        self.delete.extend(surplus.map(|daemon| daemon.pod));
    }

    /// Advances a rolling update of a fleet that is staffed. Pods that are not available are replaced at once.
    pub fn roll(&mut self, fleet: &Fleet<'a>, update: Update) {
        match update {
            Update::OnDelete => {}
            Update::DeleteFirst(limit) => {
                let manned =
                    fleet.posts.iter().filter(|post| post.fit == Fit::Wanted || post.active().next().is_some());
                let unavailable = manned.filter(|post| !post.active().any(Daemon::is_available)).count();
                let due = due(fleet.posts.iter(), limit.saturating_sub(unavailable));
                self.delete.extend(due.map(|(_, old)| old));
            }
            Update::CreateFirst(limit) => {
                let surging = fleet.posts.iter().filter(|post| post.active().count() > 1).count();
                // A new pod that has ended waits out its back-off, and keeps its share of the surge.
                let has_ended = |post: &&Post<'_>| post.daemons.iter().any(|daemon| daemon.pod.is_finished());
                let room = limit.saturating_sub(surging + fleet.wanted().filter(has_ended).count());
                let due = due(fleet.wanted().filter(|post| !has_ended(post)), room);
                self.create.extend(due.map(|(node, _)| node));
                self.retire_irreplaceable(fleet);
            }
        }
    }

    /// Old pods on nodes that take no new one go last.
    fn retire_irreplaceable(&mut self, fleet: &Fleet<'a>) {
        if fleet.wanted().all(|post| post.active().any(|daemon| daemon.updated && daemon.is_available())) {
            let closed = fleet.posts.iter().filter(|post| post.fit == Fit::Tolerated);
            self.delete.extend(due(closed, usize::MAX).map(|(_, old)| old));
        }
    }
}

/// The nodes with only an old pod: all whose pod is not available, and `room` more.
fn due<'f, 'a: 'f>(
    posts: impl Iterator<Item = &'f Post<'a>>,
    mut room: usize,
) -> impl Iterator<Item = (&'a str, &'a PodSummary)> {
    posts.filter_map(move |post| {
        let (Some(old), None) = post.old_and_new() else { return None };
        if old.is_available() {
            room = room.checked_sub(1)?;
        }
        Some((&**post.node, old.pod))
    })
}
