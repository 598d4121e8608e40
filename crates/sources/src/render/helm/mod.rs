//! A chart, rendered by the real `helm template`.

mod dependencies;
mod values;

use std::path::{Path, PathBuf};

use super::{Job, Manifest, manifest};
use crate::error::{Problem, Result};
use crate::folder::blocking;
use crate::source::Helm;

/// What helm prints before each document, followed by the template's path.
const DOCUMENT_START: &str = "\n---\n# Source: ";

pub(super) async fn render(job: &Job<'_>) -> Result<Vec<Manifest>> {
    let options = job.source.helm.clone().unwrap_or_default();
    if !matches!(options.version.as_str(), "" | "v3" | "3") {
        return Err(Problem::Unsupported(format!("Helm version {}", options.version)));
    }
    job.fetched.snapshot.refuse_submodules(|path| {
        ["charts", "crds", "templates"].iter().any(|part| path.starts_with(job.dir.join(part)))
    })?;
    let snapshot = dependencies::complete(job).await?;
    let chart = job.fetched.snapshot.relative(&job.dir).to_owned();
    let session = job.workshop.session().await?;
    let helm = session.program("helm").arg("template").args(flags(job, &options));
    let helm = helm.args(values::flags(job, &options, &session)?);
    // A `$ref` in the chart's schema can name any file.
    let sources = job.siblings.iter().chain([job.fetched]).map(|source| source.snapshot.root());
    let helm = helm.reading_only(sources.chain([snapshot.root()]).collect());
    let release = or(&options.release_name, job.context.app_name);
    let output = helm.args(["--", release]).arg(snapshot.root().join(&chart)).rendering(snapshot.root()).run().await?;
    blocking(move || split(&chart, &String::from_utf8_lossy(&output))).await
}

fn flags(job: &Job<'_>, options: &Helm) -> Vec<String> {
    let context = job.context;
    let apis = if options.api_versions.is_empty() { context.api_versions } else { &options.api_versions };
    let texts = [
        ("namespace", or(&options.namespace, context.namespace)),
        ("kube-version", or(&options.kube_version, context.kube_version)),
    ];
    let texts = texts.into_iter().chain(apis.iter().map(|api| ("api-versions", api.as_str())));
    let switches = [
        ("--include-crds", !options.skip_crds),
        ("--skip-tests", options.skip_tests),
        ("--skip-schema-validation", options.skip_schema_validation),
    ];
    let switches = switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned());
    texts.filter(|(_, text)| !text.is_empty()).map(|(flag, text)| format!("--{flag}={text}")).chain(switches).collect()
}

fn or<'a>(given: &'a str, default: &'a str) -> &'a str {
    if given.is_empty() { default } else { given }
}

/// Gives each manifest the path of its template.
fn split(chart: &Path, output: &str) -> Result<Vec<Manifest>> {
    let output = format!("\n{}", output.strip_suffix('\n').unwrap_or(output));
    let mut parts = output.split(DOCUMENT_START);
    let mut manifests =
        manifest::rendered(&chart.join("Chart.yaml").to_string_lossy(), parts.next().unwrap_or_default())?;
    for part in parts {
        let (template, text) = part.split_once('\n').unwrap_or((part, ""));
        // The path starts with the chart's name, which need not be its folder's.
        let file: PathBuf = chart.iter().chain(Path::new(template).iter().skip(1)).collect();
        // The separator took the last line's end, which a block scalar keeps.
        manifests.extend(manifest::rendered(&file.to_string_lossy(), &format!("{text}\n"))?);
    }
    Ok(manifests)
}
