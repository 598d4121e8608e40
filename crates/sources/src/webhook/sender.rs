//! How each git host names its events and proves itself.

use aws_lc_rs::{constant_time, digest, hmac};
use http::HeaderMap;

pub struct Sender {
    event_header: &'static str,
    push_events: &'static [&'static str],
    pub secret_key: &'static str,
    proof: Proof,
}

/// Each names the header that holds it.
enum Proof {
    /// HMAC-SHA256 of the body.
    Signature(&'static str),
    /// The secret itself.
    Token(&'static str),
}

/// Gitea also sends the headers of Gogs and GitHub, so the order matters.
static SENDERS: [Sender; 5] = [
    Sender {
        event_header: "x-gitea-event",
        push_events: &["push"],
        secret_key: "webhook.gogs.secret",
        proof: Proof::Signature("x-gitea-signature"),
    },
    Sender {
        event_header: "x-gogs-event",
        push_events: &["push"],
        secret_key: "webhook.gogs.secret",
        proof: Proof::Signature("x-gogs-signature"),
    },
    Sender {
        event_header: "x-github-event",
        push_events: &["push"],
        secret_key: "webhook.github.secret",
        proof: Proof::Signature("x-hub-signature-256"),
    },
    Sender {
        event_header: "x-gitlab-event",
        push_events: &["Push Hook", "Tag Push Hook"],
        secret_key: "webhook.gitlab.secret",
        proof: Proof::Token("x-gitlab-token"),
    },
    Sender {
        event_header: "x-event-key",
        push_events: &["repo:refs_changed"],
        secret_key: "webhook.bitbucketserver.secret",
        proof: Proof::Signature("x-hub-signature"),
    },
];

impl Sender {
    pub fn of(headers: &HeaderMap) -> Option<&'static Self> {
        SENDERS.iter().find(|sender| headers.contains_key(sender.event_header))
    }

    pub fn announces_push(&self, headers: &HeaderMap) -> bool {
        self.push_events.iter().any(|event| headers[self.event_header] == event)
    }

    pub fn is_proven(&self, headers: &HeaderMap, body: &[u8], secret: &str) -> bool {
        match self.proof {
            Proof::Signature(header) => headers.get(header).is_some_and(|given| signs(given.as_bytes(), body, secret)),
            Proof::Token(header) => headers.get(header).is_some_and(|given| equals(given.as_bytes(), secret)),
        }
    }
}

fn signs(signature: &[u8], body: &[u8], secret: &str) -> bool {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let tag = hex::decode(signature.strip_prefix(b"sha256=").unwrap_or(signature));
    tag.is_ok_and(|tag| hmac::verify(&key, body, &tag).is_ok())
}

/// Compares digests, so that the time reveals not even the length.
fn equals(token: &[u8], secret: &str) -> bool {
    let [token, secret] = [token, secret.as_bytes()].map(|text| digest::digest(&digest::SHA256, text));
    constant_time::verify_slices_are_equal(token.as_ref(), secret.as_ref()).is_ok()
}
