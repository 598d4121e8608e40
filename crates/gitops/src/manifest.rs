//! A rendered object, kept as text beside the little that every comparison reads.

use std::{hash::BuildHasher, sync::Arc};

use foldhash::quality::FixedState;
use serde_json::Value;
use skerry_kinds::toolkit::Json;
use skerry_reconcile::Labels;

use crate::annotations::Annotations;
use crate::secrets::encode_string_data;

pub const DEFINITION: &str = "CustomResourceDefinition";

/// What the server sets, and an exported manifest may still carry.
const SERVER_FIELDS: [&str; 7] = [
    "status",
    "metadata.creationTimestamp",
    "metadata.generation",
    "metadata.managedFields",
    "metadata.resourceVersion",
    "metadata.selfLink",
    "metadata.uid",
];

#[derive(Debug)]
pub struct Manifest {
    pub file: Arc<str>,
    pub api_version: Box<str>,
    pub kind: Arc<str>,
    pub namespace: Arc<str>,
    /// Empty for a hook that has only a `generateName`.
    pub name: Arc<str>,
    pub generate_name: Box<str>,
    annotations: Labels,
    /// The kind that this defines, if it is a CustomResourceDefinition.
    pub defines: Option<Box<Defined>>,
    pub hash: u64,
    json: Box<str>,
}

#[derive(Debug)]
pub struct Defined {
    pub group: String,
    pub kind: String,
    pub namespaced: bool,
}

impl Manifest {
    pub fn new(file: Arc<str>, mut object: Value) -> Result<Self, String> {
        let is_unnamed = object.text("metadata.name").is_empty();
        if object.text("apiVersion").is_empty() || object.text("kind").is_empty() {
            return Err(format!("{file}: a manifest needs an apiVersion and a kind"));
        }
        if is_unnamed && object.text("metadata.generateName").is_empty() {
            return Err(format!("{file}: a {} has no name", object.text("kind")));
        }
        let all = object.at("metadata.annotations");
        if !(all.is_null()
            || all.as_object().is_some_and(|all| all.values().all(|text| text.is_string() || text.is_null())))
        {
            return Err(format!(
                "{file}: the annotations of a {} must be strings; put numbers in quotes",
                object.text("kind")
            ));
        }
        SERVER_FIELDS.iter().for_each(|path| drop(object.unset(path)));
        encode_string_data(&mut object);
        let relevant = object.entries("metadata.annotations").filter(|(key, _)| Annotations::is_relevant(key));
        let annotations = relevant.filter_map(|(key, value)| Some((key, value.as_str()?))).collect();
        if is_unnamed && !Annotations(&annotations).is_hook() {
            return Err(format!("{file}: a {} has a generateName, which only hooks may have", object.text("kind")));
        }
        let json = object.to_string();
        Ok(Self {
            file,
            api_version: object.text("apiVersion").into(),
            kind: object.text("kind").into(),
            namespace: object.text("metadata.namespace").into(),
            name: object.text("metadata.name").into(),
            generate_name: object.text("metadata.generateName").into(),
            annotations,
            defines: (object["kind"] == DEFINITION).then(|| {
                let (group, kind) = (object.text("spec.group").into(), object.text("spec.names.kind").into());
                Box::new(Defined { group, kind, namespaced: object.text("spec.scope") != "Cluster" })
            }),
            hash: FixedState::default().hash_one(&json),
            json: json.into(),
        })
    }

    pub fn annotations(&self) -> Annotations<'_> {
        Annotations(&self.annotations)
    }

    pub fn group_version(&self) -> (&str, &str) {
        self.api_version.split_once('/').unwrap_or(("", &self.api_version))
    }

    pub fn to_value(&self) -> Value {
        serde_json::from_str(&self.json).expect("the text was written from a value")
    }
}
