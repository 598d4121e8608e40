//! Charts from repositories and OCI registries, by way of the real helm.

mod registry;
mod session;

use std::fs;
use std::sync::Arc;
use std::time::Instant;

pub use session::HelmSession;
use skerry_schema::codec::yaml;

use crate::Source;
use crate::error::{Problem, Result};
use crate::remote::{Remote, Transport};
use crate::run::Workshop;
use crate::snapshot::Snapshot;

const REPOSITORY_NAME: &str = "source";

pub struct Charts<'a> {
    pub workshop: &'a Workshop,
    pub remote: &'a Remote,
}

impl Charts<'_> {
    pub async fn resolve(&self, source: &Source, not_before: Instant) -> Result<String> {
        let wanted = match source.target_revision.trim() {
            "" | "HEAD" => "*",
            wanted => wanted,
        };
        if semver::Version::parse(wanted.trim_start_matches('v')).is_ok() {
            return Ok(wanted.to_owned());
        }
        let shelf = self.workshop.cache.shelf(self.remote);
        let key = format!("{}:{wanted}", source.chart);
        Ok(shelf.answers.since(&key, not_before, self.highest(source, wanted)).await?.to_string())
    }

    pub async fn check(&self) -> Result<()> {
        match &self.remote.transport {
            Transport::Oci(url) => registry::check(self.workshop, self.remote, url).await,
            _ => self.session(false).await.map(drop),
        }
    }

    pub async fn snapshot(&self, source: &Source, version: &str) -> Result<Arc<Snapshot>> {
        let shelf = self.workshop.cache.shelf(self.remote);
        shelf.snapshots.once(&format!("{}:{version}", source.chart), self.pull(source, version)).await
    }

    async fn highest(&self, source: &Source, range: &str) -> Result<Arc<str>> {
        let chart = self.reference(&source.chart)?;
        let session = self.session(passes_credentials(source)).await?;
        let shown = session.helm(&["show", "chart"]).args([&format!("--version={range}"), "--", &chart]).run().await?;
        let metadata = yaml::decode(&shown).map_err(|error| Problem::file("Chart.yaml", error))?.value;
        Ok(metadata["version"].as_str().ok_or_else(|| Problem::file("Chart.yaml", "it has no version"))?.into())
    }

    async fn pull(&self, source: &Source, version: &str) -> Result<Arc<Snapshot>> {
        let chart = self.reference(&source.chart)?;
        let session = self.session(passes_credentials(source)).await?;
        let folder = self.workshop.cache.folder().await?;
        let pull = session.helm(&["pull", "--untar"]).arg("--untardir").arg(&*folder);
        pull.args([&format!("--version={version}"), "--", &chart]).downloading_into(&folder, 0).run().await?;
        let root =
            fs::read_dir(&*folder)?.flatten().map(|entry| entry.path()).find(|dir| dir.join("Chart.yaml").exists());
        let root = root.ok_or_else(|| Problem::file(&source.chart, "the archive holds no chart"))?;
        Snapshot::seal(folder, root, Vec::new()).await
    }

    /// A session that has the repository's index, if it is one with an index.
    async fn session(&self, pass_credentials: bool) -> Result<HelmSession<'_>> {
        let session = HelmSession::new(self.workshop, &[(REPOSITORY_NAME, self.remote)], pass_credentials).await?;
        if matches!(self.remote.transport, Transport::Http(_)) {
            session.helm(&["repo", "update"]).complaining_on_stdout().run().await?;
        }
        Ok(session)
    }

    fn reference(&self, chart: &str) -> Result<String> {
        let is_word = |part: &str| {
            part.starts_with(|letter: char| letter.is_ascii_alphanumeric())
                && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
        };
        if !chart.split('/').all(is_word) {
            return Err(Problem::Invalid(format!("{chart:?} is no name of a chart")));
        }
        let is_registry = matches!(self.remote.transport, Transport::Oci(_));
        Ok(format!("{}/{chart}", if is_registry { &self.remote.location } else { REPOSITORY_NAME }))
    }
}

pub fn passes_credentials(source: &Source) -> bool {
    source.helm.as_ref().is_some_and(|helm| helm.pass_credentials)
}
