//! What a pod without a node asks for.

use std::iter;

use skerry_reconcile::kinds::{NodeRules, NodeSummary, Placement, PodSummary};

use crate::{
    catalog::Catalog,
    cluster::Cluster,
    rules::{Affinity, Spread, UnusableClaim, Volumes},
};

/// Whatever depends on the whole cluster is counted here, once, so that judging a node takes a few lookups.
pub struct Request<'a> {
    pub pod: &'a PodSummary,
    pub placement: &'a Placement,
    pub cluster: &'a Cluster,
    pub catalog: &'a Catalog,
    pub volumes: Volumes<'a>,
    pub spread: Spread<'a>,
    pub affinity: Affinity<'a>,
}

impl<'a> Request<'a> {
    pub fn new(
        pod: &'a PodSummary,
        placement: &'a Placement,
        cluster: &'a Cluster,
        catalog: &'a Catalog,
    ) -> Result<Self, UnusableClaim> {
        Ok(Self {
            volumes: Volumes::new(pod, placement, cluster, catalog)?,
            spread: Spread::required(pod, placement, cluster),
            affinity: Affinity::new(pod, cluster, catalog),
            pod,
            placement,
            cluster,
            catalog,
        })
    }

    pub fn rules(&self) -> &'a NodeRules {
        &self.placement.rules
    }

    /// Corrects the counts as if another pod came to a node, with a `change` of 1, or left it, with -1.
    pub fn suppose(&mut self, other: &'a PodSummary, node: &'a NodeSummary, change: i64) {
        self.volumes.count(other, change);
        self.spread.suppose(other, node, change);
        self.affinity.count(other, iter::once((node, change)));
    }
}
