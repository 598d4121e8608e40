//! Checks that every view of a Kubernetes kind loses nothing of the fixtures in k8s.io/api's `testdata/HEAD`.
//!
//! Usage: `cargo run -p skerry-kinds --example views -- FOLDER`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use skerry_kinds::toolkit::Json;
use skerry_kinds::{Resource, Version, View, virt};
use skerry_schema::codec::json;

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).context("name the folder of fixtures")?);
    let (mut passed, mut failed) = (0, 0);
    for resource in skerry_kinds::builtin()
        .into_iter()
        .filter(|resource| ![virt::GROUP, skerry_kinds::argo::GROUP].contains(&&*resource.group))
    {
        for version in &resource.versions {
            let Some(view) = &version.view else { continue };
            match check(&folder, &resource, version, view.as_ref()) {
                Ok(()) => passed += 1,
                Err(error) => {
                    eprintln!("{}/{} {}: {error:#}", version.group, version.version, resource.kind);
                    failed += 1;
                }
            }
        }
    }
    println!("{passed} views passed, {failed} failed");
    ensure!(failed == 0 && passed > 0, "the views do not pass");
    Ok(())
}

fn check(folder: &Path, resource: &Resource, version: &Version, view: &dyn View) -> Result<()> {
    let current = &resource.versions[0];
    let sent = read(folder, version, &resource.kind)?;
    let mut object = sent.clone();
    view.to_stored(&mut object);
    normalize(current, &mut object)?;
    view.to_view(&mut object);
    normalize(version, &mut object)?;
    compare(&sent, &object)
}

fn read(folder: &Path, version: &Version, kind: &str) -> Result<Value> {
    let group = if version.group.is_empty() { "core" } else { &version.group };
    let path = folder.join(format!("{group}.{}.{kind}.json", version.version));
    let mut object = json::decode(&fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?)?.value;
    object.unset("apiVersion");
    object.unset("kind");
    Ok(object)
}

fn normalize(version: &Version, object: &mut Value) -> Result<()> {
    let pruned = version.schema.normalize(object)?;
    ensure!(pruned.is_empty(), "{} has no place for {pruned:?}", version.version);
    Ok(())
}

fn compare(want: &Value, got: &Value) -> Result<()> {
    match (want, got) {
        _ if want == got => Ok(()),
        (Value::Object(left), Value::Object(right)) => {
            left.keys().chain(right.keys()).try_for_each(|key| compare(&want[key], &got[key]).context(key.clone()))
        }
        _ => bail!("{want} became {got}"),
    }
}
