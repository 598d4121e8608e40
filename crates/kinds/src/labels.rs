//! Maps of labels, and the selectors that match them.

use itertools::Itertools;
use serde_json::Value;
use skerry_schema::names;
use skerry_schema::selector::LabelSelector;

use crate::toolkit::table::or_none;
use crate::toolkit::{Field, Json};

pub fn check(labels: Field) {
    for (key, value) in labels.entries() {
        labels.format_of(key, names::qualified_name).format_of(value.str(), names::label_value);
    }
}

pub fn check_selector(selector: Field) {
    check(selector.field("matchLabels"));
    selector.each("matchExpressions", |expression| {
        match expression.value.text("operator") {
            "In" | "NotIn" | "Exists" | "DoesNotExist" => check_operands(expression),
            _ => expression.field("operator").invalid("not a valid selector operator"),
        }
        check_key_and_values(expression);
    });
}

/// Whether an expression has the values that its operator needs.
pub fn check_operands(expression: Field) {
    let values = expression.field("values");
    match expression.value.text("operator") {
        "In" | "NotIn" if values.is_empty() => values.missing("must be specified when `operator` is 'In' or 'NotIn'"),
        "Exists" | "DoesNotExist" if !values.is_empty() => {
            values.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        _ => {}
    }
}

pub fn check_key_and_values(expression: Field) {
    expression.field("key").or_empty().format(names::qualified_name);
    expression.each("values", |value| _ = value.format(names::label_value));
}

pub fn selects_everything(selector: &Value) -> bool {
    selector.entries("matchLabels").next().is_none() && selector.list("matchExpressions").is_empty()
}

/// Matches in place, where building a [`LabelSelector`] would allocate.
pub fn matches(selector: &Value, labels: &Value) -> bool {
    let satisfied = |expression: &Value| {
        let label = &labels[expression.text("key")];
        match expression.text("operator") {
            "In" => expression.list("values").contains(label),
            "NotIn" => !expression.list("values").contains(label),
            "Exists" => !label.is_null(),
            "DoesNotExist" => label.is_null(),
            _ => true,
        }
    };
    selector.entries("matchLabels").all(|(key, value)| labels[key] == *value)
        && selector.list("matchExpressions").iter().all(satisfied)
}

pub fn print(labels: &Value) -> String {
    let pairs = labels.as_object().into_iter().flatten();
    or_none(pairs.map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default())).join(","))
}

pub fn print_selector(selector: &Value) -> String {
    LabelSelector::from_value(selector).map_or_else(|_| "<invalid>".into(), |selector| or_none(selector.to_string()))
}
