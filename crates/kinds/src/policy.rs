//! The `policy` group: PodDisruptionBudget.

use serde_json::{Value, json};
use skerry_schema::names;

use crate::apps::check_portion;
use crate::resource::{Resource, Traits};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind, Retired};
use crate::{conditions, labels};

const API_VERSION: &str = "policy/v1";
const COUNTS: [&str; 4] = ["disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"];

/// An empty selector matches every pod in `v1` and none in `v1beta1`. Each version shows the other's as a test
/// of this label, which no pod has.
const NO_LABEL: &str = "pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match";

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Min Available", "How many pods must stay.", |row| print_bound(row.at("spec.minAvailable"))),
    Column::text("Max Unavailable", "How many pods may be away.", |row| print_bound(row.at("spec.maxUnavailable"))),
    Column::integer("Allowed Disruptions", "How many may be evicted now.", |row| row.int("status.disruptionsAllowed")),
    AGE,
];

const V1BETA1: Retired = Retired { to_stored, to_view, ..Retired::new("policy/v1beta1") };

pub fn resources() -> Vec<Resource> {
    let budget = Kind {
        short_names: &["pdb"],
        name_rule: names::path_segment,
        traits: Traits { has_generation: true, update_needs_version: true, ..Traits::default() },
        has_status: true,
        prepare_create: |budget| COUNTS.iter().for_each(|count| budget.set_entry("status", count, 0)),
        validate,
        validate_status,
        columns: COLUMNS,
        retired: &[V1BETA1],
        ..Kind::namespaced(API_VERSION, "PodDisruptionBudget", "poddisruptionbudgets")
    };
    vec![budget.build()]
}

fn print_bound(bound: &Value) -> String {
    match bound {
        Value::Null => "N/A".into(),
        Value::String(percentage) => percentage.clone(),
        number => number.to_string(),
    }
}

fn to_stored(budget: &mut Value) {
    budget.edit("spec.selector", |selector| translate(selector, "Exists", "DoesNotExist"));
}

fn to_view(budget: &mut Value) {
    budget.edit("spec.selector", |selector| translate(selector, "DoesNotExist", "Exists"));
}

/// Spells out an empty selector with one operator, and empties the one that is spelled out with the other.
fn translate(selector: &mut Value, empty_here: &str, empty_there: &str) {
    let spelled = |operator| json!({"matchExpressions": [{"key": NO_LABEL, "operator": operator}]});
    if labels::selects_everything(selector) {
        *selector = spelled(empty_here);
    } else if *selector == spelled(empty_there) {
        *selector = json!({});
    }
}

fn validate(budget: Field) {
    let spec = budget.field("spec");
    if spec.count_set(&["minAvailable", "maxUnavailable"]) > 1 {
        spec.invalid("minAvailable and maxUnavailable cannot be both set");
    }
    check_portion(spec.field("minAvailable"));
    check_portion(spec.field("maxUnavailable"));
    labels::check_selector(spec.field("selector"));
    spec.field("unhealthyPodEvictionPolicy").one_of(&["AlwaysAllow", "IfHealthyBudget"]);
}

fn validate_status(status: Field) {
    conditions::check(status);
    if status.change().api_version == API_VERSION {
        for count in COUNTS {
            status.field(count).non_negative();
        }
    }
}
