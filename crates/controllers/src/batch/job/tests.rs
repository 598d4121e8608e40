use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use skerry_reconcile::{Change, kinds::PodSummary};

use super::{
    Job,
    ledger::{Notes, OpenPods},
    plan::{is_abandoned, plan_expiry},
    pod::FINALIZER,
    simulation::World,
};
use crate::fixtures::*;

const COMPLETE: [&str; 2] = ["SuccessCriteriaMet/CompletionsReached", "Complete/CompletionsReached"];

fn indexed(completions: i64, parallelism: i64, more: Value) -> World {
    World::new(merged(
        json!({"completionMode": "Indexed", "completions": completions, "parallelism": parallelism}),
        &more,
    ))
}

fn on_exit(action: &str, code: i32) -> Value {
    json!({"action": action, "onExitCodes": {"operator": "In", "values": [code]}})
}

fn seconds(count: u64) -> Option<Duration> {
    Some(Duration::from_secs(count))
}

#[test]
fn no_more_pods_run_than_completions_remain() {
    let mut world = World::new(json!({"completions": 3, "parallelism": 2}));
    world.exit("p0", 0);
    assert_eq!(world.active(), ["p1", "p2"]);
    world.exit("p1", 0);
    assert_eq!(world.active(), ["p2"]);
    world.wait(5);
    world.exit("p2", 0);
    assert_eq!(world.conditions(), COMPLETE);
    assert_eq!((&world.status()["succeeded"], &world.status()["completionTime"]), (&json!(3), &json!(at(5))));
    assert_eq!(world.events, ["Completed"]);
}

#[test]
fn a_work_queue_starts_no_pod_after_a_success() {
    let mut world = World::new(json!({"completions": null, "parallelism": 3}));
    world.exit("p0", 0);
    world.exit("p1", 1);
    world.wait(60);
    assert_eq!((world.active(), world.conditions()), (vec!["p2".into()], vec![]));
    world.exit("p2", 1);
    assert_eq!(world.conditions(), COMPLETE);
}

#[test]
fn pauses_double_up_to_ten_minutes_and_a_success_resets_them() {
    let mut world = World::new(json!({"completions": 2, "backoffLimit": 9}));
    for (number, pause) in [10, 20, 40, 80, 160, 320, 600, 600].into_iter().enumerate() {
        world.exit(&format!("p{number}"), 1);
        assert_eq!((world.recheck, world.active().len()), (seconds(pause), 0));
        let pods: Vec<_> = world.pods.iter().rev().map(parse).collect();
        assert_eq!(Notes::recall(&"work".into(), &pods).streak.pause(at(world.now)), world.recheck, "after a restart");
        world.wait(pause as i64);
    }
    world.exit("p8", 0);
    world.exit("p9", 1);
    assert_eq!(world.recheck, seconds(10));
    world.wait(10);
    world.exit("p10", 1);
    assert_eq!(world.conditions(), ["FailureTarget/BackoffLimitExceeded", "Failed/BackoffLimitExceeded"]);
    assert_eq!(world.status()["failed"], 10);
}

#[test]
fn restarts_count_under_on_failure_alone() {
    for (policy, limit, restarts, fails) in
        [("OnFailure", 2, 1, false), ("OnFailure", 2, 2, true), ("OnFailure", 0, 0, false), ("Never", 0, 3, false)]
    {
        let mut world = World::new(json!({"backoffLimit": limit, "template": {"spec": {"restartPolicy": policy}}}));
        world.pod("p0")["status"]["initContainerStatuses"] = json!([{"restartCount": restarts}]);
        world.settle();
        assert_eq!(world.conditions() == ["FailureTarget/BackoffLimitExceeded"], fails, "{policy} {limit} {restarts}");
    }
}

#[test]
fn a_job_fails_only_when_its_pods_have_stopped() {
    let mut world = World::new(json!({"activeDeadlineSeconds": 30}));
    assert_eq!(world.recheck, seconds(30));
    world.wait(30);
    assert_eq!(world.conditions(), ["FailureTarget/DeadlineExceeded"]);
    assert_eq!(world.status()["terminating"], 1);
    world.exit("p0", 0);
    assert_eq!(world.conditions(), ["FailureTarget/DeadlineExceeded", "Failed/DeadlineExceeded"]);
    assert_eq!((&world.status()["failed"], &world.status()["succeeded"]), (&json!(1), &json!(0)));
    assert_eq!(world.events, ["DeadlineExceeded"]);
    assert!(World::new(json!({"activeDeadlineSeconds": i64::MAX})).conditions().is_empty());
}

#[test]
fn suspending_stops_pods_without_blame_and_resuming_restarts_the_clock() {
    let mut world = World::new(json!({"activeDeadlineSeconds": 30, "backoffLimit": 0}));
    world.edit(json!({"suspend": true}));
    world.exit("p0", 143);
    world.wait(100);
    assert_eq!((world.conditions(), world.pods.len()), (vec!["Suspended/JobSuspended".into()], 0));
    world.edit(json!({"suspend": false}));
    assert_eq!((world.active(), world.recheck), (vec!["p1".into()], seconds(30)));
    assert_eq!(world.events, ["Suspended", "Resumed"]);
    assert!(World::new(json!({"suspend": true})).status()["startTime"].is_null());
}

#[test]
fn a_terminating_pod_is_replaced_as_the_policy_says() {
    for (policy, replaced_at_once) in [("TerminatingOrFailed", true), ("Failed", false)] {
        let mut world = World::new(json!({"podReplacementPolicy": policy}));
        world.delete_unseen("p0");
        world.wait(10);
        assert_eq!(world.active() == ["p1"], replaced_at_once, "{policy}");
        world.exit("p0", 137);
        world.wait(10);
        assert_eq!((world.active(), &world.status()["failed"]), (vec!["p1".into()], &json!(1)), "{policy}");
    }
}

#[test]
fn pods_count_once_wherever_the_controller_is_cut_off() {
    for schedule in 0..4usize.pow(4) {
        let mut world = World::new(json!({"completions": 3, "parallelism": 3}));
        for (name, code) in [("p0", 0), ("p1", 1), ("p2", 0)] {
            world.exit_unseen(name, code);
            world.delete_unseen(name);
        }
        for digit in 0..4 {
            world.step(schedule >> (2 * digit) & 3);
        }
        world.settle();
        assert_eq!((&world.status()["succeeded"], &world.status()["failed"]), (&json!(2), &json!(1)), "{schedule}");
        assert_eq!(world.status()["uncountedTerminatedPods"], json!({"succeeded": [], "failed": []}));
    }
}

#[test]
fn the_list_of_uncounted_pods_is_bounded() {
    let mut world = World::new(json!({"completions": 501, "parallelism": 501}));
    world.pods.iter_mut().for_each(|pod| pod["status"]["phase"] = json!("Succeeded"));
    world.step(1);
    world.step(1);
    assert_eq!(world.status()["uncountedTerminatedPods"]["succeeded"].as_array().unwrap().len(), 500);
    world.settle();
    assert_eq!((&world.status()["succeeded"], world.pods.len()), (&json!(501), 501));
    assert_eq!(world.conditions(), COMPLETE);
}

#[test]
fn the_first_matching_failure_rule_decides() {
    let disrupted = json!({"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]});
    let of_other =
        json!({"action": "Ignore", "onExitCodes": {"containerName": "other", "operator": "In", "values": [7]}});
    let fatal = json!({"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [1]}});
    let mut world = World::new(json!({"podFailurePolicy": {"rules": [disrupted, of_other, fatal]}}));
    world.pod("p0")["status"]["conditions"] = json!([{"type": "DisruptionTarget", "status": "True"}]);
    for (name, code, failed) in [("p0", 137, 0), ("p1", 1, 1), ("p2", 7, 2)] {
        world.exit(name, code);
        world.wait(600);
        assert_eq!(world.status()["failed"], failed);
    }
    assert_eq!(
        world.status()["conditions"][1]["message"],
        "Container main for pod ns/p2 failed with exit code 7 matching FailJob rule at index 2"
    );
}

#[test]
fn each_index_has_one_pod() {
    let mut world = indexed(100_000, 3, json!({}));
    assert_eq!(world.pod("p2")["metadata"]["generateName"], "work-2-");
    world.exit("p1", 0);
    world.exit("p0", 1);
    world.wait(10);
    assert_eq!(world.pod("p3")["spec"]["hostname"], "work-3");
    assert_eq!(world.pod("p4")["spec"]["hostname"], "work-0");
    let twin = merged(world.pod("p4").clone(), &json!({"metadata": {"name": "twin", "uid": "twin"}}));
    world.pods.push(twin);
    world.exit("p3", 0);
    assert_eq!(world.active(), ["p2", "p4", "p5"]);
    assert_eq!(world.status()["completedIndexes"], "1,3");
    world.edit(json!({"completions": 2, "parallelism": 2}));
    assert_eq!((world.active(), &world.status()["completedIndexes"]), (vec!["p4".into()], &json!("1")));
    assert_eq!(world.status()["failed"], 1);
}

#[test]
fn an_index_has_its_own_tries_and_pauses() {
    let rules = [on_exit("Ignore", 3), on_exit("FailIndex", 4)];
    let mut world = indexed(3, 3, json!({"backoffLimitPerIndex": 1, "podFailurePolicy": {"rules": rules}}));
    world.exit("p1", 4);
    for (name, code, pause) in [("p0", 1, 10), ("p3", 3, 20)] {
        world.exit(name, code);
        assert_eq!((world.active(), world.recheck), (vec!["p2".into()], seconds(pause)));
        world.wait(pause as i64);
    }
    let annotations = &world.pod("p4")["metadata"]["annotations"];
    assert_eq!(annotations["batch.kubernetes.io/job-index-failure-count"], "1");
    assert_eq!(annotations["batch.kubernetes.io/job-index-ignored-failure-count"], "1");
    world.exit("p4", 1);
    assert_eq!((world.conditions(), &world.status()["failedIndexes"]), (vec![], &json!("0,1")));
    world.exit("p2", 0);
    assert_eq!(world.conditions(), ["FailureTarget/FailedIndexes", "Failed/FailedIndexes"]);
    assert_eq!(world.status()["failed"], 3);

    let mut world = indexed(3, 3, json!({"backoffLimitPerIndex": 0, "maxFailedIndexes": 0}));
    world.exit("p1", 1);
    assert_eq!(world.conditions(), ["FailureTarget/MaxFailedIndexesExceeded"]);
}

#[test]
fn a_success_rule_ends_the_job_early() {
    for (rule, exits) in [
        (json!({"succeededCount": 2}), &["p3", "p1"][..]),
        (json!({"succeededIndexes": "0,2"}), &["p0", "p1", "p2"]),
        (json!({"succeededIndexes": "1-2", "succeededCount": 1}), &["p0", "p2"]),
    ] {
        let mut world = indexed(5, 5, json!({"successPolicy": {"rules": [rule]}}));
        for name in exits {
            assert!(world.conditions().is_empty(), "{rule}");
            world.exit(name, 0);
        }
        assert_eq!(world.conditions(), ["SuccessCriteriaMet/SuccessPolicy"], "{rule}");
        assert_eq!((world.active().len(), &world.status()["failed"]), (0, &json!(0)));
    }
}

#[test]
fn an_adopted_pod_is_tracked() {
    let mut world = World::new(json!({"parallelism": 0}));
    let metadata = json!({"labels": {"job": "work"}});
    world.pods.push(object("stray", json!({"metadata": metadata, "status": {"phase": "Succeeded"}})));
    world.settle();
    assert_eq!(world.conditions(), COMPLETE);
}

#[test]
fn the_finalizer_is_dropped_where_no_job_will_count_the_pod() {
    let mut world = World::new(json!({}));
    let (pod, running) = (world.pod("p0").clone(), world.job.clone());
    world.exit("p0", 0);
    let elsewhere = merged(world.job.clone(), &json!({"spec": {"managedBy": "example.com/queue"}}));
    let namesake = merged(running.clone(), &json!({"metadata": {"uid": "other"}}));
    for (job, abandoned) in [(&running, false), (&elsewhere, false), (&world.job, true), (&namesake, true)] {
        assert_eq!(is_abandoned(&parse(&pod), Some(&parse(job))), abandoned, "{job}");
    }
    let owned = |owners| parse::<PodSummary>(&merged(pod.clone(), &json!({"metadata": {"ownerReferences": owners}})));
    assert!(is_abandoned(&parse(&pod), None) && is_abandoned(&owned(json!([])), None));
    assert!(!is_abandoned(&owned(controlled_by("Workflow", "work")), None));
}

#[test]
fn a_counted_pod_is_never_read_again() {
    let revision = |phase, finalizers: &[&str]| {
        let metadata = json!({"ownerReferences": controlled_by("Job", "work"), "finalizers": finalizers});
        pod("a", json!({"metadata": metadata, "status": {"phase": phase}}))
    };
    let (ended, released) = (revision("Succeeded", &[FINALIZER]), revision("Succeeded", &[]));
    let mut open = OpenPods::default();
    open.update(&Change { old: None, new: Some(&ended), object: &ended });
    assert_eq!(open.of("work"), [ended.metadata.key()]);
    open.update(&Change { old: Some(&ended), new: Some(&released), object: &released });
    assert_eq!(open.of("work"), []);
}

#[test]
fn a_finished_job_expires() {
    let mut world = World::new(json!({"ttlSecondsAfterFinished": 60}));
    let expiry = |job: Arc<Job>, now| summary(&Vec::from_iter(plan_expiry(&job, at(now))));
    assert!(expiry(parse(&world.job), 1000).is_empty());
    world.exit("p0", 0);
    assert_eq!(expiry(parse(&world.job), 15), ["recheck 45s"]);
    assert_eq!(expiry(parse(&world.job), 60), ["delete Job work"]);
}
