//! Tells the API server what was decided.

use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{
    Api, ApiError, Event, ObjectRef, Patch, Projection, Recorder,
    kinds::{Claim, PodSummary},
};

use crate::{
    NAME,
    planner::{Decision, Verdict, Wait},
};

#[derive(Clone)]
pub struct Writer {
    api: Api,
    recorder: Recorder,
}

impl Writer {
    pub fn new(client: kube::Client) -> Self {
        let api = Api::new(client, "kube-scheduler");
        Self { recorder: Recorder::new(api.clone(), NAME, ""), api }
    }

    pub async fn write(&self, Decision { pod, verdict, .. }: &Decision) -> Result<(), ApiError> {
        match verdict {
            Verdict::Bind { node, claims } => {
                for claim in claims {
                    self.select_node(claim, node).await?;
                }
                self.bind(pod, node).await
            }
            Verdict::Wait(wait) => {
                // The nomination comes first, so that the room is still held if the server restarts in between.
                self.explain(pod, wait).await?;
                for victim in wait.victims.iter().filter(|victim| !victim.metadata.is_deleting()) {
                    self.preempt(victim, pod, wait.nominated_node.as_deref().unwrap_or_default()).await?;
                }
                Ok(())
            }
        }
    }

    async fn select_node(&self, Claim { metadata: claim, .. }: &Claim, node: &str) -> Result<(), ApiError> {
        // The version keeps this from replacing a choice that the cache does not show yet.
        let version = claim.resource_version.to_string();
        let patch = json!({"metadata": {"resourceVersion": version, "annotations": {Claim::SELECTED_NODE: node}}});
        self.api.patch(&Claim::RESOURCE, &claim.key(), &Patch::Merge(patch)).await.map(drop)
    }

    async fn preempt(&self, victim: &PodSummary, pod: &PodSummary, node: &str) -> Result<(), ApiError> {
        let (key, uid) = (victim.metadata.key(), json!({"uid": victim.metadata.uid}));
        let condition = json!({
            "type": "DisruptionTarget",
            "status": "True",
            "reason": "PreemptionByScheduler",
            "message": format!("{NAME}: preempting to accommodate a higher priority pod"),
            "lastTransitionTime": now(),
        });
        let patch = Patch::Strategic(json!({"metadata": uid, "status": {"conditions": [condition]}}));
        let removal = async {
            self.api.patch_status(&PodSummary::RESOURCE, &key, &patch).await?;
            self.api.delete(&PodSummary::RESOURCE, &key, &json!({"preconditions": uid})).await
        };
        match removal.await {
            Ok(_) => {
                let message = format!("Preempted by pod {} on node {node}", pod.metadata.uid);
                self.record(victim, Event::normal("Preempted", message));
                Ok(())
            }
            Err(error) if error.is_not_found() => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn bind(&self, pod: &PodSummary, node: &str) -> Result<(), ApiError> {
        let key = pod.metadata.key();
        let binding = json!({
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"namespace": key.namespace, "name": key.name, "uid": pod.metadata.uid},
            "target": {"kind": "Node", "name": node},
        });
        let outcome = self.api.post(&PodSummary::RESOURCE, &key, "binding", &binding).await;
        match &outcome {
            Ok(_) => self.record(pod, Event::normal("Scheduled", format!("Successfully assigned {key} to {node}"))),
            Err(error) if error.is_not_found() || error.is_conflict() => {}
            Err(error) => {
                self.record(pod, Event::warning("FailedScheduling", format!("Binding rejected: {}", error.message())))
            }
        }
        outcome.map(drop)
    }

    async fn explain(&self, pod: &PodSummary, wait: &Wait) -> Result<(), ApiError> {
        self.record(pod, Event::warning("FailedScheduling", &wait.why));
        let Some(placement) = pod.placement.as_ref().filter(|placement| !wait.is_stated_in(placement)) else {
            return Ok(());
        };
        let mut condition =
            json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": wait.why});
        if placement.unscheduled_because.is_none() {
            condition["lastTransitionTime"] = json!(now());
        }
        // The version keeps this from landing after a binding. On a conflict, the newer pod gets its own turn.
        let metadata = json!({"resourceVersion": pod.metadata.resource_version.to_string()});
        let status = json!({"conditions": [condition], "nominatedNodeName": wait.nominated_node});
        let patch = Patch::Strategic(json!({"metadata": metadata, "status": status}));
        match self.api.patch_status(&PodSummary::RESOURCE, &pod.metadata.key(), &patch).await {
            Err(error) if !error.is_conflict() && !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    fn record(&self, pod: &PodSummary, event: Event) {
        self.recorder.record(ObjectRef::new(PodSummary::RESOURCE, &pod.metadata), event);
    }
}

fn now() -> String {
    format!("{:.0}", Timestamp::now())
}
