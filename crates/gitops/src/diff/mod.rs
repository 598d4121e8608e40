//! Whether a sync would change an object. The server answers that, in a dry run of the very write that a sync sends.

mod ignore;
mod merge;
mod selector;

use serde_json::{Map, Value};
use skerry_kinds::toolkit::Json;
use skerry_reconcile::ApiError;

pub use self::ignore::{Ignored, check_rules};
pub use self::merge::three_way;
use crate::Application;
use crate::desired::Desired;
use crate::objects::{Method, Objects, Write};

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub struct Difference {
    /// Null for an object that is absent.
    pub live: Value,
    /// The live object, and what a sync would make of it, without the parts that do not count.
    pub normalized: Value,
    pub predicted: Value,
}

impl Difference {
    pub async fn find(objects: &Objects, app: &Application, desired: &Desired) -> Result<Self, ApiError> {
        let Some(resource) = &desired.resource else { return Ok(Self::absent(desired)) };
        let ignored = Ignored::new(&app.spec.ignore_differences, desired);
        let is_server_side = app.options().for_object(desired.annotations()).is_on("ServerSideApply");
        let method = if is_server_side { Method::ServerSide } else { Method::ThreeWay };
        let attempt = objects.write(&Write { resource, desired, method, kept: &ignored, is_dry_run: true }).await?;
        let mut predicted = match attempt.answer {
            _ if attempt.before.is_null() => attempt.proposed,
            Ok(written) => written.object,
            // A change that the server refuses is a difference all the same.
            Err(refusal) if refusal.code().is_some_and(|code| code < 500) && !refusal.is_conflict() => attempt.proposed,
            Err(failure) => return Err(failure),
        };
        let mut normalized = attempt.before.clone();
        ignored.strip(&mut normalized, &mut predicted);
        [&mut normalized, &mut predicted].into_iter().for_each(strip_bookkeeping);
        Ok(Self { live: attempt.before, normalized, predicted })
    }

    pub fn absent(desired: &Desired) -> Self {
        Self { live: Value::Null, normalized: Value::Null, predicted: desired.to_value() }
    }

    pub fn is_modified(&self) -> bool {
        self.normalized != self.predicted
    }
}

fn strip_bookkeeping(object: &mut Value) {
    for path in ["status", "metadata.resourceVersion", "metadata.generation", "metadata.managedFields"] {
        object.unset(path);
    }
    object.unset_entry("metadata.annotations", LAST_APPLIED);
    for path in ["metadata.annotations", "metadata.labels"] {
        if object.at(path).as_object().is_some_and(Map::is_empty) {
            object.unset(path);
        }
    }
}
