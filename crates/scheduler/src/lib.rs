//! Chooses a node for each pod.
//!
//! One task decides, and counts each pod against its node at once; the bindings are written concurrently. A pod that
//! fits nowhere is tried again when a node changes or a pod leaves, never on a timer.
#![forbid(unsafe_code)]

mod cluster;
mod filter;
mod node;
mod planner;
mod score;
#[cfg(test)]
mod tests;
mod writer;

use std::time::Duration;

use planner::{Decision, Planner};
use skerry_reconcile::{
    Change, Informers, Key,
    kinds::{NodeSummary, Placement, PodSummary, Resources, Taint},
};
use tokio::{sync::mpsc, task::JoinSet};
use writer::Writer;

/// The `schedulerName` that this scheduler answers to.
const NAME: &str = "default-scheduler";
const WRITES_IN_FLIGHT: usize = 128;
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(10);

/// What a pod without a node asks for.
#[derive(Clone, Copy)]
struct Request<'a> {
    placement: &'a Placement,
    resources: &'a Resources,
}

impl<'a> Request<'a> {
    fn of(pod: &'a PodSummary) -> Option<Self> {
        Some(Self { placement: pod.placement.as_ref()?, resources: &pod.requests })
    }

    fn tolerates(&self, taint: &Taint) -> bool {
        self.placement.rules.tolerates(taint)
    }
}

enum Changed {
    Node(Key),
    Pod(Key),
}

/// Schedules until dropped.
pub async fn run(client: kube::Client, informers: Informers) {
    let (nodes, pods) = (informers.get::<NodeSummary>(), informers.get::<PodSummary>());
    tokio::join!(nodes.synced(), pods.synced());
    let (for_nodes, mut changes) = mpsc::unbounded_channel();
    let for_pods = for_nodes.clone();
    let _nodes = nodes.subscribe(move |change| {
        if node_matters(&change) {
            let _ = for_nodes.send(Changed::Node(change.object.metadata.key()));
        }
    });
    let _pods = pods.subscribe(move |change| {
        if pod_matters(&change) {
            let _ = for_pods.send(Changed::Pod(change.object.metadata.key()));
        }
    });
    let observe = |planner: &mut Planner, changed| match changed {
        Changed::Node(key) => planner.observe_node(&key.name, nodes.get(&key)),
        Changed::Pod(key) => planner.observe_pod(&key, pods.get(&key)),
    };

    let (writer, mut planner) = (Writer::new(client), Planner::default());
    let (mut writes, mut retries) = (JoinSet::new(), JoinSet::new());
    loop {
        // Everything known comes before any decision: at a restart, that is every pod that already has a node.
        while let Ok(changed) = changes.try_recv() {
            observe(&mut planner, changed);
        }
        while let Some(decision) = (writes.len() < WRITES_IN_FLIGHT).then(|| planner.next()).flatten() {
            let writer = writer.clone();
            writes.spawn(async move { (writer.write(&decision).await, decision) });
        }
        tokio::select! {
            Some(changed) = changes.recv() => observe(&mut planner, changed),
            Some(written) = writes.join_next() => {
                let Ok((Err(error), Decision { pod, node, failures })) = written else { continue };
                tracing::debug!("scheduling {}: {error}", pod.metadata.key());
                if node.is_ok() {
                    planner.binding_failed(&pod);
                }
                let pause = FIRST_RETRY.saturating_mul(2u32.saturating_pow(failures)).min(LAST_RETRY);
                retries.spawn(async move {
                    tokio::time::sleep(pause).await;
                    pod
                });
            }
            Some(due) = retries.join_next() => due.iter().for_each(|pod| planner.retry(pod)),
        }
    }
}

/// Heartbeats do not.
fn node_matters(change: &Change<'_, NodeSummary>) -> bool {
    change.old.zip(change.new).is_none_or(|(old, new)| {
        old.spec != new.spec
            || old.status.allocatable != new.status.allocatable
            || old.metadata.labels != new.metadata.labels
    })
}

/// Most status changes of a running pod do not.
fn pod_matters(change: &Change<'_, PodSummary>) -> bool {
    change.old.zip(change.new).is_none_or(|(old, new)| {
        old.node_name.is_none() || old.is_finished() != new.is_finished() || old.requests != new.requests
    })
}
