//! Passing on a connection that switches protocols.

use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use super::Response;
use crate::error::{ApiError, Result};

/// Joins the client's connection to the one that gave `answer`, once the client has that too.
pub fn join_upgrades(client: Option<OnUpgrade>, answer: &mut Response) -> Result<()> {
    let client = client.ok_or_else(|| ApiError::bad_request("an upgrade needs HTTP/1.1"))?;
    let server = hyper::upgrade::on(answer);
    tokio::spawn(async move {
        if let Ok((client, server)) = tokio::try_join!(client, server) {
            // Either side may hang up at any time.
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server)).await;
        }
    });
    Ok(())
}
