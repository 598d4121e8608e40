//! The rules of a HorizontalPodAutoscaler.

use skerry_schema::names;

use super::SOURCES;
use crate::quantities;
use crate::toolkit::{Field, Json};

pub fn check_autoscaler(autoscaler: Field) {
    let spec = autoscaler.field("spec");
    spec.field("minReplicas").at_least(1);
    let max = spec.field("maxReplicas").at_least(1);
    if spec.value.int("maxReplicas") < spec.value.int("minReplicas") {
        max.invalid("must be greater than or equal to `minReplicas`");
    }
    check_reference(spec.field("scaleTargetRef"));
    check_target_group(spec.field("scaleTargetRef"));
    spec.each("metrics", check_metric);
    let metrics = spec.value.list("metrics");
    if spec.value["minReplicas"] == 0 && !metrics.iter().any(|one| matches!(one.text("type"), "Object" | "External")) {
        spec.field("metrics")
            .forbidden("must specify at least one Object or External metric to scale to zero replicas");
    }
    spec.with("behavior.scaleUp", check_rules);
    spec.with("behavior.scaleDown", check_rules);
}

pub fn check_status(status: Field) {
    status.field("currentReplicas").non_negative();
    status.field("desiredReplicas").non_negative();
}

fn check_reference(reference: Field) {
    reference.field("kind").required().format(names::path_segment);
    reference.field("name").required().format(names::path_segment);
}

/// Of the core group only a ReplicationController scales. The beta versions never asked.
fn check_target_group(target: Field) {
    if target.change().api_version.contains("beta") || target.old() == Some(target.value) {
        return;
    }
    let api_version = target.field("apiVersion");
    match api_version.str().split_once('/').unwrap_or_default() {
        (_, version) if version.contains('/') => api_version.invalid("must be a group and a version"),
        ("", _) if target.value["kind"] != "ReplicationController" => {
            api_version.invalid("apiVersion must specify API group")
        }
        _ => {}
    }
}

fn check_metric(metric: Field) {
    let kind = metric.field("type").or_empty();
    if kind.is_empty() {
        kind.missing("must specify a metric source type");
    }
    kind.one_of(&["ContainerResource", "External", "Object", "Pods", "Resource"]);
    let present: Vec<_> = SOURCES.iter().filter(|(_, name)| metric.value.has(name)).collect();
    if let Some((_, name)) = present.first() {
        check_source(name, metric.field(name));
    }
    if let Some((_, name)) = SOURCES.iter().find(|(owner, name)| *owner == kind.str() && !metric.value.has(name)) {
        metric.field(name).missing("must populate information for the given metric source");
    }
    for (_, name) in present.iter().filter(|(owner, _)| present.len() > 1 && *owner != kind.str()) {
        metric.field(name).forbidden("must populate the given metric source only");
    }
}

fn check_source(name: &str, source: Field) {
    let target = source.field("target");
    check_target(target);
    if matches!(name, "resource" | "containerResource") {
        source.field("name").required();
    } else {
        source.field("metric.name").required().format(names::path_segment);
    }
    let average = target.field("averageValue");
    match name {
        "object" => {
            check_reference(source.field("describedObject"));
            if target.count_set(&["value", "averageValue"]) == 0 {
                average.missing("must set either a target value or averageValue");
            }
        }
        "pods" => _ = average.required(),
        "external" => match target.count_set(&["value", "averageValue"]) {
            0 => average.missing("must set either a target value for metric or a per-pod target"),
            1 => {}
            _ => target.field("value").forbidden("may not set both a target value for metric and a per-pod target"),
        },
        _ => match target.count_set(&["averageUtilization", "averageValue"]) {
            0 => {
                target.field("averageUtilization").missing("must set either a target raw value or a target utilization")
            }
            1 => {}
            _ => average.forbidden("may not set both a target raw value and a target utilization"),
        },
    }
    if name == "containerResource" {
        source.field("container").required().format(names::dns_label);
        source.field("name").unless_empty().format(container_resource);
    }
}

fn container_resource(name: &str) -> Result<(), String> {
    names::qualified_name(name)?;
    let is_standard = matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-");
    crate::formats::ensure(is_standard || name.contains('/'), "must be a standard resource for containers")
}

fn check_target(target: Field) {
    let kind = target.field("type");
    if kind.is_empty() {
        kind.missing("must specify a metric target type");
    }
    if !matches!(kind.str(), "Utilization" | "Value" | "AverageValue") {
        kind.invalid("must be either Utilization, Value, or AverageValue");
    }
    for amount in ["value", "averageValue"].into_iter().filter_map(|name| target.get(name)) {
        if quantities::milli(amount.value) <= 0 {
            amount.invalid("must be positive");
        }
    }
    target.field("averageUtilization").at_least(1);
}

fn check_rules(rules: Field) {
    rules.field("stabilizationWindowSeconds").between(0, 3600);
    rules.field("selectPolicy").one_of(&["Disabled", "Max", "Min"]);
    rules.each("policies", |policy| {
        policy.field("type").one_of(&["Percent", "Pods"]);
        policy.field("value").at_least(1);
        policy.field("periodSeconds").between(1, 1800);
    });
}
