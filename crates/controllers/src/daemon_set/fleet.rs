//! A DaemonSet's pods, node by node.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use jiff::Timestamp;
use skerry_reconcile::kinds::{NodeSummary, PodSummary};

use super::{DaemonSet, object::Status, template::Fit};
use crate::{
    history::{HASH_LABEL, History},
    pods,
};

pub const GENERATION_LABEL: &str = "pod-template-generation";

pub struct Daemon<'a> {
    pub pod: &'a PodSummary,
    /// It was made from the current template.
    pub updated: bool,
    pub until_available: Option<Duration>,
}

impl Daemon<'_> {
    pub fn is_available(&self) -> bool {
        self.until_available == Some(Duration::ZERO)
    }
}

/// A node, and the pods that are on it or meant for it.
pub struct Post<'a> {
    pub node: &'a Arc<str>,
    pub fit: Fit,
    /// Scheduled ones first, then the oldest.
    pub daemons: Vec<Daemon<'a>>,
}

impl<'a> Post<'a> {
    pub fn active(&self) -> impl Iterator<Item = &Daemon<'a>> {
        self.daemons.iter().filter(|daemon| daemon.pod.is_active())
    }

    /// Its first active pod of an earlier template, and its first of the current one.
    pub fn old_and_new(&self) -> (Option<&Daemon<'a>>, Option<&Daemon<'a>>) {
        (self.active().find(|daemon| !daemon.updated), self.active().find(|daemon| daemon.updated))
    }
}

pub struct Fleet<'a> {
    pub posts: Vec<Post<'a>>,
    /// Pods that wait for a node which no longer exists.
    pub homeless: Vec<&'a PodSummary>,
}

impl<'a> Fleet<'a> {
    pub fn new(
        set: &DaemonSet,
        history: &History<'_>,
        nodes: &'a [Arc<NodeSummary>],
        mut pods: Vec<&'a PodSummary>,
        now: Timestamp,
    ) -> Self {
        pods.retain(|pod| !(pod.is_finished() && pod.metadata.is_deleting()));
        pods.sort_by_key(|pod| (pod.node_name.is_none(), pod.metadata.creation_timestamp, &pod.metadata.name));
        let mut by_node = HashMap::<_, Vec<_>>::default();
        for pod in pods {
            let Some(node) = target_node(pod) else { continue };
            let until_available = pods::until_available(pod, set.spec.min_ready_seconds, now);
            let updated = is_updated(set, history, pod);
            by_node.entry(node).or_default().push(Daemon { pod, updated, until_available });
        }
        let post = |node: &'a Arc<NodeSummary>| Post {
            node: &node.metadata.name,
            fit: set.spec.template.fit(node),
            daemons: by_node.remove(&*node.metadata.name).unwrap_or_default(),
        };
        let posts = nodes.iter().map(post).collect();
        let left = by_node.into_values().flatten().map(|daemon| daemon.pod);
        Self { posts, homeless: left.filter(|pod| pod.node_name.is_none() && !pod.metadata.is_deleting()).collect() }
    }

    pub fn wanted(&self) -> impl Iterator<Item = &Post<'a>> {
        self.posts.iter().filter(|post| post.fit == Fit::Wanted)
    }

    /// How long until the next ready pod becomes available.
    pub fn next_availability(&self) -> Option<Duration> {
        let daemons = self.posts.iter().flat_map(|post| &post.daemons);
        daemons.filter_map(|daemon| daemon.until_available).filter(|wait| !wait.is_zero()).min()
    }

    /// Counts nodes, each by its first pod.
    pub fn status(&self, set: &DaemonSet) -> Status {
        let count = |counts: fn(&Daemon<'_>) -> bool| {
            self.wanted().filter(|post| post.daemons.first().is_some_and(counts)).count() as i64
        };
        let (desired, available) = (self.wanted().count() as i64, count(|daemon| daemon.is_available()));
        let misplaced = self.posts.iter().filter(|post| post.fit != Fit::Wanted && !post.daemons.is_empty());
        Status {
            observed_generation: set.metadata.generation,
            desired_number_scheduled: desired,
            current_number_scheduled: count(|_| true),
            updated_number_scheduled: count(|daemon| daemon.updated),
            number_misscheduled: misplaced.count() as i64,
            number_ready: count(|daemon| daemon.pod.ready),
            number_available: available,
            number_unavailable: desired - available,
            collision_count: set.status.collision_count,
        }
    }
}

fn target_node(pod: &PodSummary) -> Option<&str> {
    pod.node_name.as_deref().or_else(|| pod.placement.as_ref()?.rules.pinned_node())
}

/// The generation counts only without a hash, since a DaemonSet that is created again starts at one again.
fn is_updated(set: &DaemonSet, history: &History<'_>, pod: &PodSummary) -> bool {
    let labels = &pod.metadata.labels;
    match labels.get(HASH_LABEL) {
        Some(hash) => history.is_current(hash),
        None => labels.get(GENERATION_LABEL).is_some_and(|generation| set.template_generation() == Some(generation)),
    }
}
