use serde_json::{Value, json};

use super::{
    object::{Change, Machine},
    strategy::{Decision, Step, decide},
};
use crate::{
    fixtures::{at, object, parse},
    virt::instance::Instance,
};

/// `phases` are those of the instance, whose uid is `a`; without any there is none.
fn decided(strategy: &str, status: Value, phases: &[&str]) -> Decision {
    let machine = parse::<Machine>(&object("a", json!({"spec": {"runStrategy": strategy}, "status": status})));
    let transitions: Vec<_> = phases.iter().map(|phase| json!({"phase": phase})).collect();
    let status = |phase| json!({"status": {"phase": phase, "phaseTransitionTimestamps": transitions}});
    let instance = phases.last().map(|phase| parse::<Instance>(&object("a", status(phase))));
    decide(&machine, instance.as_deref(), at(0))
}

#[test]
fn each_strategy_treats_an_instance_in_its_own_way() {
    use Step::{Start, Stay, Stop};
    let cases = [
        ("Always", [Start, Stay, Stop, Stop]),
        ("Halted", [Stay, Stop, Stop, Stop]),
        ("RerunOnFailure", [Start, Stay, Stop, Stop]),
        ("Manual", [Stay, Stay, Stay, Stay]),
        ("Once", [Start, Stay, Stay, Stay]),
    ];
    for (strategy, steps) in cases {
        let decisions = [&[][..], &["Running"], &["Succeeded"], &["Failed"]].map(|it| decided(strategy, json!({}), it));
        assert_eq!(decisions.each_ref().map(|decision| decision.step), steps, "{strategy}");
        let reruns = decisions.map(|decision| !decision.requests.is_empty());
        assert_eq!(reruns, [false, false, false, strategy == "RerunOnFailure"], "{strategy}");
    }
    assert_eq!(decided("RerunOnFailure", json!({"runStrategy": "RerunOnFailure"}), &[]).step, Stay);
}

#[test]
fn requests_are_met_in_order_and_then_dropped() {
    let (start, stop) = (json!({"action": "Start"}), json!({"action": "Stop", "uid": "a"}));
    let stale = json!({"action": "Stop", "uid": "earlier"});
    let cases: [(_, _, &[&str], _, &[Change]); 8] = [
        ("Manual", json!([stop, start]), &["Running"], Step::Stop, &[Change::Stop, Change::Start]),
        ("Manual", json!([stop, start]), &[], Step::Start, &[Change::Start]),
        ("Manual", json!([stale, start]), &["Running"], Step::Stay, &[]),
        ("Manual", json!([start]), &["Succeeded"], Step::Stop, &[Change::Start]),
        ("Manual", json!([start, stop]), &[], Step::Stay, &[]),
        ("Always", json!([stale]), &["Running"], Step::Stay, &[]),
        ("Halted", json!([stop, start]), &[], Step::Stay, &[]),
        ("RerunOnFailure", json!([stop]), &["Failed"], Step::Stop, &[Change::Stop]),
    ];
    for (strategy, requests, phases, step, left) in cases {
        let decision = decided(strategy, json!({"stateChangeRequests": requests}), phases);
        let actions: Vec<_> = decision.requests.iter().map(|request| request.action).collect();
        assert_eq!((decision.step, &actions[..]), (step, left), "{strategy} {requests} {phases:?}");
    }
}

#[test]
fn failed_starts_are_counted_once_and_forgotten_by_a_run() {
    let after = |strategy, count: u32, uid, phases: &[&str]| {
        let status = json!({"startFailure": {"consecutiveFailCount": count, "lastFailedVMIUID": uid}});
        decided(strategy, status, phases).start_failure
    };
    for (before, seconds) in [(0, 10..=15), (1, 40..=60), (2, 90..=135), (5, 300..=300), (u32::MAX, 300..=300)] {
        let failure = after("Always", before, "earlier", &["Failed"]).unwrap();
        assert_eq!(failure.consecutive_fail_count, before.saturating_add(1));
        assert!(seconds.contains(&failure.retry_after_timestamp.duration_since(at(0)).as_secs()), "{failure:?}");
    }
    assert_eq!(after("Always", 2, "a", &["Failed"]).unwrap().consecutive_fail_count, 2);
    assert_eq!(after("Always", 2, "earlier", &["Scheduling"]).unwrap().consecutive_fail_count, 2);
    assert_eq!(after("Always", 2, "earlier", &["Running", "Failed"]), None);
    assert_eq!(after("Halted", 2, "earlier", &[]), None);
}
