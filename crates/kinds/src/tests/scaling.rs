//! Autoscalers, disruption budgets and Jobs: what tables of cases cannot say.

use serde_json::{Value, json};

use super::{Endpoint, merged, parse};
use crate::toolkit::Json;

fn autoscaler() -> Value {
    parse(
        "{metadata: {name: x}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: K, name: k},
          behavior: {scaleDown: {selectPolicy: Disabled}}, metrics: [
          {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}},
          {type: Pods, pods: {metric: {name: m}, target: {type: Value, value: '2', averageValue: '1'}}}]}}",
    )
}

#[test]
fn an_autoscaler_survives_a_write_through_every_version() {
    let stored = Endpoint::of("autoscaling/v2 HorizontalPodAutoscaler").create(autoscaler()).unwrap();
    for version in ["v1", "v2beta1", "v2beta2"] {
        let endpoint = Endpoint::of(&format!("autoscaling/{version} HorizontalPodAutoscaler"));
        let change = json!({"maxReplicas": 3});
        let updated = endpoint.update(&stored, merged(endpoint.show(stored.clone()), "/spec", &change)).unwrap();
        assert_eq!(updated["spec"], merged(stored["spec"].clone(), "", &change), "{version}");
        assert_eq!(updated["metadata"], stored["metadata"], "{version}");
    }
}

#[test]
fn a_client_that_drops_the_annotations_keeps_what_they_carried() {
    let stored = Endpoint::of("autoscaling/v2 HorizontalPodAutoscaler").create(autoscaler()).unwrap();
    let endpoint = Endpoint::of("autoscaling/v1 HorizontalPodAutoscaler");
    let mut sent = endpoint.show(stored.clone());
    sent.unset("metadata.annotations");
    sent.set("spec.targetCPUUtilizationPercentage", 60);
    let mut want = stored["spec"].clone();
    want["metrics"][0].set("resource.target.averageUtilization", 60);
    assert_eq!(endpoint.update(&stored, sent).unwrap()["spec"], want);
}

#[test]
fn an_empty_selector_of_a_budget_keeps_its_meaning_in_the_other_version() {
    let [current, retired] = ["v1", "v1beta1"].map(|name| Endpoint::of(&format!("policy/{name} PodDisruptionBudget")));
    let budget = parse("{metadata: {name: x}, spec: {selector: {}}}");
    let selects_a_pod = |budget: &Value| crate::labels::matches(budget.at("spec.selector"), &json!({"a": "b"}));
    assert!(!selects_a_pod(&retired.create(budget.clone()).unwrap()));

    let stored = current.create(budget).unwrap();
    let shown = retired.show(stored.clone());
    assert!(selects_a_pod(&shown) && shown.has("spec.selector.matchExpressions"));
    assert_eq!(retired.update(&stored, shown).unwrap(), stored);
}

#[test]
fn rows_summarize_their_objects() {
    for (kind, object, want) in [
        (
            "batch/v1 Job",
            parse(
                "{spec: {parallelism: 2}, status: {succeeded: 1, conditions: [{type: Complete, status: 'True'}],
                  startTime: '2020-01-01T00:00:00Z', completionTime: '2020-01-01T00:00:09Z'}}",
            ),
            json!(["Complete", "1/1 of 2", "9s"]),
        ),
        ("autoscaling/v2 HorizontalPodAutoscaler", autoscaler(), json!(["K/k", "cpu: <unknown>/50%, <unknown>/1"])),
        ("policy/v1 PodDisruptionBudget", parse("{spec: {minAvailable: 1}}"), json!(["1", "N/A", 0])),
    ] {
        let cells = Endpoint::of(kind).version.strategy.cells(&object, jiff::Timestamp::MAX);
        let want = want.as_array().unwrap();
        assert_eq!(cells[1..=want.len()], *want);
    }
}
