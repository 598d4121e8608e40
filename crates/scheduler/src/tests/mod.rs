mod affinity;
mod basics;
mod histories;
mod preemption;
mod spread;
mod volumes;

use std::sync::Arc;

use serde_json::{Value, json};
use skerry_reconcile::{Key, Projection, kinds::PodSummary};

use crate::{
    NAME, Observer,
    planner::{Decision, Planner, Verdict},
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const HOST: &str = "kubernetes.io/hostname";
const NOTHING: [&str; 0] = [];

fn merged(mut base: Value, changes: Value) -> Value {
    skerry_schema::patch::merge(&mut base, &changes).unwrap();
    base
}

fn requests(amounts: Value) -> Value {
    json!({"spec": {"containers": [{"resources": {"requests": amounts}}]}})
}

fn tainted(effect: &str) -> Value {
    json!({"spec": {"taints": [{"key": "team", "value": "a", "effect": effect}]}})
}

fn on(node: &str) -> Value {
    json!({"spec": {"nodeName": node}})
}

fn app(name: &str) -> Value {
    json!({"metadata": {"labels": {"app": name}}})
}

fn terminating() -> Value {
    json!({"metadata": {"deletionTimestamp": "2025-01-01T00:00:00Z"}})
}

/// The node; or the node that is cleared and the victims, as `node-victim-victim`; or why the pod does not fit.
fn outcome(decision: &Decision) -> String {
    match &decision.verdict {
        Verdict::Bind { node, .. } => node.to_string(),
        Verdict::Wait(wait) if wait.victims.is_empty() => wait.why.split(" preemption:").next().unwrap().into(),
        Verdict::Wait(wait) => {
            let victims = wait.victims.iter().map(|victim| victim.metadata.name.clone());
            wait.nominated_node.iter().cloned().chain(victims).collect::<Vec<_>>().join("-")
        }
    }
}

impl Planner {
    /// The first letter of a node's name is its zone.
    fn with_nodes(names: &[&str]) -> Self {
        let mut planner = Self::default();
        for name in names {
            planner.node(name, json!({"metadata": {"labels": {HOST: name, "zone": name[..1]}}}));
        }
        planner
    }

    fn observe<T: Projection>(&mut self, observe: Observer<T>, object: Value) -> Arc<T> {
        let object: Arc<T> = Arc::new(serde_json::from_str(&object.to_string()).unwrap());
        observe(self, &object.meta().key(), Some(object.clone()));
        object
    }

    fn node(&mut self, name: &str, changes: Value) {
        let allocatable = json!({"cpu": "2", "memory": "4Gi", "pods": "110"});
        let base = json!({"metadata": {"name": name}, "status": {"allocatable": allocatable}});
        self.observe(Self::observe_node, merged(base, changes));
    }

    fn pod(&mut self, name: &str, changes: Value) -> Arc<PodSummary> {
        let metadata = json!({"namespace": "default", "name": name, "uid": name});
        self.observe(Self::observe_pod, merged(json!({"metadata": metadata, "spec": {"schedulerName": NAME}}), changes))
    }

    fn delete(&mut self, pod: &str) {
        self.observe_pod(&Key::new("default", pod), None);
    }

    /// `pod>outcome` for each decision that is due.
    fn drain(&mut self) -> Vec<String> {
        let decisions = std::iter::from_fn(|| self.next());
        decisions.map(|decision| format!("{}>{}", decision.pod.metadata.name, outcome(&decision))).collect()
    }

    /// The whole message of the next decision, which must leave its pod waiting.
    #[track_caller]
    fn why(&mut self) -> String {
        match self.next().expect("a decision is due").verdict {
            Verdict::Wait(wait) => wait.why,
            Verdict::Bind { node, .. } => panic!("the pod was bound to {node}"),
        }
    }

    /// Where pods like this one go, one after the other, sorted.
    fn spread_out(&mut self, count: usize, pod: &Value) -> Vec<String> {
        (0..count).for_each(|number| drop(self.pod(&format!("p{number}"), pod.clone())));
        let mut outcomes: Vec<_> = std::iter::from_fn(|| self.next()).map(|decision| outcome(&decision)).collect();
        outcomes.sort();
        outcomes
    }
}
