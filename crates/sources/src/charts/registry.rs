//! Tries the credentials for an OCI registry.

use url::Url;

use super::HelmSession;
use crate::error::{Problem, Result};
use crate::remote::Remote;
use crate::run::Workshop;

/// Asks for a chart that is not there. A registry says so only to those whom it lets in.
pub async fn check(workshop: &Workshop, remote: &Remote, url: &Url) -> Result<()> {
    let session = HelmSession::new(workshop, &[("", remote)], false).await?;
    let absent = format!("{}/connection-check", remote.location);
    match session.helm(&["show", "chart", "--version=0.0.0"]).args(["--", &absent]).run().await {
        Err(Problem::Failed { complaint, .. }) if is_answer(&complaint, url, remote.login().is_some()) => Ok(()),
        outcome => outcome.map(drop),
    }
}

/// Public registries deny that which does not exist, so without credentials a denial counts as an answer too.
fn is_answer(complaint: &str, url: &Url, has_login: bool) -> bool {
    let complaint = complaint.replace(url.authority(), "");
    let says = |phrase: &str| complaint.contains(phrase);
    says(": not found") || says("code 403") || (!has_login && says("code 401"))
}
