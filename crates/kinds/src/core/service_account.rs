//! ServiceAccount.

use serde_json::Value;

use crate::resource::{Resource, Traits};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Json, Kind};

const COLUMNS: &[Column] =
    &[NAME, Column::count("Secrets", "The number of secrets listed.", |row| row.list("secrets").len() as i64), AGE];

pub fn resource() -> Resource {
    Kind {
        short_names: &["sa"],
        traits: Traits { returns_deleted_object: true, ..Traits::default() },
        prepare_create: keep_only_secret_names,
        prepare_update: |new, _| keep_only_secret_names(new),
        columns: COLUMNS,
        ..Kind::namespaced("v1", "ServiceAccount", "serviceaccounts")
    }
    .build()
}

fn keep_only_secret_names(account: &mut Value) {
    for reference in account.list_mut("secrets").iter_mut().filter_map(Value::as_object_mut) {
        reference.retain(|field, _| field == "name");
    }
}
