//! `skerry console`: prints a link that signs in to the web console.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, bail};
use kube::client::Body;
use serde_json::Value;
use skerry_tree::printable;

use crate::connection::Connection;

pub fn run(connection: &Connection, data_dir: &Path) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let link = runtime.block_on(link(connection, data_dir))?;
    writeln!(io::stdout(), "{link}")?;
    if io::stdout().is_terminal() {
        eprintln!("It works once, within five minutes. The browser will not know the cluster's certificate authority.");
    }
    Ok(())
}

async fn link(connection: &Connection, data_dir: &Path) -> anyhow::Result<String> {
    let config = connection.config(data_dir).await?;
    let server = config.cluster_url.to_string();
    let request = http::Request::post("/console/links").body(Body::empty())?;
    let response = kube::Client::try_from(config)?.send(request).await.context(format!("cannot reach {server}"))?;
    let status = response.status();
    let answer: Value = serde_json::from_slice(&response.into_body().collect_bytes().await?).unwrap_or_default();
    let Some(code) = answer["code"].as_str().filter(|_| status.is_success()) else {
        bail!("cannot get a link: {}", printable(answer["message"].as_str().unwrap_or(status.as_str())));
    };
    // A browser sends no fragment, so the code reaches no log on its way.
    Ok(format!("{}/login#code={}", server.trim_end_matches('/'), printable(code)))
}
