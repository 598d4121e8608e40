//! Affinity, tolerations, topology spread and scheduling gates.

use skerry_schema::names;

use crate::core::node::TAINT_EFFECTS;
use crate::labels;
use crate::toolkit::{Field, Json, Seen};

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn check(spec: Field) {
    spec.with("affinity.nodeAffinity", check_node_affinity);
    spec.with("affinity.podAffinity", check_pod_affinity);
    spec.with("affinity.podAntiAffinity", check_pod_affinity);
    spec.each("tolerations", check_toleration);
    spec.field("preemptionPolicy").one_of(&["PreemptLowerPriority", "Never"]);
    let mut spreads = Seen::new();
    // Upstream blames the earlier of two duplicates.
    spec.field("topologySpreadConstraints").items().rev().for_each(|constraint| check_spread(constraint, &mut spreads));
    let mut gates = Seen::new();
    spec.each("schedulingGates", |gate| {
        gate.holding(&gate.value["name"]).format(names::qualified_name).unique(&mut gates);
    });
}

fn check_node_affinity(affinity: Field) {
    affinity.with(REQUIRED, check_node_selector);
    affinity.each(PREFERRED, |weighted| {
        weighted.field("weight").between(1, 100);
        check_node_term(weighted.field("preference"), false);
    });
}

pub fn check_node_selector(selector: Field) {
    selector.field("nodeSelectorTerms").required().items().for_each(|term| check_node_term(term, true));
}

fn check_node_term(term: Field, is_required: bool) {
    term.each("matchExpressions", |expression| {
        let values = expression.field("values");
        match expression.value.text("operator") {
            "In" | "NotIn" | "Exists" | "DoesNotExist" => labels::check_operands(expression),
            "Gt" | "Lt" if values.len() == 1 => {}
            "Gt" | "Lt" => values.missing("must be specified single value when `operator` is 'Lt' or 'Gt'"),
            _ => expression.field("operator").invalid("not a valid selector operator"),
        }
        if is_required {
            labels::check_key_and_values(expression);
        } else {
            expression.field("key").format(names::qualified_name);
        }
    });
    term.each("matchFields", check_node_field);
}

fn check_node_field(expression: Field) {
    let values = expression.field("values");
    match expression.value.text("operator") {
        "In" | "NotIn" if values.len() == 1 => {}
        "In" | "NotIn" => values.missing("must be only one value when `operator` is 'In' or 'NotIn'"),
        _ => expression.field("operator").invalid("not a valid selector operator"),
    }
    match expression.value.text("key") {
        "metadata.name" => values.items().for_each(|name| _ = name.format(names::dns_subdomain)),
        _ => expression.field("key").invalid("not a valid field selector key"),
    }
}

fn check_pod_affinity(affinity: Field) {
    affinity.each(REQUIRED, check_pod_term);
    affinity.each(PREFERRED, |weighted| {
        weighted.field("weight").between(1, 100);
        check_pod_term(weighted.field("podAffinityTerm"));
    });
}

fn check_pod_term(term: Field) {
    term.with("labelSelector", labels::check_selector);
    term.with("namespaceSelector", labels::check_selector);
    for namespace in term.value.texts("namespaces") {
        term.field("namespace").format_of(namespace, names::dns_label);
    }
    term.field("topologyKey").format(names::qualified_name).required();
    check_label_keys(term, "matchLabelKeys");
    check_label_keys(term, "mismatchLabelKeys");
    let mismatched: Seen<_> = term.value.texts("mismatchLabelKeys").collect();
    for key in term.field("matchLabelKeys").items().filter(|key| mismatched.contains(key.str())) {
        key.invalid("exists in both matchLabelKeys and mismatchLabelKeys");
    }
}

fn check_label_keys(term: Field, list: &str) {
    let Some(keys) = term.get(list) else { return };
    if !term.value.has("labelSelector") {
        return keys.forbidden("must not be specified when labelSelector is not set");
    }
    // A pod's keys have been merged into its selector by now, so only a second use there is a clash.
    let selector = &term.value["labelSelector"];
    let mut used: Seen<_> = selector.entries("matchLabels").map(|(key, _)| key).collect();
    let expression_keys = selector.list("matchExpressions").iter().map(|expression| expression.text("key"));
    let clashes: Seen<_> = expression_keys.filter(|key| used.repeats(key)).collect();
    for (index, key) in keys.items().enumerate() {
        key.format(names::qualified_name);
        if list == "matchLabelKeys" && clashes.contains(key.str()) {
            term.index(index).invalid_value(key.value, "exists in both matchLabelKeys and labelSelector");
        }
    }
}

pub fn check_toleration(toleration: Field) {
    let key = toleration.field("key").format(names::qualified_name);
    let operator = toleration.field("operator").one_of(&["Equal", "Exists"]);
    let effect = toleration.field("effect").one_of(TAINT_EFFECTS);
    if !key.is_set() && operator.str() != "Exists" {
        operator.invalid("operator must be Exists when `key` is empty, which means \"match all values and all keys\"");
    }
    if toleration.value.has("tolerationSeconds") && effect.str() != "NoExecute" {
        effect.invalid("effect must be 'NoExecute' when `tolerationSeconds` is set");
    }
    let value = operator.holding(&toleration.value["value"]);
    match operator.str() {
        "" | "Equal" => _ = value.format(names::label_value),
        "Exists" if value.is_set() => value.invalid("value must be empty when `operator` is 'Exists'"),
        _ => {}
    }
}

fn check_spread<'v>(constraint: Field<'v, '_>, seen: &mut Seen<(&'v str, &'v str)>) {
    constraint.field("maxSkew").at_least(1);
    let key = constraint.field("topologyKey").required();
    let action = constraint.field("whenUnsatisfiable").one_of(&["DoNotSchedule", "ScheduleAnyway"]);
    if seen.repeats((key.str(), action.str())) {
        constraint.field("{topologyKey, whenUnsatisfiable}").holding(key.value).duplicate();
    }
    let min_domains = constraint.field("minDomains").at_least(1);
    if min_domains.is_set() && action.str() != "DoNotSchedule" {
        min_domains.invalid("can only use minDomains if whenUnsatisfiable=DoNotSchedule");
    }
    constraint.field("nodeAffinityPolicy").one_of(&["Honor", "Ignore"]);
    constraint.field("nodeTaintsPolicy").one_of(&["Honor", "Ignore"]);
    check_label_keys(constraint, "matchLabelKeys");
    constraint.with("labelSelector", labels::check_selector);
}
