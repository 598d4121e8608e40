//! Keeps a kustomization within its repository.
//!
//! Kustomize confines the files of a kustomization to its folder, and the bases of a remote one to its clone, but
//! lets a local one take any folder of the machine as a base.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::file_in;
use crate::error::Result;
use crate::render::settings;
use crate::snapshot::Snapshot;

/// Follows all local bases, and tells whether any entry is not a local one.
pub fn check(snapshot: &Snapshot, start: PathBuf) -> Result<bool> {
    let mut has_remote_bases = false;
    let mut seen = HashSet::from([start.clone()]);
    let mut pending = vec![start];
    while let Some(dir) = pending.pop() {
        let Some(name) = file_in(&dir) else { continue };
        let fields = settings::read(snapshot, &dir, name)?;
        // Every list is looked at, because kustomize also takes `Resources` and other spellings of its keys.
        let entries = fields.values().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
        for entry in entries {
            match find(snapshot, &dir, entry).map_err(|cause| snapshot.problem(&dir.join(name), cause))? {
                Some(base) if base.is_dir() && seen.insert(base.clone()) => pending.push(base),
                Some(_) => {}
                None => has_remote_bases = true,
            }
        }
    }
    Ok(has_remote_bases)
}

fn find(snapshot: &Snapshot, dir: &Path, entry: &str) -> Result<Option<PathBuf>, String> {
    if entry.starts_with('/') || entry.to_lowercase().trim_start_matches("git::").starts_with("file:") {
        return Err(format!("{entry}: the path leads outside the repository"));
    }
    // An entry of several lines is a patch or a transformer, and may hold what no message should.
    snapshot.find(dir, entry).map_err(|problem| match entry.contains('\n') {
        true => "an entry leads outside the repository".to_owned(),
        false => problem.to_string(),
    })
}
