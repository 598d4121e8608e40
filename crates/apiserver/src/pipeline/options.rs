//! The options that every write takes.

use http::header;
use skerry_schema::field::{FieldErrors, Path};

use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::wire::{APPLY_PATCH, FieldValidation, content_type};

const MAX_MANAGER_BYTES: usize = 128;

pub struct WriteOptions {
    pub dry_run: bool,
    pub manager: String,
    pub validation: FieldValidation,
    /// Whether an apply takes the fields that others own.
    pub force: bool,
}

impl WriteOptions {
    pub fn parse(call: &Call) -> Result<Self> {
        let (query, errors) = (&call.query, &mut FieldErrors::default());
        let is_apply = call.target.verb == "patch" && content_type(&call.headers) == APPLY_PATCH;
        if !is_apply && query.get("force").is_some() && call.target.verb == "patch" {
            errors.forbidden(&Path::new("force"), "may not be specified for non-apply patch");
        }
        let options = Self {
            dry_run: dry_run(query.all("dryRun"), errors),
            manager: manager(call, is_apply, errors),
            validation: validation(query.get("fieldValidation"), errors),
            force: query.flag("force"),
        };
        let kind = match call.target.verb {
            "create" => "CreateOptions",
            "update" => "UpdateOptions",
            _ => "PatchOptions",
        };
        ApiError::check_options(kind, errors).map(|()| options)
    }
}

pub fn dry_run<'a>(stages: impl Iterator<Item = &'a str>, errors: &mut FieldErrors) -> bool {
    let stages: Vec<&str> = stages.collect();
    if stages.iter().any(|stage| *stage != "All") {
        errors.not_supported(&Path::new("dryRun"), &stages.as_slice().into(), &["All"]);
    }
    !stages.is_empty()
}

fn manager(call: &Call, is_apply: bool, errors: &mut FieldErrors) -> String {
    let at = Path::new("fieldManager");
    match call.query.get("fieldManager") {
        None if is_apply => errors.required(&at, "is required for apply patch"),
        None => {
            let agent = call.headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok());
            let program = agent.and_then(|agent| agent.split('/').next()).filter(|program| !program.is_empty());
            return program.unwrap_or("unknown").chars().filter(|c| !c.is_control()).take(MAX_MANAGER_BYTES).collect();
        }
        Some(name) if name.len() > MAX_MANAGER_BYTES => errors.too_long(&at, MAX_MANAGER_BYTES),
        Some(name) if name.contains(char::is_control) => errors.invalid(&at, &name.into(), "must be printable"),
        Some(name) => return name.to_owned(),
    }
    String::new()
}

fn validation(given: Option<&str>, errors: &mut FieldErrors) -> FieldValidation {
    match given {
        Some("Ignore") => return FieldValidation::Ignore,
        Some("Strict") => return FieldValidation::Strict,
        None | Some("Warn") => {}
        Some(other) => {
            errors.not_supported(&Path::new("fieldValidation"), &other.into(), &["", "Ignore", "Strict", "Warn"])
        }
    }
    FieldValidation::Warn
}
