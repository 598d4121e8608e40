//! A node's part in moving a guest. [`skerry_reconcile::kinds::migration`] has the rules.

mod channel;
mod trust;

use std::net::SocketAddrV4;
use std::sync::Arc;
use std::time::Duration;

use axum::BoxError;
use skerry_qemu::Status;
use skerry_qemu::migration::{self as qemu, Lane};
use skerry_reconcile::kinds::NodeSummary;
use skerry_reconcile::kinds::migration::{Order, Stage, Step};
use skerry_reconcile::{Key, Projection};
use tokio::net::TcpListener;

use self::channel::{Outlet, Terms};
use self::trust::Trust;
use super::{Guest, Record};
use crate::context::Context;

const RETRY: Duration = Duration::from_secs(1);

/// Does what `order` says. After a restart of the node it is called again with the same order.
pub async fn follow(context: &Context, guest: &Guest, record: &Record, order: &Order, report: impl Fn(Stage)) {
    let (migration, images) = (order.id.to_string(), record.images.clone());
    let terms = Terms { migration, images, is_emulated: record.emulation.is_some() };
    let outcome = match &order.step {
        Step::Receive { node } => receive(context, guest, node, terms, &report).await,
        Step::Send { node, address } => send(context, guest, node, *address, terms).await.map(|()| report(Stage::Sent)),
        Step::Take | Step::Keep => return report(settle(guest, &order.step).await),
    };
    outcome.unwrap_or_else(|cause| report(Stage::Failed(cause.to_string())));
}

async fn trust(context: &Context, node: &str) -> Result<Arc<Trust>, BoxError> {
    let peer: NodeSummary = context.api.get(&NodeSummary::RESOURCE, &Key::cluster(node)).await?.parse()?;
    Ok(Trust::new(&context.key, peer.identity().ok_or("the other node has no key")?)?)
}

async fn receive(
    context: &Context,
    guest: &Guest,
    node: &str,
    terms: Terms,
    report: &impl Fn(Stage),
) -> Result<(), BoxError> {
    if guest.monitor.status().await? == Status::Paused {
        report(Stage::Received);
        return Ok(());
    }
    let acceptor = trust(context, node).await?.acceptor()?;
    // The bridge is reached through the pod network, so no further port must be open between the machines.
    let listener = TcpListener::bind((context.network.gateway(), 0)).await?;
    qemu::listen(&guest.monitor).await?;
    report(Stage::Listening(SocketAddrV4::new(context.network.gateway(), listener.local_addr()?.port())));
    let arrival = async {
        qemu::arrival(&guest.monitor).await?;
        report(Stage::Received);
        // The source has yet to hear QEMU say so.
        std::future::pending().await
    };
    tokio::select! {
        failure = arrival => failure,
        error = channel::receive(listener, acceptor, terms, guest.sockets.clone()) => Err(error.into()),
    }
}

async fn send(
    context: &Context,
    guest: &Guest,
    node: &str,
    address: SocketAddrV4,
    terms: Terms,
) -> Result<(), BoxError> {
    if guest.monitor.status().await? != Status::Running {
        return Err("the guest is not running".into());
    }
    let outlet = Outlet { connector: trust(context, node).await?.connector()?, address, terms };
    outlet.open(None).await.map_err(|cause| format!("cannot send to the node {node}: {cause}"))?;
    let (disks, memory) = (Lane::Disks.listen(&guest.sockets)?, Lane::Memory.listen(&guest.sockets)?);
    let failure: BoxError = tokio::select! {
        sent = qemu::send(&guest.monitor) => match sent {
            Ok(()) => return Ok(()),
            Err(error) => error.into(),
        },
        error = outlet.forward(Lane::Disks, disks) => error.into(),
        error = outlet.forward(Lane::Memory, memory) => error.into(),
    };
    // Nobody has been told that the guest was sent, so it need not wait for a server to say that it stays.
    settle(guest, &Step::Keep).await;
    Err(failure)
}

/// Insists, since the guest stands still until this is done.
async fn settle(guest: &Guest, step: &Step) -> Stage {
    while let Err(error) = match step {
        Step::Take => qemu::take(&guest.monitor).await,
        _ => qemu::keep(&guest.monitor).await,
    } {
        tracing::warn!(%error, "cannot end a migration");
        tokio::time::sleep(RETRY).await;
    }
    Stage::Settled
}
