//! `skerry console`: prints a link that signs in to the web console.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::Context;
use http::Method;
use serde_json::Value;
use skerry_tree::printable;

use crate::connection::{Connection, block_on};

pub fn run(connection: &Connection, data_dir: &Path) -> anyhow::Result<()> {
    let link = block_on(link(connection, data_dir))?;
    writeln!(io::stdout(), "{link}")?;
    if io::stdout().is_terminal() {
        eprintln!("It works once, within five minutes. The browser will not know the cluster's certificate authority.");
    }
    Ok(())
}

async fn link(connection: &Connection, data_dir: &Path) -> anyhow::Result<String> {
    let server = connection.config(data_dir).await?.cluster_url.to_string();
    let answer =
        connection.ask(data_dir, Method::POST, "/console/links", Vec::new()).await.context("cannot get a link")?;
    let answer: Value = serde_json::from_slice(&answer)?;
    let code = answer["code"].as_str().context("the server has sent no link")?;
    // A browser sends no fragment, so the code reaches no log on its way.
    Ok(format!("{}/login#code={}", server.trim_end_matches('/'), printable(code)))
}
