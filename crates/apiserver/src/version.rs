//! A version, in the form of `/version`.

use http::StatusCode;
use serde_json::{Value, json};

use crate::wire::{Response, response};

pub fn respond(version: &str) -> Response {
    response(StatusCode::OK, "application/json", format!("{:#}\n", info(version)))
}

pub fn info(version: &str) -> Value {
    let mut numbers = version.trim_start_matches('v').split('.');
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    // Python's client requires every one of these.
    json!({
        "major": numbers.next(),
        "minor": numbers.next(),
        "gitVersion": version,
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "",
        "goVersion": "",
        "compiler": "rustc",
        "platform": format!("linux/{architecture}"),
    })
}
