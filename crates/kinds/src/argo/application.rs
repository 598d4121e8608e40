//! Application.

use crate::resource::Resource;
use crate::toolkit::table::NAME;
use crate::toolkit::{Column, Field, Json, Kind};

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Sync Status", "Whether the cluster matches the source.", |row| row.text("status.sync.status").into()),
    Column::text("Health Status", "The worst health of its objects.", |row| row.text("status.health.status").into()),
    Column::text("Revision", "What it was last compared with.", |row| row.text("status.sync.revision").into()).wide(),
    Column::text("Project", "The project that it belongs to.", |row| row.text("spec.project").into()).wide(),
];

const NO_PLUGINS: &str = "stored, but Skerry runs no plugins";
const NO_JSONNET: &str = "stored, but Skerry does not evaluate Jsonnet";

/// Argo CD itself writes an empty `jsonnet` into every `directory`, so only its content counts.
const UNENFORCED: &[(&str, &str)] = &[
    ("spec.source.plugin", NO_PLUGINS),
    ("spec.source.directory.jsonnet.extVars", NO_JSONNET),
    ("spec.source.directory.jsonnet.libs", NO_JSONNET),
    ("spec.source.directory.jsonnet.tlas", NO_JSONNET),
    ("spec.sources.plugin", NO_PLUGINS),
    ("spec.sources.directory.jsonnet.extVars", NO_JSONNET),
    ("spec.sources.directory.jsonnet.libs", NO_JSONNET),
    ("spec.sources.directory.jsonnet.tlas", NO_JSONNET),
    ("spec.sourceHydrator", "stored, but Skerry does not hydrate sources"),
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["app", "apps"],
        validate,
        warnings: |change| super::unenforced(change, UNENFORCED),
        columns: COLUMNS,
        ..super::kind("Application", "applications")
    }
    .build()
}

fn validate(application: Field) {
    super::check_required(application, "Application");
    application.with("spec.sourceHydrator.syncSource.path", |path| {
        if matches!(path.str(), "" | "." | "/") {
            path.invalid("must not be the root of the repository");
        }
    });
}
