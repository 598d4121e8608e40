//! PodTemplate.

use itertools::Itertools;
use serde_json::Value;

use super::pod;
use crate::labels;
use crate::resource::{Resource, Traits};
use crate::toolkit::table::NAME;
use crate::toolkit::{Column, Json, Kind};

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Containers", "The names of its containers.", |row| print_containers(&row["template"], "name")),
    Column::text("Images", "The images of its containers.", |row| print_containers(&row["template"], "image")),
    Column::text("Pod Labels", "The labels of its pods.", |row| labels::print(row.at("template.metadata.labels"))),
];

pub fn resource() -> Resource {
    Kind {
        traits: Traits { has_generation: true, returns_deleted_object: true, ..Traits::default() },
        default: |holder| holder.edit("template.spec", pod::default_spec),
        prepare_create: |holder| holder.edit("template.spec", pod::drop_disabled_fields),
        prepare_update: |new, _| new.edit("template.spec", pod::drop_disabled_fields),
        validate: |holder| pod::check_template(holder.field("template")),
        warnings: |change| pod::template_warnings(change, "template"),
        is_new_generation: |new, old| new["template"] != old["template"],
        columns: COLUMNS,
        ..Kind::namespaced("v1", "PodTemplate", "podtemplates")
    }
    .build()
}

pub(super) fn print_containers(template: &Value, name: &str) -> String {
    template.list("spec.containers").iter().map(|container| container.text(name)).join(",")
}
