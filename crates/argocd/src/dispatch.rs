//! From a request to its handler. Nothing but an anonymous method gets past here without a user.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use futures::future::BoxFuture;
use http::request::Parts;
use serde_json::Value;
use skerry_apiserver::{Caller, Extension};

use crate::call::{Call, Visit};
use crate::credential::Credential;
use crate::server::Server;
use crate::services::webhook;
use crate::status::{Code, Result};
use crate::table::{Handler, Method};
use crate::transport::{self, Answer, Transport};

/// Room for an application with the manifests of a local sync, which must fit in the store.
const MAX_BODY: usize = 3 << 20;
const MAX_ANONYMOUS_BODY: usize = 16 << 10;

impl Extension for Server {
    fn claims(&self, request: &Request) -> bool {
        transport::claims(request.uri().path(), request.headers())
    }

    fn handle(self: Arc<Self>, caller: Caller, request: Request) -> BoxFuture<'static, Response> {
        Box::pin(async move {
            let (head, mut body) = request.into_parts();
            let transport = Transport::of(&head);
            let method = transport.find(&head);
            let outcome = if head.method == http::Method::POST && head.uri.path() == webhook::PATH {
                webhook::receive(&self, &head.headers, &mut body).await.map(Answer::One)
            } else {
                let (credential, headers) = (Credential::of(&head.headers), head.headers.clone());
                let visit = Visit { server: self, caller, credential, headers, message: Value::Null };
                answer(visit, &transport, method, &head, &mut body).await
            };
            if outcome.is_err() {
                transport::discard(body).await;
            }
            transport.respond(method, outcome)
        })
    }
}

async fn answer(
    mut visit: Visit,
    transport: &Transport,
    method: Option<&'static Method>,
    head: &Parts,
    body: &mut Body,
) -> Result<Answer> {
    let Some(method) = method else {
        visit.authenticate().await?;
        let path = head.uri.path();
        return Err(Code::Unimplemented.because(format_args!("{} {path:.200} is not implemented", head.method)));
    };
    if method.is_write() {
        visit.credential.check_origin(head)?;
    }
    let mut read = async |limit| transport.decode(method, head, &transport::read_body(body, limit).await?);
    match method.handler {
        Handler::Anonymous(handler) => {
            visit.message = read(MAX_ANONYMOUS_BODY).await?;
            Ok(Answer::One(handler(visit).await?.into()))
        }
        Handler::Unary(handler) => handler(admit(visit, method, read(MAX_BODY)).await?).await.map(Answer::One),
        Handler::Stream(handler) => handler(admit(visit, method, read(MAX_BODY)).await?).await.map(Answer::Many),
    }
}

/// Reads the message only once the caller is known.
async fn admit(mut visit: Visit, method: &Method, message: impl Future<Output = Result<Value>>) -> Result<Call> {
    let user = visit.authenticate().await?;
    if method.is_write() {
        visit.credential.check_media_type(&visit.headers)?;
    }
    visit.message = message.await?;
    Ok(Call { visit: Arc::new(visit), user })
}
