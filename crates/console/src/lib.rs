//! The web console: its embedded pages, and signing in. Everything else it does through the public APIs.
#![forbid(unsafe_code)]

mod answer;
mod files;
mod links;
mod page;
mod session;

use std::sync::Arc;

use axum::response::IntoResponse;
use futures::future::BoxFuture;
use http::{HeaderValue, Method, StatusCode, header};
use parking_lot::Mutex;
use skerry_apiserver::{Caller, Extension, Request, Response};

use answer::{Refusal, Result};
use links::Links;
use session::Visit;

const PREFIX: &str = "/console/";

struct Console {
    has_applications: bool,
    links: Mutex<Links>,
}

/// The routes to add to the API server.
pub fn routes(has_applications: bool) -> Arc<dyn Extension> {
    Arc::new(Console { has_applications, links: Mutex::default() })
}

impl Extension for Console {
    fn claims(&self, request: &Request) -> bool {
        request.uri().path().starts_with(PREFIX) || page::is_wanted(request)
    }

    fn handle(self: Arc<Self>, caller: Caller, request: Request) -> BoxFuture<'static, Response> {
        Box::pin(async move {
            let mut response = self.answer(caller, request).await.into_response();
            let headers = response.headers_mut();
            headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
            // An image, opened on its own, is a document too.
            headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static("default-src 'none'"));
            headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
            headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
            response
        })
    }
}

impl Console {
    async fn answer(&self, caller: Caller, request: Request) -> Result<Response> {
        let (head, body) = request.into_parts();
        let Some(name) = head.uri.path().strip_prefix(PREFIX) else { return Ok(page::respond()) };
        let visit = Visit::receive(self, caller, &head, body);
        match (&head.method, name) {
            (&Method::GET, "session") => visit.await?.describe().await,
            (&Method::POST, "session") => visit.await?.sign_in().await,
            (&Method::DELETE, "session") => Ok(visit.await?.sign_out()),
            (&Method::POST, "links") => visit.await?.make_link().await,
            (&Method::GET | &Method::HEAD, name) if name != "links" => files::respond(name, &head.headers),
            _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this method is not allowed here")),
        }
    }
}
