//! Tells the API server what was decided.

use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{Api, ApiError, Event, ObjectRef, Patch, Projection, Recorder, kinds::PodSummary};

use crate::{NAME, planner::Decision};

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

    pub async fn write(&self, Decision { pod, node, .. }: &Decision) -> Result<(), ApiError> {
        match node {
            Ok(node) => self.bind(pod, node).await,
            Err(reason) => self.explain(pod, reason).await,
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

    async fn explain(&self, pod: &PodSummary, reason: &str) -> Result<(), ApiError> {
        self.record(pod, Event::warning("FailedScheduling", reason));
        let stated = pod.placement.as_ref().and_then(|placement| placement.unscheduled_because.as_deref());
        if stated == Some(reason) {
            return Ok(());
        }
        let mut condition =
            json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": reason});
        if stated.is_none() {
            condition["lastTransitionTime"] = json!(format!("{:.0}", Timestamp::now()));
        }
        // The version keeps this from landing after a binding. On a conflict, the newer pod gets its own turn.
        let metadata = json!({"resourceVersion": pod.metadata.resource_version.to_string()});
        let patch = Patch::Strategic(json!({"metadata": metadata, "status": {"conditions": [condition]}}));
        match self.api.patch_status(&PodSummary::RESOURCE, &pod.metadata.key(), &patch).await {
            Err(error) if !error.is_conflict() && !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    fn record(&self, pod: &PodSummary, event: Event) {
        self.recorder.record(ObjectRef::new(PodSummary::RESOURCE, &pod.metadata), event);
    }
}
