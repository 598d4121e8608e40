//! Deletes the oldest finished pods of a cluster that has too many, so that a long Job does not fill the server.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use skerry_reconcile::{Meta, Projection, Queue, kinds::PodSummary};

use crate::{
    Context,
    action::{Action, Write},
    executor::{Executor, Subject},
};

const KEPT: usize = 12_500;
/// A sweep reads every pod, so it waits for more to gather.
const DELAY: Duration = Duration::from_secs(20);

fn lingers(pod: &PodSummary) -> bool {
    pod.is_finished() && !pod.metadata.is_deleting()
}

fn plan(mut pods: Vec<Arc<PodSummary>>, kept: usize) -> Vec<Action> {
    pods.retain(|pod| lingers(pod));
    pods.sort_by_key(|pod| pod.metadata.creation_timestamp);
    pods.truncate(pods.len().saturating_sub(kept));
    vec![Action::Concurrently(pods.iter().map(|pod| Write::delete(PodSummary::RESOURCE, &pod.metadata)).collect())]
}

pub async fn run(context: &Context) {
    let pods = context.informers.get::<PodSummary>();
    pods.synced().await;
    let (queue, count) = (Queue::default(), AtomicUsize::new(0));
    let on_excess = queue.clone();
    let _pods = pods.subscribe(move |change| {
        if change.old.is_some_and(lingers) {
            count.fetch_sub(1, Relaxed);
        }
        if change.new.is_some_and(lingers) && count.fetch_add(1, Relaxed) >= KEPT {
            on_excess.add_after("finished pods", DELAY);
        }
    });
    let executor = Arc::new(Executor::new(context, "pod-garbage-collector"));
    let sweep = |_| {
        let (executor, actions) = (executor.clone(), plan(pods.list(), KEPT));
        async move {
            let subject = Subject { resource: PodSummary::RESOURCE, meta: &Meta::default(), recheck: &drop };
            executor.execute(&subject, actions).await
        }
    };
    queue.run("collection of", 1, sweep).await;
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::*;

    #[test]
    fn the_oldest_finished_pods_go() {
        let pods = [("a", "Succeeded", 3), ("b", "Failed", 2), ("c", "Running", 1), ("d", "Succeeded", 4)];
        let pods = pods.map(|(name, phase, created)| {
            pod(name, json!({"metadata": {"creationTimestamp": at(created)}, "status": {"phase": phase}}))
        });
        assert_eq!(summary(&plan(pods.to_vec(), 1)), ["delete Pod b", "delete Pod a"]);
        assert!(summary(&plan(pods.to_vec(), 3)).is_empty());
    }
}
