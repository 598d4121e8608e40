//! A service account's token that lasts no longer than its pod.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::json;
use skerry_reconcile::{Api, ApiError, Key, Resource};

use super::super::Pod;
use super::spec::Token;

const ACCOUNTS: Resource = Resource::new("v1", "ServiceAccount", "serviceaccounts");

pub struct Issued {
    pub token: String,
    pub renew_at: Timestamp,
}

#[derive(Deserialize)]
struct Answer {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: String,
    expiration_timestamp: Timestamp,
}

pub async fn request(api: &Api, pod: &Pod, spec: &Token) -> Result<Issued, ApiError> {
    let request = json!({
        "apiVersion": "authentication.k8s.io/v1",
        "kind": "TokenRequest",
        "spec": {
            "audiences": Vec::from_iter(Some(&spec.audience).filter(|audience| !audience.is_empty())),
            "expirationSeconds": spec.expiration_seconds,
            "boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": pod.meta.name, "uid": pod.meta.uid},
        },
    });
    let account = Key::new(&pod.meta.namespace, &pod.spec.service_account_name);
    let Answer { status } = api.post(&ACCOUNTS, &account, "token", &request).await?.parse()?;
    Ok(Issued { token: status.token, renew_at: renewal(Timestamp::now(), status.expiration_timestamp) })
}

/// After four fifths of its life, or a day. The lower bound keeps a wrong clock from causing a flood of requests.
fn renewal(now: Timestamp, expiry: Timestamp) -> Timestamp {
    now + (expiry.duration_since(now) / 5 * 4).clamp(SignedDuration::from_secs(10), SignedDuration::from_hours(24))
}

#[cfg(test)]
mod tests {
    use super::super::super::fixture::at;
    use super::*;

    #[test]
    fn a_token_is_renewed_well_before_it_expires() {
        for (expiry, renewed) in [(1600, 1480), (31_000_000, 87_400), (0, 1010)] {
            assert_eq!(renewal(at(1000), at(expiry)), at(renewed));
        }
    }
}
