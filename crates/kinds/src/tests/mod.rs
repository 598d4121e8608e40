//! Puts objects through a kind's rules in the order in which the API server does.

mod cases;
mod core_kinds;
mod scaling;
mod tables;
mod views;
mod virt;
mod warnings;

use serde_json::{Value, json};
use skerry_schema::codec::yaml;
use skerry_schema::field::FieldErrors;
use skerry_schema::patch;

use crate::toolkit::Json;
use crate::{Change, Resource, Version, builtin};

const NAMESPACE: &str = "kinds-cases";

fn parse(text: &str) -> Value {
    yaml::decode(text.as_bytes()).unwrap().value
}

fn merged(mut object: Value, at: &str, changes: &Value) -> Value {
    patch::merge(object.pointer_mut(at).unwrap(), changes).unwrap();
    object
}

/// One version of one kind. A refusal lists its fields with their reasons.
struct Endpoint {
    api_version: String,
    resource: Resource,
    version: Version,
}

type Outcome = Result<Value, Vec<String>>;

impl Endpoint {
    /// Finds `apps/v1 Deployment`, say.
    fn of(name: &str) -> Self {
        let (api_version, kind) = name.split_once(' ').unwrap();
        let wanted = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = builtin().into_iter().find(|resource| resource.kind == kind).unwrap();
        let version =
            resource.versions.iter().find(|found| (&*found.group, &*found.version) == wanted).unwrap().clone();
        Self { api_version: api_version.into(), resource, version }
    }

    fn decode(&self, mut object: Value) -> Value {
        if self.resource.namespaced {
            object.set("metadata.namespace", NAMESPACE);
        }
        assert_eq!(self.version.schema.normalize(&mut object).unwrap(), [""; 0], "unknown fields");
        if let Some(view) = &self.version.view {
            view.default(&mut object);
            view.to_stored(&mut object);
        }
        self.version.strategy.default(&mut object);
        object
    }

    fn show(&self, mut stored: Value) -> Value {
        if let Some(view) = &self.version.view {
            view.to_view(&mut stored);
        }
        assert_normalized(&self.version, &stored);
        stored
    }

    fn create(&self, object: Value) -> Outcome {
        let mut new = self.decode(object);
        if self.version.has_status && !self.version.strategy.traits().keeps_status_on_create {
            new.unset("status");
        }
        self.version.strategy.prepare_create(&mut new);
        if self.resource.kind == "Service" && !new.has("spec.clusterIPs") && new.text("spec.type") != "ExternalName" {
            new = merged(new, "/spec", &json!({"clusterIP": "10.43.0.9", "clusterIPs": ["10.43.0.9"]}));
        }
        self.judge(new, None, |change, errors| self.version.strategy.validate(change, errors))
    }

    fn update(&self, old: &Value, object: Value) -> Outcome {
        let mut new = self.decode(object);
        if let Some(view) = &self.version.view {
            view.keep_inexpressible(&mut new, old);
        }
        self.version.strategy.prepare_update(&mut new, old);
        self.judge(new, Some(old), |change, errors| self.version.strategy.validate(change, errors))
    }

    fn update_status(&self, old: &Value, object: Value) -> Outcome {
        let mut new = self.decode(object);
        self.version.strategy.prepare_status_update(&mut new, old);
        self.judge(new, Some(old), |change, errors| self.version.strategy.validate_status(change, errors))
    }

    fn judge(&self, new: Value, old: Option<&Value>, validate: impl Fn(Change, &mut FieldErrors)) -> Outcome {
        let mut errors = FieldErrors::default();
        validate(Change { new: &new, old, api_version: &self.api_version }, &mut errors);
        if !errors.is_empty() {
            let causes = errors.as_slice().iter().map(|error| format!("{} {:?}", error.field, error.reason));
            return Err(Vec::from_iter(causes.collect::<std::collections::BTreeSet<_>>()));
        }
        assert_normalized(&self.resource.versions[0], &new);
        let mut defaulted = new.clone();
        self.version.strategy.default(&mut defaulted);
        assert_eq!(defaulted, new, "defaults are not idempotent");
        Ok(new)
    }
}

fn assert_normalized(version: &Version, object: &Value) {
    let mut normalized = object.clone();
    version.schema.normalize(&mut normalized).unwrap();
    assert_eq!(&normalized, object, "the object is not normalized");
}
