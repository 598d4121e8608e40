//! `scheduling.k8s.io`: PriorityClass.

use crate::resource::{Resource, Traits};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind, Retired};

const HIGHEST_FOR_USERS: i64 = 1_000_000_000;
const SYSTEM_CLASSES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

const COLUMNS: &[Column] = &[
    NAME,
    Column::integer("Value", "The priority of its pods.", |row| row.int("value")),
    Column::boolean("Global-Default", "Whether pods without a class get it.", |row| row.flag("globalDefault")),
    AGE,
    Column::text("PreemptionPolicy", "Whether its pods displace others.", |row| row.text("preemptionPolicy").into()),
];

const RETIRED: &[Retired] = &[Retired::new("scheduling.k8s.io/v1beta1")];

pub fn priority_class() -> Resource {
    Kind {
        short_names: &["pc"],
        traits: Traits { has_generation: true, ..Traits::default() },
        default: |class| class.set_default("preemptionPolicy", "PreemptLowerPriority"),
        validate,
        is_new_generation: |_, _| false,
        columns: COLUMNS,
        retired: RETIRED,
        ..Kind::cluster_wide("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses")
    }
    .build()
}

fn validate(class: Field) {
    let (name, value) = (class.field("metadata.name"), class.field("value"));
    let policy = class.field("preemptionPolicy").immutable();
    if class.old().is_some() {
        if value.is_changed() {
            value.forbidden("may not be changed in an update.");
        }
        return;
    }
    policy.required().one_of(&["PreemptLowerPriority", "Never"]);
    let priority = class.value.int("value");
    if !name.str().starts_with("system-") {
        if priority > HIGHEST_FOR_USERS {
            value.forbidden(&format!("maximum allowed value of a user defined priority is {HIGHEST_FOR_USERS}"));
        }
    } else if !SYSTEM_CLASSES.contains(&(name.str(), priority)) || class.value.flag("globalDefault") {
        name.forbidden("priority class names with 'system-' prefix are reserved for system use only");
    }
}
