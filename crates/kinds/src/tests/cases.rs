//! Runs the tables in `cases/`, whose verdicts are those of Kubernetes 1.34, or of 1.17 for retired versions.
//! Those of `virt.yaml` are Skerry's own, and those of `argo.yaml` follow Argo CD's definitions.
//!
//! A case creates its group's `base`, merged at the pointer `at` with `set`. It may go on to merge `then` in an update,
//! or `status` in an update of the status. The last write is `refused` for the causes listed, or else `gives` the
//! values at some pointers.

use serde_json::{Value, json};

use super::{Endpoint, Outcome, merged, parse};
use crate::toolkit::Json;

fn run(endpoint: &Endpoint, group: &Value, case: &Value) -> Outcome {
    let base = merged(json!({"metadata": {"name": "x"}}), "", &group["base"]);
    let stored = endpoint.create(merged(base, group.text("at"), &case["set"]))?;
    let shown = endpoint.show(stored.clone());
    let stored = match (case.get("then"), case.get("status")) {
        (Some(changes), _) => endpoint.update(&stored, merged(shown, group.text("at"), changes))?,
        (_, Some(changes)) => endpoint.update_status(&stored, merged(shown, "/status", changes))?,
        _ => stored,
    };
    Ok(endpoint.show(stored))
}

fn fault(outcome: Outcome, case: &Value) -> Option<String> {
    let causes = outcome.as_ref().err().cloned().unwrap_or_default();
    let unexpected: Vec<_> = causes.iter().filter(|cause| !case.texts("refused").any(|want| want == *cause)).collect();
    let lacking: Vec<_> = case.texts("refused").filter(|want| !causes.iter().any(|cause| cause == want)).collect();
    if !unexpected.is_empty() || !lacking.is_empty() {
        return Some(format!("unexpected {unexpected:?}, lacking {lacking:?}"));
    }
    let object = outcome.ok()?;
    case.entries("gives").find_map(|(pointer, want)| {
        let got = object.pointer(pointer).unwrap_or(&Value::Null);
        (got != want).then(|| format!("{pointer} is {got}, not {want}"))
    })
}

fn check(table: &str) {
    let mut faults = Vec::new();
    for group in parse(table).as_array().unwrap() {
        let endpoint = Endpoint::of(group.text("kind"));
        for case in group["cases"].as_array().unwrap() {
            let fault = fault(run(&endpoint, group, case), case);
            faults.extend(fault.map(|fault| format!("{} {}\n    {fault}", group.text("kind"), case["set"])));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn pods() {
    check(include_str!("cases/pod.yaml"));
}

#[test]
fn services() {
    check(include_str!("cases/service.yaml"));
}

#[test]
fn workloads() {
    check(include_str!("cases/apps.yaml"));
}

#[test]
fn daemon_and_stateful_sets() {
    check(include_str!("cases/daemon_and_stateful_sets.yaml"));
}

#[test]
fn batch() {
    check(include_str!("cases/batch.yaml"));
}

#[test]
fn autoscaling() {
    check(include_str!("cases/autoscaling.yaml"));
}

#[test]
fn networking() {
    check(include_str!("cases/networking.yaml"));
}

#[test]
fn policy() {
    check(include_str!("cases/policy.yaml"));
}

#[test]
fn ingresses() {
    check(include_str!("cases/ingress.yaml"));
}

#[test]
fn other_kinds() {
    check(include_str!("cases/others.yaml"));
}

#[test]
fn volumes_quotas_and_events() {
    check(include_str!("cases/core.yaml"));
}

#[test]
fn classes_and_drivers() {
    check(include_str!("cases/classes.yaml"));
}

#[test]
fn virtual_machines() {
    check(include_str!("cases/virt.yaml"));
}

#[test]
fn applications_and_projects() {
    check(include_str!("cases/argo.yaml"));
}
