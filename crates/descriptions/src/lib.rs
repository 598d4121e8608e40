//! What `kubectl explain` says about built-in types and their fields.
//!
//! The text is that of `k8s-openapi`. A retired type borrows it from its successor. KubeVirt's and Argo CD's
//! kinds have text of their own, for their main fields only.
#![forbid(unsafe_code)]

mod argocd;
mod gaps;
mod kubevirt;
mod retired;
mod roots;

use std::collections::HashMap;

use schemars::SchemaGenerator;
use serde_json::Value;

const DESCRIPTION: &str = "description";

/// Reads the text of types as they are asked for. Meant to be dropped with the document that it served.
#[derive(Default)]
pub struct Descriptions {
    generator: SchemaGenerator,
    types: HashMap<String, Texts>,
}

#[derive(Default)]
struct Texts {
    own: Option<String>,
    fields: HashMap<String, String>,
}

impl Descriptions {
    /// Adds descriptions to the OpenAPI definition `name`, and to its properties.
    ///
    /// A type that is part of a kind is known only once that kind has been described.
    pub fn describe(&mut self, name: &str, definition: &mut Value) {
        let is_kubevirt = name.starts_with(kubevirt::PACKAGE);
        if is_kubevirt {
            self.learn(kubevirt::LENDER);
        }
        let source = retired::lineage(name).find(|candidate| self.learn(candidate));
        let texts = source.as_ref().and_then(|source| self.types.get(source));
        let short_name = name.rsplit('.').next().unwrap_or(name);
        let listed = short_name.strip_suffix("List").filter(|_| definition["properties"]["items"].is_object());
        let own_field = match name.starts_with(argocd::PACKAGE) {
            true => argocd::field,
            false if is_kubevirt => kubevirt::field,
            false => gaps::field,
        };
        let properties = definition.get_mut("properties").and_then(Value::as_object_mut);
        for (field, property) in properties.into_iter().flatten() {
            let borrowed = texts.and_then(|texts| texts.fields.get(field)).map(String::as_str);
            if let Some(text) = borrowed.or_else(|| own_field(short_name, field)).or_else(|| common_field(field)) {
                property[DESCRIPTION] = text.into();
            }
        }
        let is_kind = definition.get("x-kubernetes-group-version-kind").is_some();
        let own = match (texts.and_then(|texts| texts.own.as_deref()), &source, listed) {
            (Some(text), Some(source), _) if is_kind && source != name => Some(format!("{text}\n\n{}", retired::NOTE)),
            (Some(text), ..) => Some(text.to_owned()),
            (None, _, Some(kind)) => Some(list_of(kind)),
            (None, ..) => {
                [gaps::kind, kubevirt::kind, argocd::kind].iter().find_map(|kind| kind(short_name)).map(str::to_owned)
            }
        };
        if let Some(own) = own {
            definition[DESCRIPTION] = own.into();
        }
    }

    /// Whether there is text for the type, after reading it if it is a root.
    fn learn(&mut self, name: &str) -> bool {
        if !self.types.contains_key(name)
            && let Some(generate) = roots::find(name)
        {
            generate(&mut self.generator);
            // The keys stay, so that the generator does not make those types again.
            for (name, schema) in self.generator.definitions_mut().iter_mut().filter(|(_, schema)| !schema.is_null()) {
                self.types.insert(name.clone(), Texts::of(&schema.take()));
            }
        }
        self.types.contains_key(name)
    }
}

impl Texts {
    fn of(schema: &Value) -> Self {
        let text = |schema: &Value| schema[DESCRIPTION].as_str().map(str::to_owned);
        let properties = schema["properties"].as_object().into_iter().flatten();
        let fields = properties.filter_map(|(name, property)| Some((name.clone(), text(property)?))).collect();
        Self { own: text(schema), fields }
    }
}

/// The description of the list kind of `kind`.
pub fn list_of(kind: &str) -> String {
    format!("A list of {kind} objects.")
}

/// The description of a field that many kinds have, for those that have no text of their own for it.
pub fn common_field(name: &str) -> Option<&'static str> {
    Some(match name {
        "apiVersion" => "The API group and version in which this object is written.",
        "kind" => "The kind of this object.",
        "metadata" => "The standard metadata.",
        "items" => "The objects in the list.",
        _ => return None,
    })
}
