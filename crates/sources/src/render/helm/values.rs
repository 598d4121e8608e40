//! The flags that give a chart its values, from the weakest to the strongest.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use skerry_schema::codec::yaml;
use walkdir::WalkDir;

use crate::error::{Problem, Result};
use crate::render::Job;
use crate::run::Session;
use crate::snapshot::Snapshot;
use crate::source::{Helm, HelmParameter};

const INLINE_VALUES: &str = "inline-values.yaml";

pub(super) fn flags(job: &Job<'_>, options: &Helm, session: &Session<'_>) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    for file in options.value_files.iter().map(|file| job.expand(file)) {
        if file.starts_with("https://") || file.starts_with("http://") {
            // Helm reads this flag as a line of CSV.
            flags.push(format!("--values=\"{}\"", file.replace('"', "%22")));
            continue;
        }
        for path in value_files(job, &file, options.ignore_missing_value_files)? {
            flags.push(format!("--values={}", link(session, flags.len(), &path)?));
        }
    }
    let inline = options.values_object.as_ref().map_or_else(|| options.values.clone().into_bytes(), yaml::encode);
    if !inline.is_empty() {
        session.write(INLINE_VALUES, inline)?;
        flags.push(format!("--values={INLINE_VALUES}"));
    }
    for parameter in &options.parameters {
        flags.push(parameter_flag(job, parameter)?);
    }
    for parameter in &options.file_parameters {
        let file = job.expand(&parameter.path);
        let (snapshot, base, path) = origin(job, &file)?;
        let linked = link(session, flags.len(), &snapshot.require(base, path)?)?;
        flags.push(format!("--set-file={}={linked}", checked(&parameter.name)?));
    }
    Ok(flags)
}

/// Gives a file a plain name in helm's working directory. Helm splits a path at commas and parses it as a URL.
fn link(session: &Session<'_>, number: usize, file: &Path) -> Result<String> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter), "_");
    let name = format!("{number}-{name}");
    symlink(file, session.home().join(&name))?;
    Ok(name)
}

fn value_files(job: &Job<'_>, file: &str, may_be_missing: bool) -> Result<Vec<PathBuf>> {
    let (snapshot, base, path) = origin(job, file)?;
    let found = match snapshot.find(base, path)? {
        Some(found) => vec![found],
        None if path.contains(['*', '?', '[']) => matches(snapshot, &snapshot.join(base, path)?)?,
        None => Vec::new(),
    };
    if found.is_empty() && !may_be_missing { Err(Problem::file(file, "no such values file")) } else { Ok(found) }
}

fn matches(snapshot: &Snapshot, pattern: &Path) -> Result<Vec<PathBuf>> {
    let pattern = snapshot.relative(pattern).to_string_lossy();
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    let glob = glob.map_err(|error| Problem::Invalid(error.to_string()))?.compile_matcher();
    let paths = WalkDir::new(snapshot.root()).sort_by_file_name().into_iter().flatten().map(|entry| entry.into_path());
    Ok(paths.filter(|path| glob.is_match(snapshot.relative(path)) && !path.is_dir()).collect())
}

/// The files that a path is in, the folder that it starts from, and the rest of it. `$NAME/` names another source.
fn origin<'a>(job: &'a Job<'_>, file: &'a str) -> Result<(&'a Snapshot, &'a Path, &'a str)> {
    let Some((name, path)) = file.strip_prefix('$').and_then(|file| file.split_once('/')) else {
        return Ok((&job.fetched.snapshot, &job.dir, file));
    };
    let mut lenders = job.siblings.iter().filter(|sibling| !name.is_empty() && sibling.source.reference == name);
    match (lenders.next(), lenders.next()) {
        (Some(lender), None) => Ok((&lender.snapshot, lender.snapshot.root(), path)),
        _ => Err(Problem::file(file, format!("exactly one source must have the ref {name:?}"))),
    }
}

fn parameter_flag(job: &Job<'_>, parameter: &HelmParameter) -> Result<String> {
    let value = job.expand(&parameter.value);
    let is_list = value.starts_with('{') && value.ends_with('}');
    let flag = if parameter.force_string { "--set-string" } else { "--set" };
    // Argo CD lets users escape commas themselves.
    Ok(format!(
        "{flag}={}={}",
        checked(&parameter.name)?,
        if is_list { value } else { as_text(&value.replace(r"\,", ",")) }
    ))
}

/// With these a name could carry an assignment of its own, such as one that reads any file of the server.
fn checked(name: &str) -> Result<&str> {
    if name.is_empty() || name.contains(['=', ',']) || name.ends_with('\\') {
        return Err(Problem::Invalid(format!("{name:?} is no name of a Helm parameter")));
    }
    Ok(name)
}

/// Escapes what helm would take for syntax.
fn as_text(value: &str) -> String {
    value.replace('\\', r"\\").replace(',', r"\,").replace('{', r"\{")
}
