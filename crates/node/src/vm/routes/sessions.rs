//! The serial console and the screen.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Response;
use http::StatusCode;
use http::request::Parts;
use serde::Deserialize;
use skerry_runtime::Attachment;
use skerry_runtime::log::{Follower, Stream};
use skerry_streams::{Accepted, Writer, plain};

use super::seats::Seats;
use super::{Shared, failed};
use crate::logs::Refusal;
use crate::streams::{copy_input, refused, switch};
use crate::vm::Guest;

pub async fn console(shared: State<Arc<Shared>>, guest: Guest, mut request: Parts) -> Result<Response, Refusal> {
    let accepted = plain::accept(&mut request).map_err(refused)?;
    let Attachment { stdin, output, .. } = Attachment::open(&guest.task, true).await.map_err(failed)?;
    seat(&shared.consoles, &guest, false, accepted, |session| {
        session.run(|client| copy_input(Some(client), stdin), |client| copy_serial_output(output, client))
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VncOptions {
    #[serde(default)]
    preserve_session: bool,
}

pub async fn vnc(
    shared: State<Arc<Shared>>,
    guest: Guest,
    options: Query<VncOptions>,
    mut request: Parts,
) -> Result<Response, Refusal> {
    let accepted = plain::accept(&mut request).map_err(refused)?;
    let screen = guest.sockets.vnc().await.map_err(failed)?;
    seat(&shared.screens, &guest, options.preserve_session, accepted, |session| session.relay(screen))
}

/// This comes last, so that a request that fails evicts nobody.
fn seat<Served: Future<Output = ()> + Send>(
    seats: &Seats,
    guest: &Guest,
    only_if_free: bool,
    accepted: Accepted<plain::Session>,
    serve: impl FnOnce(plain::Session) -> Served + Send + 'static,
) -> Result<Response, Refusal> {
    let taken = || (StatusCode::SERVICE_UNAVAILABLE, "another client is connected, and is to be preserved".to_owned());
    let seat = seats.take(guest.task.id().clone(), only_if_free).ok_or_else(taken)?;
    Ok(switch(accepted, |session| seat.hold_during(serve(session))))
}

/// Standard error is QEMU's own.
async fn copy_serial_output(mut log: Follower, client: Writer) {
    while let Ok(Some(pieces)) = log.next().await {
        for (_, piece) in pieces.into_iter().filter(|(stream, _)| *stream == Stream::Stdout) {
            let _gone = client.send(piece).await;
        }
    }
}
