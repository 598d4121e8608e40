//! Documents that clients fetch often and revalidate: discovery and OpenAPI.

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, header};

use super::{Response, response};

#[derive(Clone)]
pub struct Document {
    content_type: &'static str,
    body: Bytes,
    hash: String,
}

impl Document {
    pub fn new(content_type: &'static str, body: Vec<u8>) -> Self {
        let hash = hex::encode_upper(digest(&SHA256, &body));
        Self { content_type, body: body.into_boxed_slice().into(), hash }
    }

    pub fn respond(&self, request: &HeaderMap) -> Response {
        let tag = format!("\"{}\"", self.hash);
        let mut response = match request.get(header::IF_NONE_MATCH) {
            Some(known) if *known == tag => response(StatusCode::NOT_MODIFIED, self.content_type, ()),
            _ => response(StatusCode::OK, self.content_type, self.body.clone()),
        };
        let headers = response.headers_mut();
        headers.extend(HeaderValue::try_from(tag).map(|tag| (header::ETAG, tag)));
        headers.insert(header::VARY, HeaderValue::from_static("Accept"));
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache, private"));
        response
    }
}
