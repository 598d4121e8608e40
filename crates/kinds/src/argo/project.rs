//! AppProject.

use crate::resource::Resource;
use crate::toolkit::{Field, Kind};

const MAX_DESCRIPTION_CHARACTERS: usize = 255;

const NO_SIGNATURES: &str = "Skerry does not verify signatures, so it refuses to sync this project's applications";

const UNENFORCED: &[(&str, &str)] = &[
    ("spec.roles", "stored, but access to applications is decided by Kubernetes RBAC alone"),
    ("spec.signatureKeys", NO_SIGNATURES),
    ("spec.sourceIntegrity", NO_SIGNATURES),
    (
        "spec.destinationServiceAccounts",
        "Skerry does not sync as a service account, so it refuses to sync this project's applications",
    ),
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["appproj", "appprojs"],
        validate,
        warnings: |change| super::unenforced(change, UNENFORCED),
        ..super::kind("AppProject", "appprojects")
    }
    .build()
}

fn validate(project: Field) {
    super::check_required(project, "AppProject");
    let description = project.field("spec.description");
    if description.str().chars().count() > MAX_DESCRIPTION_CHARACTERS {
        description.too_long(MAX_DESCRIPTION_CHARACTERS);
    }
}
