//! `skerry tree`: draws an application's objects and their health.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, bail};
use futures::{AsyncBufReadExt, TryStreamExt};
use http_body_util::BodyExt;
use kube::client::Body;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use skerry_tree::{Tree, printable};

use crate::connection::{Connection, block_on};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(Debug, clap::Args)]
pub struct Options {
    /// The application: NAME, or NAMESPACE/NAME for one outside argocd
    #[arg(value_name = "APP", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    app: String,
    /// Draw it again whenever it changes
    #[arg(long, short)]
    watch: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(options: &Options, data_dir: &Path) -> anyhow::Result<()> {
    match block_on(show(options, data_dir)) {
        // A reader that stops early, such as `head`, is no error.
        Err(error) if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) => Ok(()),
        outcome => outcome,
    }
}

async fn show(options: &Options, data_dir: &Path) -> anyhow::Result<()> {
    let mut config = options.connection.config(data_dir).await?;
    // An application that does not change sends nothing.
    config.read_timeout = None;
    let unreachable = format!("cannot reach {}", config.cluster_url);
    let request = http::Request::get(path(options)).body(Body::empty())?;
    let response = kube::Client::try_from(config)?.send(request).await.context(unreachable)?;
    if !response.status().is_success() {
        let status = response.status();
        let body = serde_json::from_slice(&response.into_body().collect_bytes().await?).unwrap_or_default();
        return Err(refusal(&options.app, &body, status.as_str()));
    }
    if options.watch {
        return follow(&options.app, response.into_body()).await;
    }
    let tree = serde_json::from_slice(&response.into_body().collect_bytes().await?);
    Ok(io::stdout().write_all(draw(&tree.context("cannot read the tree")?).as_bytes())?)
}

async fn follow(app: &str, body: Body) -> anyhow::Result<()> {
    let mut lines = body.into_data_stream().map_err(io::Error::other).into_async_read().lines();
    let (before, after) = if io::stdout().is_terminal() { (CLEAR_SCREEN, "") } else { ("", "\n") };
    let mut shown = String::new();
    while let Some(line) = lines.try_next().await.context("the connection was lost")? {
        let mut frame: Value = serde_json::from_str(&line).context("cannot read the stream")?;
        let Some(tree) = frame.get_mut("result") else { return Err(refusal(app, &frame, "no tree")) };
        let text = draw(&serde_json::from_value(tree.take()).context("cannot read the tree")?);
        // Much that a tree holds is not drawn.
        if text != shown {
            io::stdout().write_all(format!("{before}{text}{after}").as_bytes())?;
            shown = text;
        }
    }
    bail!("the server has ended the stream of {app}")
}

fn path(options: &Options) -> String {
    let escape = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
    let (name, query) = match options.app.split_once('/') {
        Some((namespace, name)) => (name, format!("?appNamespace={}", escape(namespace))),
        None => (&*options.app, String::new()),
    };
    let stream = if options.watch { "stream/" } else { "" };
    format!("/api/v1/{stream}applications/{}/resource-tree{query}", escape(name))
}

/// A stream wraps its errors in `error`; a single answer does not.
fn refusal(app: &str, answer: &Value, fallback: &str) -> anyhow::Error {
    let message = answer["error"]["message"].as_str().or(answer["message"].as_str()).unwrap_or(fallback);
    // The API does not tell the two apart, so that names stay private.
    let hint = if message == "permission denied" { ", or there is no such application" } else { "" };
    anyhow::anyhow!("cannot show {app}: {}{hint}", printable(message))
}

fn draw(tree: &Tree) -> String {
    tree.draw(io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()))
}
