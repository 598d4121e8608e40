//! `coordination.k8s.io`: Lease.

use serde_json::Value;

use crate::resource::{Resource, Traits};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind};

const COLUMNS: &[Column] =
    &[NAME, Column::text("Holder", "Who holds the lease.", |row| row.text("spec.holderIdentity").into()), AGE];

pub fn lease() -> Resource {
    Kind {
        traits: Traits { creates_on_update: true, update_needs_version: true, ..Traits::default() },
        prepare_create: drop_disabled_fields,
        prepare_update: |new, _| drop_disabled_fields(new),
        validate,
        columns: COLUMNS,
        ..Kind::namespaced("coordination.k8s.io/v1", "Lease", "leases")
    }
    .build()
}

/// Coordinated leader election is off, as it is upstream.
fn drop_disabled_fields(lease: &mut Value) {
    lease.unset("spec.strategy");
    lease.unset("spec.preferredHolder");
}

fn validate(lease: Field) {
    lease.field("spec.leaseDurationSeconds").at_least(1);
    lease.field("spec.leaseTransitions").non_negative();
}
