//! A folder of YAML and JSON files.

use std::fs;
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use serde_json::Value;
use walkdir::WalkDir;

use super::manifest::{self, Manifest, has_extension};
use crate::error::{Problem, Result};
use crate::snapshot::Snapshot;
use crate::source::{Directory, Jsonnet};

const SKIP_MARKER: &str = "+argocd:skip-file-rendering";

pub fn render(snapshot: &Snapshot, dir: &Path, options: &Directory, limit: u64) -> Result<Vec<Manifest>> {
    if options.jsonnet != Jsonnet::default() {
        return Err(Problem::Unsupported("Jsonnet".into()));
    }
    let selection = Selection { include: glob(&options.include)?, exclude: glob(&options.exclude)? };
    let within = |path: &Path| path.strip_prefix(dir).map(Path::to_owned);
    snapshot.refuse_submodules(|path| options.recurse && within(path).is_ok_and(|path| selection.may_enter(&path)))?;
    let (mut manifests, mut bytes) = (Vec::new(), 0);
    for entry in
        WalkDir::new(dir).min_depth(1).max_depth(if options.recurse { usize::MAX } else { 1 }).sort_by_file_name()
    {
        let path = entry?.into_path();
        if !within(&path).is_ok_and(|path| selection.takes(&path)) || path.is_dir() {
            continue;
        }
        bytes += path.metadata().map_err(|_| snapshot.broken_link(&path))?.len();
        if bytes > limit {
            return Err(Problem::TooLarge { what: "the size of the manifests", limit });
        }
        manifests.extend(read(&snapshot.relative(&path).to_string_lossy(), &fs::read(&path)?)?);
    }
    Ok(manifests)
}

struct Selection {
    include: Option<GlobMatcher>,
    exclude: Option<GlobMatcher>,
}

impl Selection {
    fn takes(&self, file: &Path) -> bool {
        ["yaml", "yml", "json", "jsonnet"].iter().any(|extension| has_extension(file, extension))
            && self.include.as_ref().is_none_or(|include| include.is_match(file))
            && !self.excludes(file)
    }

    fn may_enter(&self, dir: &Path) -> bool {
        !self.excludes(&dir.join("*"))
    }

    fn excludes(&self, path: &Path) -> bool {
        self.exclude.as_ref().is_some_and(|exclude| exclude.is_match(path))
    }
}

/// As in Argo CD, `*` matches slashes too.
fn glob(pattern: &str) -> Result<Option<GlobMatcher>> {
    let build = || GlobBuilder::new(pattern).empty_alternates(true).build().map(|glob| glob.compile_matcher());
    (!pattern.is_empty()).then(build).transpose().map_err(|error| Problem::Invalid(error.to_string()))
}

/// YAML files that hold something else, such as values, are passed over. A manifest with a mistake must not be, or
/// its object would be pruned.
fn read(file: &str, bytes: &[u8]) -> Result<Vec<Manifest>> {
    let text = manifest::text(file, bytes)?;
    if text.contains(SKIP_MARKER) {
        return Ok(Vec::new());
    }
    if has_extension(file, "jsonnet") {
        return Err(Problem::file(file, "Jsonnet is not supported"));
    }
    let is_yaml = !has_extension(file, "json");
    match manifest::documents(file, &text) {
        Ok(documents) if is_yaml && !documents.iter().any(|(_, value)| is_meant_as_manifest(value)) => Ok(Vec::new()),
        Ok(documents) => manifest::collect(file, documents),
        Err(_) if is_yaml && !mentions_manifest(&text) => Ok(Vec::new()),
        Err(problem) => Err(problem),
    }
}

fn is_meant_as_manifest(document: &Value) -> bool {
    let has = |key| document.get(key).is_some();
    match document {
        Value::Array(items) => items.iter().any(|item| item.get("apiVersion").is_some() && is_meant_as_manifest(item)),
        Value::String(text) => mentions_manifest(text),
        _ => has("kind") || (has("apiVersion") && has("metadata")),
    }
}

fn mentions_manifest(text: &str) -> bool {
    ["apiVersion", "kind", "metadata"].iter().all(|key| text.contains(key))
}
