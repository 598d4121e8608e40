//! The files in a repository that say how to render it.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value, json};
use skerry_schema::codec::yaml;

use super::manifest;
use crate::Source;
use crate::error::{Problem, Result};
use crate::snapshot::Snapshot;

const MAX_BYTES: u64 = 4 << 20;

/// The fields of a YAML file, which are none if it is absent or empty.
pub fn read(snapshot: &Snapshot, dir: &Path, name: &str) -> Result<Map<String, Value>> {
    let Some(path) = snapshot.find(dir, name)? else { return Ok(Map::new()) };
    let file = snapshot.relative(&path).to_string_lossy();
    if path.metadata()?.len() > MAX_BYTES {
        return Err(Problem::file(file, format!("it is larger than {MAX_BYTES} bytes")));
    }
    let bytes = fs::read(&path).map_err(|error| Problem::file(&file, error))?;
    let decoded =
        yaml::decode(manifest::text(&file, &bytes)?.as_bytes()).map_err(|error| Problem::file(&file, error))?;
    match (decoded.value, decoded.duplicates.first()) {
        // Another reader might take the other value, and so follow a path that was not checked.
        (_, Some(key)) => Err(Problem::file(file, format!("{key} is given twice"))),
        (Value::Object(fields), _) => Ok(fields),
        (Value::Null, _) => Ok(Map::new()),
        _ => Err(Problem::file(file, "it holds no map")),
    }
}

/// Applies `.argocd-source.yaml` and then `.argocd-source-APP.yaml`, which may change only the tools' options.
pub fn with_overrides(source: &Source, snapshot: &Snapshot, dir: &Path, app_name: &str) -> Result<Source> {
    let mut source = source.clone();
    for name in [".argocd-source.yaml".to_owned(), format!(".argocd-source-{}.yaml", app_name.replace('/', "_"))] {
        let mut overrides = read(snapshot, dir, &name)?;
        overrides.retain(|key, _| ["helm", "kustomize", "directory", "plugin"].contains(&key.as_str()));
        if !overrides.is_empty() {
            let mut merged = json!(source);
            json_patch::merge(&mut merged, &overrides.into());
            let mistyped = |_| snapshot.problem(&dir.join(&name), "an option has a value of the wrong type");
            source = serde_json::from_value(merged).map_err(mistyped)?;
        }
    }
    Ok(source)
}
