//! A kustomization, built by the real kustomize without plugins.

mod bases;
mod overrides;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use skerry_schema::codec::yaml;

use super::{Job, Manifest, is_set, manifest, settings};
use crate::error::{Problem, Result};
use crate::folder::blocking;
use crate::git;
use crate::snapshot::{Files, Snapshot};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn file_in(dir: &Path) -> Option<&'static str> {
    FILE_NAMES.into_iter().find(|name| dir.join(name).symlink_metadata().is_ok())
}

pub(super) async fn render(job: &Job<'_>) -> Result<Vec<Manifest>> {
    let original = &job.fetched.snapshot;
    let name = file_in(&job.dir).ok_or_else(|| original.problem(&job.dir.join(FILE_NAMES[0]), "no such file"))?;
    let file = original.relative(&job.dir).join(name).to_string_lossy().into_owned();
    let snapshot = if is_set(&job.source.kustomize) { overridden(job, name).await? } else { original.clone() };
    let dir = snapshot.root().join(original.relative(&job.dir));
    let (checked, start) = (snapshot.clone(), dir.clone());
    let has_remote_bases = blocking(move || bases::check(&checked, start)).await?;

    let mut session = git::session(job.workshop, &job.fetched.remote).await?;
    session.set("GIT_ALLOW_PROTOCOL", "https:http:ssh:git");
    let build = session.program("kustomize").arg("build").arg(&dir).rendering(snapshot.root());
    let output = match if has_remote_bases { build.downloading() } else { build }.run().await {
        Err(problem @ Problem::Failed { .. }) => return Err(Problem::file(file, problem)),
        output => output?,
    };
    blocking(move || manifest::rendered(&file, &String::from_utf8_lossy(&output))).await
}

/// A copy of the files in which the kustomization has the source's options.
async fn overridden(job: &Job<'_>, name: &str) -> Result<Arc<Snapshot>> {
    let original = &job.fetched.snapshot;
    let mut kustomization = settings::read(original, &job.dir, name)?;
    overrides::apply(job, &mut kustomization)?;
    let copy = original.copy(job.workshop.cache.folder().await?, Files::HardLinked).await?;
    let path = copy.root().join(original.relative(&job.dir)).join(name);
    fs::remove_file(&path)?;
    fs::write(&path, yaml::encode(&kustomization.into()))?;
    Ok(copy)
}
