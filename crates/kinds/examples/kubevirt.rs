//! Checks that each of KubeVirt's examples of a served kind is accepted, or refused for a named unsupported feature.
//!
//! Usage: `cargo run -p skerry-kinds --example kubevirt -- FOLDER`, where `FOLDER` holds `examples-v1` and
//! `examples-v1alpha2`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::Value;
use skerry_kinds::toolkit::Json;
use skerry_kinds::{Change, Resource, virt};
use skerry_schema::codec::yaml;
use skerry_schema::field::FieldErrors;

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).context("name the folder of examples")?);
    let mut resources = skerry_kinds::builtin();
    resources.retain(|resource| resource.group.ends_with(virt::GROUP));
    for version in ["examples-v1", "examples-v1alpha2"] {
        let (mut accepted, mut refused, mut failed) = (0, 0, 0);
        let paths: Vec<PathBuf> = fs::read_dir(folder.join(version))?.map_ok(|entry| entry.path()).try_collect()?;
        for path in paths.iter().sorted() {
            for object in read(path)? {
                let Some(resource) = resources.iter().find(|resource| object["kind"] == resource.kind) else {
                    continue;
                };
                let name = format!("{version}/{}", object.text("metadata.name"));
                match unsupported_features(resource, object) {
                    Ok(features) if features.is_empty() => accepted += 1,
                    Ok(features) => {
                        println!("{name} is refused for: {}", features.join(", "));
                        refused += 1;
                    }
                    Err(error) => {
                        eprintln!("{name} fails: {error:#}");
                        failed += 1;
                    }
                }
            }
        }
        println!("{version}: {accepted} accepted, {refused} refused by name, {failed} failed");
        ensure!(failed == 0 && accepted > 0, "the examples do not pass");
    }
    Ok(())
}

fn read(path: &Path) -> Result<Vec<Value>> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let documents = text.split("\n---\n").map(|document| yaml::decode(document.as_bytes()));
    documents.map_ok(|decoded| decoded.value).try_collect().with_context(|| format!("cannot parse {}", path.display()))
}

/// Creates an object as the API server would. Any other fault than an unsupported feature is an error.
fn unsupported_features(resource: &Resource, mut object: Value) -> Result<Vec<String>> {
    let api_version = object.text("apiVersion").to_owned();
    let version = resource.versions.iter().find(|known| api_version == format!("{}/{}", known.group, known.version));
    let version = version.with_context(|| format!("{api_version} is not served"))?;
    let unknown = version.schema.normalize(&mut object)?;
    ensure!(unknown.is_empty(), "unknown fields: {unknown:?}");
    if resource.namespaced {
        object.set("metadata.namespace", "default");
    }
    if let Some(view) = &version.view {
        view.to_stored(&mut object);
    }
    version.strategy.default(&mut object);
    version.strategy.prepare_create(&mut object);
    resource.versions[0].schema.normalize(&mut object)?;
    let mut errors = FieldErrors::default();
    version.strategy.validate(Change { new: &object, old: None, api_version: &api_version }, &mut errors);
    let features = errors.as_slice().iter().map(|error| {
        let message = error.to_string();
        let named = message.strip_suffix(virt::NOT_SUPPORTED).and_then(|start| start.rsplit(": ").next());
        named.map(str::to_owned).context(message)
    });
    features.process_results(|features| features.unique().collect())
}
