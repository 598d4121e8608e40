//! Requests that are one exchange with QEMU's monitor.

use axum::response::IntoResponse;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use skerry_qemu::Status;

use super::failed;
use crate::logs::Refusal;
use crate::vm::Guest;

pub async fn pause(guest: Guest) -> Result<(), Refusal> {
    conflict_if(is_paused(&guest).await?, "VMI is already paused")?;
    guest.monitor.pause().await.map_err(failed)
}

pub async fn unpause(guest: Guest) -> Result<(), Refusal> {
    conflict_if(!is_paused(&guest).await?, "VMI is not paused")?;
    guest.monitor.resume().await.map_err(failed)
}

pub async fn soft_reboot(guest: Guest) -> Result<(), Refusal> {
    conflict_if(is_paused(&guest).await?, "VMI is paused")?;
    guest.monitor.soft_reboot().await.map_err(failed)
}

pub async fn reset(guest: Guest) -> Result<(), Refusal> {
    guest.monitor.reset().await.map_err(failed)
}

pub async fn screenshot(guest: Guest) -> Result<impl IntoResponse, Refusal> {
    Ok(([(CONTENT_TYPE, "image/png")], guest.monitor.screenshot().await.map_err(failed)?))
}

/// QEMU also stops a guest by itself, as when a disk is full, and such a one is resumed in the same way.
async fn is_paused(guest: &Guest) -> Result<bool, Refusal> {
    Ok(!matches!(guest.monitor.status().await.map_err(failed)?, Status::Running))
}

fn conflict_if(wrong_state: bool, message: &str) -> Result<(), Refusal> {
    if wrong_state { Err((StatusCode::CONFLICT, message.to_owned())) } else { Ok(()) }
}
