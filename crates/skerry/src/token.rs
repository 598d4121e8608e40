//! `skerry token`: the tokens with which machines join.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use clap::{Args, Subcommand};
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use skerry_agent::{Authority, JoinToken};
use skerry_apiserver::JOIN_TOKEN_TYPE;
use skerry_tree::printable;

use crate::connection::{Connection, block_on};
use crate::flags::lifetime;

const SECRETS: &str = "/api/v1/namespaces/kube-system/secrets";
const NAME_PREFIX: &str = "join-token-";

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Command {
    /// Print a command that makes another machine a node
    Create {
        /// How long machines can join with it
        #[arg(long, default_value = "24h", value_parser = lifetime, value_name = "DURATION")]
        ttl: Duration,
    },
    /// Show the tokens, and when they expire
    #[command(alias = "ls")]
    List,
    /// End a token early; machines that have joined stay
    #[command(alias = "rm")]
    Delete {
        /// As `list` shows it
        id: String,
    },
}

#[derive(Deserialize)]
struct Created {
    secret: String,
    authority: String,
    url: Option<String>,
}

pub fn run(Options { command, connection }: &Options, data_dir: &Path) -> anyhow::Result<()> {
    match command {
        Command::Create { ttl } => block_on(create(connection, data_dir, *ttl)),
        Command::List => block_on(list(connection, data_dir)),
        Command::Delete { id } => {
            ensure!(
                id.bytes().all(|byte| byte.is_ascii_hexdigit()),
                "{id:?} is not an id that `skerry token list` shows"
            );
            block_on(connection.ask(data_dir, Method::DELETE, &format!("{SECRETS}/{NAME_PREFIX}{id}"), Vec::new()))
                .map(drop)
        }
    }
}

async fn create(connection: &Connection, data_dir: &Path, ttl: Duration) -> anyhow::Result<()> {
    let request = json!({"validSeconds": ttl.as_secs()}).to_string().into();
    let answer = connection.ask(data_dir, Method::POST, "/skerry/v1/join-tokens", request).await;
    let Created { secret, authority, url } = serde_json::from_slice(&answer.context("cannot create a token")?)?;
    let token =
        JoinToken { authority: Authority::of_pem(&authority).context("the server has sent no authority")?, secret };
    let url = match url {
        Some(url) => url,
        None => {
            eprintln!(
                "The server knows no address at which other machines reach it; see --listen and --advertise-address."
            );
            connection.config(data_dir).await?.cluster_url.to_string()
        }
    };
    writeln!(
        io::stdout(),
        "{}",
        printable(&format!("skerry agent --server {} --token {token}", url.trim_end_matches('/')))
    )?;
    if io::stdout().is_terminal() {
        eprintln!(
            "Run it as root on each further machine. Whoever has it can join until {:.0}.",
            Timestamp::now() + ttl
        );
    }
    Ok(())
}

async fn list(connection: &Connection, data_dir: &Path) -> anyhow::Result<()> {
    let path = format!("{SECRETS}?fieldSelector=type%3D{JOIN_TOKEN_TYPE}");
    let secrets: Value = serde_json::from_slice(&connection.ask(data_dir, Method::GET, &path, Vec::new()).await?)?;
    writeln!(io::stdout(), "ID         EXPIRES")?;
    for secret in secrets["items"].as_array().into_iter().flatten() {
        let id = secret["metadata"]["name"].as_str().unwrap_or_default().trim_start_matches(NAME_PREFIX);
        let expiry = BASE64_STANDARD.decode(secret["data"]["expiration"].as_str().unwrap_or_default())?;
        match String::from_utf8_lossy(&expiry).parse::<Timestamp>() {
            Ok(expiry) if expiry > Timestamp::now() => writeln!(io::stdout(), "{id:10} {expiry}")?,
            _ => writeln!(io::stdout(), "{id:10} expired")?,
        }
    }
    Ok(())
}
