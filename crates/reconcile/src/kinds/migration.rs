//! How the controller and two nodes move a guest. The controller gives orders in an annotation of each of the two pods,
//! and their nodes report in a condition.
//!
//! The target never runs the guest before it is told to [`Step::Take`] it. The source, once it has [`Stage::Sent`] it,
//! never does again unless it is told to [`Step::Keep`] it. One write to the instance decides which of these is said.

use std::{net::SocketAddrV4, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::Meta;

/// The name of both the annotation and the condition.
pub const MIGRATION: &str = "skerry.dev/migration";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Order {
    /// The uid of the VirtualMachineInstanceMigration.
    pub id: Arc<str>,
    #[serde(flatten)]
    pub step: Step,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(tag = "step", rename_all = "lowercase")]
pub enum Step {
    /// Await the guest from this node.
    Receive {
        node: Arc<str>,
    },
    Send {
        node: Arc<str>,
        address: SocketAddrV4,
    },
    Take,
    Keep,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Listening(SocketAddrV4),
    Received,
    Sent,
    /// The guest has been taken or kept.
    Settled,
    Failed(String),
}

impl Order {
    pub fn of(pod: &Meta) -> Option<Self> {
        serde_json::from_str(pod.annotations.get(MIGRATION)?).ok()
    }

    /// Whether the pod only holds a copy of a guest that runs elsewhere, or still may.
    pub fn is_to_receive(pod: &Meta) -> bool {
        matches!(Self::of(pod), Some(Self { step: Step::Receive { .. }, .. }))
    }
}

impl Stage {
    /// The condition's reason and message.
    pub fn describe(&self, id: &str) -> (&'static str, String) {
        match self {
            Self::Listening(address) => ("Listening", format!("{id}: {address}")),
            Self::Received => ("Received", id.into()),
            Self::Sent => ("Sent", id.into()),
            Self::Settled => ("Settled", id.into()),
            Self::Failed(cause) => ("Failed", format!("{id}: {cause}")),
        }
    }

    /// `None` for a condition that is about another migration.
    pub fn parse(id: &str, reason: &str, message: &str) -> Option<Self> {
        let detail = message.strip_prefix(id)?.trim_start_matches(": ");
        Some(match reason {
            "Listening" => Self::Listening(detail.parse().ok()?),
            "Received" => Self::Received,
            "Sent" => Self::Sent,
            "Settled" => Self::Settled,
            _ => Self::Failed(detail.into()),
        })
    }
}
