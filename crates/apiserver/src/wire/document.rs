//! Documents that clients fetch often and revalidate: discovery and OpenAPI.

use std::io::{self, BufWriter, Read, Write};

use aws_lc_rs::digest::{SHA256, digest};
use axum::body::Body;
use bytes::{Buf, Bytes};
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use http::{HeaderMap, HeaderValue, StatusCode, header};

use super::media::accepts_gzip;
use super::{Response, response};

const CHUNK: usize = 32 << 10;

#[derive(Clone)]
pub struct Document {
    content_type: &'static str,
    body: Bytes,
    is_gzip: bool,
    hash: String,
}

impl Document {
    pub fn new(content_type: &'static str, body: Vec<u8>) -> Self {
        let hash = hex::encode_upper(digest(&SHA256, &body));
        Self { content_type, body: body.into_boxed_slice().into(), is_gzip: false, hash }
    }

    /// A large document, which is compressed as it is written and never held whole.
    pub fn compressed(
        content_type: &'static str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Self> {
        let mut out = BufWriter::with_capacity(CHUNK, GzEncoder::new(Vec::new(), Compression::new(2)));
        write(&mut out)?;
        Ok(Self { is_gzip: true, ..Self::new(content_type, out.into_inner()?.finish()?) })
    }

    pub fn respond(&self, request: &HeaderMap) -> Response {
        let sends_gzip = self.is_gzip && accepts_gzip(request);
        let tag = format!("\"{}{}\"", self.hash, if sends_gzip { "-gzip" } else { "" });
        let mut response = match request.get(header::IF_NONE_MATCH) {
            Some(known) if *known == tag => response(StatusCode::NOT_MODIFIED, self.content_type, ()),
            _ if self.is_gzip && !sends_gzip => response(StatusCode::OK, self.content_type, self.inflate()),
            _ => response(StatusCode::OK, self.content_type, self.body.clone()),
        };
        let has_body = response.status() == StatusCode::OK;
        let headers = response.headers_mut();
        if sends_gzip && has_body {
            headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        headers.extend(HeaderValue::try_from(tag).map(|tag| (header::ETAG, tag)));
        headers.insert(header::VARY, HeaderValue::from_static("Accept, Accept-Encoding"));
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache, private"));
        response
    }

    fn inflate(&self) -> Body {
        let mut decoder = GzDecoder::new(self.body.clone().reader());
        Body::from_stream(futures::stream::iter(std::iter::from_fn(move || {
            let mut chunk = Vec::with_capacity(CHUNK);
            let length = decoder.by_ref().take(CHUNK as u64).read_to_end(&mut chunk);
            length.map(|length| (length > 0).then_some(chunk)).transpose()
        })))
    }
}
