//! The scripts, styles and images of the bundle.

use std::io::Read;

use axum::response::IntoResponse;
use flate2::read::GzDecoder;
use http::{HeaderMap, StatusCode, header};
use skerry_apiserver::Response;

use crate::answer::{Refusal, Result};

/// Names, and contents in gzip.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

pub fn respond(name: &str, request: &HeaderMap) -> Result<Response> {
    let found = FILES.iter().find(|(known, _)| *known == name);
    let &(_, gzip) = found.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "the console has no such file"))?;
    // The name of an asset holds a hash of its content.
    let caching = if name.starts_with("assets/") { "public, max-age=31536000, immutable" } else { "no-cache" };
    let headers =
        [(header::CONTENT_TYPE, media_type(name)), (header::CACHE_CONTROL, caching), (header::VARY, "Accept-Encoding")];
    if accepts_gzip(request) {
        return Ok((headers, [(header::CONTENT_ENCODING, "gzip")], gzip).into_response());
    }
    let mut plain = Vec::new();
    GzDecoder::new(gzip).read_to_end(&mut plain).expect("the build wrote gzip");
    Ok((headers, plain).into_response())
}

fn accepts_gzip(request: &HeaderMap) -> bool {
    let lines = request.get_all(header::ACCEPT_ENCODING).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).any(|offer| {
        let (coding, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let is_refused = weight.trim().strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0));
        coding.trim().eq_ignore_ascii_case("gzip") && !is_refused
    })
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next().unwrap_or_default() {
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "json" | "map" => "application/json",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "ico" => "image/x-icon",
        "woff2" => "font/woff2",
        "txt" | "md" => "text/plain; charset=utf-8",
        _ => "application/octet-stream",
    }
}
