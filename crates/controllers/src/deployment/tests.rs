use std::collections::BTreeMap;

use serde_json::{Value, json};
use skerry_reconcile::Patch;
use skerry_schema::Schema;

use super::{annotations::*, plan::*, *};
use crate::{
    action::{Action, Verb, Write},
    fixtures::*,
};

/// A Deployment and its sets, to which plans are applied. Pods of the version `bad` never become ready.
struct World {
    deployment: Value,
    sets: BTreeMap<String, Value>,
    pods_linger: bool,
    now: i64,
    events: Vec<String>,
}

impl World {
    fn new(spec: Value) -> Self {
        let base = json!({
            "replicas": 4,
            "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"hostname": "v1"}},
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}},
            "progressDeadlineSeconds": 600,
        });
        let deployment = object("web", json!({"spec": merged(base, &spec)}));
        let mut world = Self { deployment, sets: BTreeMap::new(), pods_linger: false, now: 0, events: vec![] };
        world.settle();
        world
    }

    fn plan(&self) -> Vec<Action> {
        let deployment = parse::<Deployment>(&self.deployment);
        let all = self.sets.values().map(parse::<ReplicaSet>);
        let (uncontrolled, sets): (Vec<_>, Vec<_>) = all.partition(|set| set.metadata.controller().is_none());
        let with_live_pods = sets.iter().filter(|_| self.pods_linger).map(|set| set.metadata.uid.clone()).collect();
        let next_name_taken = self.sets.contains_key(&deployment.next_set_name());
        plan(&Observed { deployment: &deployment, sets, uncontrolled, next_name_taken, with_live_pods }, at(self.now))
    }

    fn apply(&mut self, write: &Write) {
        self.events.extend(write.event.iter().map(|event| format!("{}: {}", event.reason, event.message)));
        let name = write.key.name.to_string();
        let target = match &*write.resource.kind {
            "Deployment" => &mut self.deployment,
            _ => self.sets.entry(name.clone()).or_insert_with(|| object(&name, json!({}))),
        };
        match &write.verb {
            Verb::Delete { .. } => drop(self.sets.remove(&name)),
            Verb::Patch(Patch::Strategic(patch)) => {
                let schema = Schema::builtin("apps", "v1", "Deployment").unwrap();
                skerry_schema::patch::strategic(&schema, target, patch).unwrap();
            }
            _ => *target = merged(target.take(), body(write)),
        }
    }

    /// Plans until nothing changes. Returns the most replicas and the fewest available pods on the way.
    fn settle(&mut self) -> (i64, i64) {
        let (mut most, mut fewest) = (0, i64::MAX);
        for _ in 0..100 {
            let actions = self.plan();
            for write in writes(&actions) {
                self.apply(write);
                let sets: Vec<_> = self.sets.values().map(parse::<ReplicaSet>).collect();
                most = most.max(sets.iter().map(|set| set.spec.replicas).sum());
                fewest = fewest.min(sets.iter().map(|set| set.status.available_replicas.min(set.spec.replicas)).sum());
            }
            // Statuses lag, as they do in a cluster: they follow only once the Deployment has nothing more to do.
            if writes(&actions).is_empty() && !self.run_pods() {
                return (most, fewest);
            }
        }
        panic!("never settled: {:?}", summary(&self.plan()));
    }

    fn run_pods(&mut self) -> bool {
        let before = self.sets.clone();
        for set in self.sets.values_mut() {
            let replicas = set["spec"]["replicas"].as_i64().unwrap();
            let ready = if set["spec"]["template"]["spec"]["hostname"] == "bad" { 0 } else { replicas };
            set["status"] = json!({"replicas": replicas, "readyReplicas": ready, "availableReplicas": ready});
        }
        before != self.sets
    }

    fn change(&mut self, changes: Value) -> (i64, i64) {
        self.deployment = merged(self.deployment.take(), &changes);
        self.settle()
    }

    fn roll_to(&mut self, version: &str) -> (i64, i64) {
        self.change(json!({"spec": {"template": {"spec": {"hostname": version}}}}))
    }

    /// `revision:version=replicas` for each set.
    fn sizes(&self) -> String {
        let describe = |set: &Value| {
            let (revision, spec) = (&set["metadata"]["annotations"][REVISION], &set["spec"]);
            format!("{revision}:{}={}", spec["template"]["spec"]["hostname"], spec["replicas"]).replace('"', "")
        };
        let mut sizes: Vec<_> = self.sets.values().map(describe).collect();
        sizes.sort();
        sizes.join(" ")
    }

    fn progress(&self) -> String {
        let deployment = parse::<Deployment>(&self.deployment);
        deployment.status.conditions.get("Progressing").map_or("none".into(), |condition| condition.reason.clone())
    }
}

#[test]
fn a_new_deployment_gets_a_set_named_and_labelled_by_its_hash() {
    let world = World::new(json!({}));
    let (name, set) = world.sets.first_key_value().unwrap();
    let hash = name.strip_prefix("web-").unwrap();
    let spec = &set["spec"];
    for labels in
        [&set["metadata"]["labels"], &spec["selector"]["matchLabels"], &spec["template"]["metadata"]["labels"]]
    {
        assert_eq!(*labels, json!({"app": "web", "pod-template-hash": hash}));
    }
    assert_eq!(world.events, [format!("ScalingReplicaSet: Scaled up replica set {name} from 0 to 4")]);
    assert_eq!(world.deployment["metadata"]["annotations"][REVISION], "1");
    assert_eq!(world.progress(), "NewReplicaSetAvailable");
}

#[test]
fn a_rolling_update_stays_within_surge_and_unavailability() {
    let cases = [
        (10, json!("25%"), json!("25%"), (13, 8)),
        (3, json!(1), json!(0), (4, 3)),
        (3, json!(0), json!(1), (3, 2)),
        (3, json!(0), json!("10%"), (3, 2)),
        (1, json!("25%"), json!("25%"), (2, 1)),
        (5, json!("100%"), json!(99), (10, 0)),
    ];
    for (replicas, surge, unavailable, bounds) in cases {
        let update = json!({"maxSurge": surge, "maxUnavailable": unavailable});
        let mut world = World::new(json!({"replicas": replicas, "strategy": {"rollingUpdate": update}}));
        assert_eq!(world.roll_to("v2"), bounds, "{update}");
        assert_eq!(world.sizes(), format!("1:v1=0 2:v2={replicas}"));
        assert_eq!(world.progress(), "NewReplicaSetAvailable");
    }
}

#[test]
fn a_broken_rollout_stalls_times_out_and_yields_to_the_next() {
    let mut world = World::new(json!({}));
    world.roll_to("bad");
    assert_eq!(world.sizes(), "1:v1=3 2:bad=2");
    world.now = 599;
    assert_eq!(summary(&world.plan()), ["recheck 1s"]);
    world.now = 600;
    world.settle();
    assert_eq!((world.progress().as_str(), world.plan()), ("ProgressDeadlineExceeded", vec![]));
    assert_eq!(world.roll_to("v3"), (5, 3));
    assert_eq!(world.sizes(), "1:v1=0 2:bad=0 3:v3=4");
}

#[test]
fn without_a_deadline_there_is_no_progress_condition() {
    assert_eq!(World::new(json!({"progressDeadlineSeconds": i32::MAX})).progress(), "none");
}

#[test]
fn scaling_in_mid_rollout_is_proportional() {
    let mut world =
        World::new(json!({"replicas": 10, "strategy": {"rollingUpdate": {"maxSurge": 3, "maxUnavailable": 2}}}));
    world.roll_to("bad");
    assert_eq!(world.sizes(), "1:v1=8 2:bad=5");
    world.change(json!({"spec": {"replicas": 15, "paused": true}}));
    assert_eq!(world.sizes(), "1:v1=11 2:bad=7");
    world.change(json!({"spec": {"replicas": 5}}));
    assert_eq!(world.sizes(), "1:v1=5 2:bad=3");
    world.change(json!({"spec": {"replicas": 0}}));
    assert_eq!(world.sizes(), "1:v1=0 2:bad=0");
}

#[test]
fn recreate_waits_for_the_old_pods_to_end() {
    let mut world = World::new(json!({"strategy": {"type": "Recreate", "rollingUpdate": null}}));
    world.pods_linger = true;
    world.roll_to("v2");
    assert_eq!(world.sizes(), "1:v1=0");
    world.pods_linger = false;
    world.settle();
    assert_eq!(world.sizes(), "1:v1=0 2:v2=4");
}

#[test]
fn a_paused_deployment_scales_but_does_not_roll() {
    let mut world = World::new(json!({}));
    world.change(json!({"spec": {"paused": true, "replicas": 6, "template": {"spec": {"hostname": "v2"}}}}));
    assert_eq!((world.sizes().as_str(), world.progress().as_str()), ("1:v1=6", "DeploymentPaused"));
    world.change(json!({"spec": {"paused": false}}));
    assert_eq!((world.sizes().as_str(), world.progress().as_str()), ("1:v1=0 2:v2=6", "NewReplicaSetAvailable"));
}

#[test]
fn history_is_limited_and_a_former_template_reuses_its_set() {
    let mut world = World::new(json!({"revisionHistoryLimit": 2}));
    for version in ["v2", "v3", "v4", "v2"] {
        world.roll_to(version);
    }
    assert_eq!(world.sizes(), "3:v3=0 4:v4=0 5:v2=4");
    assert!(world.sets.values().any(|set| set["metadata"]["annotations"][REVISION_HISTORY] == "2"));
}

#[test]
fn the_rollback_annotation_restores_a_revision_or_says_why_not() {
    let cases = [
        ("0", "1:v1=0 3:v3=0 4:v2=4", "v2", "DeploymentRollback: Rolled back deployment \"web\" to revision 2"),
        ("1", "2:v2=0 3:v3=0 4:v1=4", "", "DeploymentRollback: Rolled back deployment \"web\" to revision 1"),
        ("3", "1:v1=0 2:v2=0 3:v3=4", "v3", "DeploymentRollbackTemplateUnchanged"),
        ("9", "1:v1=0 2:v2=0 3:v3=4", "v3", "DeploymentRollbackRevisionNotFound"),
    ];
    for (revision, sizes, cause, event) in cases {
        let mut world = World::new(json!({}));
        for version in ["v2", "v3"] {
            let template = json!({"spec": {"hostname": version, "subdomain": "added"}});
            world.change(json!({"metadata": {"annotations": {"cause": version}}, "spec": {"template": template}}));
        }
        world.events.clear();
        world.change(json!({"metadata": {"annotations": {ROLLBACK_TO: revision}}}));
        let annotations = &world.deployment["metadata"]["annotations"];
        assert_eq!((world.sizes().as_str(), annotations["cause"].as_str().unwrap_or("")), (sizes, cause));
        assert!(annotations[ROLLBACK_TO].is_null() && world.events[0].starts_with(event), "{:?}", world.events);
    }
}

#[test]
fn an_orphaned_set_is_adopted_and_a_foreign_namesake_is_avoided() {
    for (owners, sizes, collisions) in
        [(json!([]), "1:v1=4", json!(null)), (controlled_by("Deployment", "rival"), "1:v1=4 1:v1=4", json!(1))]
    {
        let mut world = World::new(json!({}));
        world.sets.values_mut().for_each(|set| set["metadata"]["ownerReferences"] = owners.clone());
        world.settle();
        assert_eq!((world.sizes().as_str(), &world.deployment["status"]["collisionCount"]), (sizes, &collisions));
    }
}

#[test]
fn a_sets_failure_shows_on_its_deployment() {
    let mut world = World::new(json!({}));
    let failure =
        json!([{"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "over quota"}]);
    world.sets.values_mut().for_each(|set| set["status"]["conditions"] = failure.clone());
    let status = parse::<Deployment>(body(writes(&world.plan())[0])).status.clone();
    assert_eq!(status.conditions.get("ReplicaFailure").unwrap().message, "over quota");
}
