//! How the subcommands that are clients reach the server.

use std::path::{Path, PathBuf};

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig};

#[derive(Debug, clap::Args)]
pub struct Connection {
    /// The credentials [default: $KUBECONFIG, else the data directory's, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl Connection {
    pub async fn config(&self, data_dir: &Path) -> anyhow::Result<kube::Config> {
        let kubeconfig = self.read(data_dir).context("cannot read a kubeconfig; name one with --kubeconfig")?;
        Ok(kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?)
    }

    fn read(&self, data_dir: &Path) -> anyhow::Result<Kubeconfig> {
        if let Some(file) = &self.kubeconfig {
            return Ok(Kubeconfig::read_from(file)?);
        }
        let own = data_dir.join("kubeconfig");
        Ok(match Kubeconfig::from_env()? {
            Some(named) => named,
            None if own.exists() => Kubeconfig::read_from(own)?,
            None => Kubeconfig::read()?,
        })
    }
}
