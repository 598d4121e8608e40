//! Why a node does not fit, in the words that users and their tools know from upstream.

use std::{collections::BTreeMap, fmt};

#[derive(Clone, Copy)]
pub enum Reason<'a> {
    PinnedElsewhere,
    Cordoned,
    Untolerated,
    NotSelected,
    PortsTaken,
    TooManyPods,
    Insufficient { resource: &'a str, even_if_empty: bool },
    ClaimInUse,
    VolumeElsewhere,
    VolumeGone,
    NoVolumeToBind,
    MissingTopologyLabel,
    Skewed,
    Affinity,
    AntiAffinity,
    OthersAntiAffinity,
    PreemptionUnhelpful,
    NoVictims,
}

impl Reason<'_> {
    /// Preemption can help only with these.
    pub fn is_caused_by_other_pods(&self) -> bool {
        self.is_lack_of_room()
            || matches!(self, Self::ClaimInUse | Self::Skewed | Self::AntiAffinity | Self::OthersAntiAffinity)
    }

    pub fn is_lack_of_room(&self) -> bool {
        matches!(self, Self::PortsTaken | Self::TooManyPods | Self::Insufficient { even_if_empty: false, .. })
    }
}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PinnedElsewhere => "node(s) didn't satisfy plugin(s) [NodeAffinity]",
            Self::Cordoned => "node(s) were unschedulable",
            Self::Untolerated => "node(s) had untolerated taint(s)",
            Self::NotSelected => "node(s) didn't match Pod's node affinity/selector",
            Self::PortsTaken => "node(s) didn't have free ports for the requested pod ports",
            Self::TooManyPods => "Too many pods",
            Self::Insufficient { resource, .. } => return write!(f, "Insufficient {resource}"),
            Self::ClaimInUse => {
                "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by \
                 another pod"
            }
            Self::VolumeElsewhere => "node(s) didn't match PersistentVolume's node affinity",
            Self::VolumeGone => "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
            Self::NoVolumeToBind => "node(s) didn't find available persistent volumes to bind",
            Self::MissingTopologyLabel => {
                "node(s) didn't match pod topology spread constraints (missing required label)"
            }
            Self::Skewed => "node(s) didn't match pod topology spread constraints",
            Self::Affinity => "node(s) didn't match pod affinity rules",
            Self::AntiAffinity => "node(s) didn't match pod anti-affinity rules",
            Self::OthersAntiAffinity => "node(s) didn't satisfy existing pods anti-affinity rules",
            Self::PreemptionUnhelpful => "Preemption is not helpful for scheduling",
            Self::NoVictims => "No preemption victims found for incoming pod",
        })
    }
}

pub fn explain(nodes: usize, reasons: &[Reason<'_>]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    reasons.iter().for_each(|reason| *counts.entry(reason.to_string()).or_default() += 1);
    let mut parts: Vec<_> = counts.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
    parts.sort();
    format!("0/{nodes} nodes are available: {}.", parts.join(", "))
}
