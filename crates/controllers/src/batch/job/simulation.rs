//! A Job with its pods, to which plans are applied as the API server would apply them.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use skerry_reconcile::kinds::PodSummary;

use super::{
    Job,
    backoff::Streak,
    plan::{Observed, plan},
};
use crate::{
    action::{Action, Verb, Write},
    fixtures::*,
};

#[derive(Default)]
pub struct World {
    pub job: Value,
    /// By name, which is `p0`, `p1` and so on.
    pub pods: Vec<Value>,
    pub now: i64,
    pub recheck: Option<Duration>,
    pub events: Vec<&'static str>,
    created: usize,
    streak: Streak,
}

impl World {
    /// Settled, with `spec` merged into the server's defaults.
    pub fn new(spec: Value) -> Self {
        let defaults = json!({
            "parallelism": 1, "completions": 1, "backoffLimit": 6, "selector": {"matchLabels": {"job": "work"}},
            "template": {"metadata": {"labels": {"job": "work"}}, "spec": {"containers": [{"name": "main"}]}},
        });
        let mut world = Self { job: object("work", json!({"spec": merged(defaults, &spec)})), ..Self::default() };
        world.settle();
        world
    }

    pub fn status(&self) -> &Value {
        &self.job["status"]
    }

    /// The true conditions, as `Type/Reason`.
    pub fn conditions(&self) -> Vec<String> {
        let job: Arc<Job> = parse(&self.job);
        let holding = job.status.conditions.iter().map(|one| &one.common).filter(|one| one.status == "True");
        holding.map(|condition| format!("{}/{}", condition.r#type, condition.reason)).collect()
    }

    pub fn active(&self) -> Vec<String> {
        let pods = self.pods.iter().map(parse::<PodSummary>);
        pods.filter(|pod| pod.is_active()).map(|pod| pod.metadata.name.to_string()).collect()
    }

    pub fn pod(&mut self, name: &str) -> &mut Value {
        self.pods.iter_mut().find(|pod| pod["metadata"]["name"] == name).expect(name)
    }

    pub fn edit(&mut self, spec: Value) {
        self.job = merged(self.job.take(), &json!({"spec": spec}));
        self.settle();
    }

    pub fn wait(&mut self, seconds: i64) {
        self.now += seconds;
        self.settle();
    }

    pub fn exit(&mut self, name: &str, code: i32) {
        self.exit_unseen(name, code);
        self.settle();
    }

    pub fn exit_unseen(&mut self, name: &str, code: i32) {
        let container =
            json!({"name": "main", "state": {"terminated": {"exitCode": code, "finishedAt": at(self.now)}}});
        let status = &mut self.pod(name)["status"];
        status["phase"] = json!(if code == 0 { "Succeeded" } else { "Failed" });
        status["containerStatuses"] = json!([container]);
    }

    pub fn delete_unseen(&mut self, name: &str) {
        let now = at(self.now);
        self.pod(name)["metadata"]["deletionTimestamp"] = json!(now);
    }

    pub fn settle(&mut self) {
        assert!((0..100).any(|_| self.step(usize::MAX) == 0), "the plans do not settle");
    }

    /// Plans once, and stops after `most` writes. Returns how many the plan had.
    pub fn step(&mut self, most: usize) -> usize {
        let pods = self.pods.iter().map(parse::<PodSummary>);
        let (pods, uncontrolled) = pods.partition(|pod| pod.metadata.controller().is_some());
        let job: Arc<Job> = parse(&self.job);
        if job.is_finished() {
            return 0;
        }
        let actions = plan(&Observed { job: &job, pods, uncontrolled }, &mut self.streak, at(self.now));
        self.recheck = None;
        for action in &actions {
            match action {
                Action::RecheckAfter(delay) => self.recheck = Some(*delay),
                Action::Record(event) => self.events.push(event.reason),
                _ => {}
            }
        }
        writes(&actions).into_iter().take(most).for_each(|write| self.apply(write));
        let is_gone = |pod: &PodSummary| pod.is_finished() && pod.metadata.finalizers.is_empty();
        self.pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null() || !is_gone(&parse(pod)));
        writes(&actions).len()
    }

    fn apply(&mut self, write: &Write) {
        match &write.verb {
            Verb::PatchStatus(_) => self.job = merged(self.job.take(), body(write)),
            Verb::Delete { .. } => self.delete_unseen(&write.key.name),
            Verb::Create(pod) => {
                self.pods.push(object(&format!("p{}", self.created), Value::clone(pod)));
                self.created += 1;
            }
            _ if body(write)["metadata"]["ownerReferences"].is_array() => {
                let pod = self.pod(&write.key.name);
                *pod = merged(pod.take(), body(write));
            }
            _ => self.pod(&write.key.name)["metadata"]["finalizers"] = json!([]),
        }
    }
}
