//! KubeVirt's kinds: virtual machines, their instances, and what shapes those.

mod defaults;
mod instance;
mod instancetype;
mod machine;
mod migration;
pub mod preset;
mod replica_set;
mod retired;
mod support;
mod validate;

use serde_json::Value;

pub use self::retired::default_memory;
pub use self::support::NOT_SUPPORTED;
use crate::resource::{Resource, Traits};
use crate::toolkit::{Json, Kind};

pub const GROUP: &str = "kubevirt.io";
pub const API_VERSION: &str = "kubevirt.io/v1";
pub const RETIRED_VERSION: &str = "kubevirt.io/v1alpha2";

pub(crate) fn resources() -> Vec<Resource> {
    let machines = vec![instance::resource(), preset::resource(), replica_set::resource(), machine::resource()];
    [machines, vec![migration::resource()], instancetype::resources()].concat()
}

fn kind(kind: &'static str, plural: &'static str) -> Kind {
    Kind {
        categories: &["all"],
        traits: Traits { has_generation: true, ..Traits::default() },
        ..Kind::namespaced(API_VERSION, kind, plural)
    }
}

/// The status of a condition, for a column.
fn print_condition(object: &Value, name: &str) -> String {
    let found = object.list("status.conditions").iter().find(|condition| condition["type"] == name);
    found.map(|condition| condition.text("status").into()).unwrap_or_default()
}
