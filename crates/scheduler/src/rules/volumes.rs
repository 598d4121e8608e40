//! Where a pod's PersistentVolumeClaims let it run.

use std::sync::Arc;

use foldhash::HashSet;
use skerry_reconcile::{
    Key,
    kinds::{AccessMode, Claim, ClaimPhase, NodeSummary, Placement, PodSummary, StorageClass, Volume},
};

use crate::{catalog::Catalog, cluster::Cluster, filter::Reason};

/// Holds a pod off every node.
#[derive(Debug, thiserror::Error)]
pub enum UnusableClaim {
    #[error("persistentvolumeclaim {0:?} not found")]
    Missing(Box<str>),
    #[error("waiting for ephemeral volume controller to create the persistentvolumeclaim {0:?}")]
    NotMadeYet(Box<str>),
    #[error("persistentvolumeclaim {0:?} is being deleted")]
    Terminating(Box<str>),
    #[error("persistentvolumeclaim {claim:?} bound to non-existent persistentvolume {volume:?}")]
    Lost { claim: Box<str>, volume: Box<str> },
    #[error("PVC {claim} was not created for pod {pod} (pod is not owner)")]
    Foreign { claim: Key, pod: Key },
    #[error("pod has unbound immediate PersistentVolumeClaims")]
    Unbound,
}

#[derive(Default)]
pub struct Volumes<'a> {
    /// Of the bound claims; `None` for one that is gone.
    bound: Vec<Option<&'a Volume>>,
    /// The smallest first.
    waiting: Vec<Waiting<'a>>,
    /// The volumes that those may get.
    free: Vec<&'a Volume>,
    /// The ReadWriteOncePod claims.
    exclusive: Vec<&'a Claim>,
    /// How often other pods use them.
    rivals: i64,
}

/// A claim that gets its volume only once a node is chosen.
struct Waiting<'a> {
    claim: &'a Arc<Claim>,
    class: &'a StorageClass,
    /// Chosen already, for another pod or in an earlier attempt.
    node: Option<&'a str>,
}

impl<'a> Volumes<'a> {
    pub fn new(
        pod: &PodSummary,
        placement: &Placement,
        cluster: &Cluster,
        catalog: &'a Catalog,
    ) -> Result<Self, UnusableClaim> {
        let claims = pod.claims.iter().map(|name| usable_claim(name, pod, placement, catalog));
        let mut claims = claims.collect::<Result<Vec<_>, _>>()?;
        claims.sort_by_key(|claim| (claim.spec.resources.requests.storage, claim.metadata.name.clone()));
        claims.dedup_by(|a, b| Arc::ptr_eq(a, b));

        let mut volumes = Self::default();
        for claim in claims {
            if is_exclusive(claim) {
                volumes.exclusive.push(claim);
                volumes.rivals += cluster.users_of(&claim.metadata.key());
            }
            let class = catalog.classes.get(&Key::cluster(claim.class())).filter(|class| class.waits_for_consumer());
            match (claim.volume(), class) {
                (Some(name), _) if claim.is_bound() => volumes.bound.push(catalog.volumes.get(&name).map(Arc::as_ref)),
                (None, Some(class)) => {
                    volumes.waiting.push(Waiting { claim, class, node: catalog.selected_node(claim) })
                }
                _ => return Err(UnusableClaim::Unbound),
            }
        }
        if !volumes.waiting.is_empty() {
            volumes.free = free_volumes(&volumes.waiting, cluster, catalog);
        }
        Ok(volumes)
    }

    pub fn count(&mut self, other: &PodSummary, change: i64) {
        for claim in self.exclusive.iter().filter(|claim| claim.metadata.namespace == other.metadata.namespace) {
            self.rivals += change * other.claims.iter().filter(|name| ***name == *claim.metadata.name).count() as i64;
        }
    }

    pub fn object(&self, node: &NodeSummary, reasons: &mut Vec<Reason<'_>>) {
        if self.rivals > 0 {
            return reasons.push(Reason::ClaimInUse);
        }
        reasons.extend(self.bound.iter().find_map(|volume| match volume {
            Some(volume) => (!volume.reachable_from(node)).then_some(Reason::VolumeElsewhere),
            None => Some(Reason::VolumeGone),
        }));
        let mut free = self.free.clone();
        let can_be_served = |Waiting { claim, class, node: chosen }: &Waiting<'_>| {
            chosen.is_none_or(|chosen| *chosen == *node.metadata.name)
                && (take_best(&mut free, claim, node) || (class.provisions() && class.allows(node)))
        };
        if !self.waiting.iter().all(can_be_served) {
            reasons.push(Reason::NoVolumeToBind);
        }
    }

    /// The claims that must be told the pod's node.
    pub fn awaiting_a_node(&self) -> Vec<Arc<Claim>> {
        self.waiting.iter().map(|each| each.claim).filter(|claim| claim.selected_node().is_none()).cloned().collect()
    }
}

pub fn depends_on(pod: &PodSummary, other: &PodSummary, catalog: &Catalog) -> bool {
    let namespace = &pod.metadata.namespace;
    let mut shared =
        pod.claims.iter().filter(|name| other.claims.contains(name) && other.metadata.namespace == *namespace);
    shared.any(|name| catalog.claims.get(&Key::new(namespace, name)).is_some_and(|claim| is_exclusive(claim)))
}

fn is_exclusive(claim: &Claim) -> bool {
    claim.spec.access_modes.contains(&AccessMode::ReadWriteOncePod)
}

fn usable_claim<'a>(
    name: &str,
    PodSummary { metadata: pod, .. }: &PodSummary,
    placement: &Placement,
    catalog: &'a Catalog,
) -> Result<&'a Arc<Claim>, UnusableClaim> {
    let key = Key::new(&pod.namespace, name);
    let is_ephemeral = placement.ephemeral_claims.iter().any(|ephemeral| **ephemeral == *name);
    Err(match catalog.claims.get(&key) {
        None if is_ephemeral => UnusableClaim::NotMadeYet(name.into()),
        None => UnusableClaim::Missing(name.into()),
        Some(claim) if claim.status.phase == ClaimPhase::Lost => {
            UnusableClaim::Lost { claim: name.into(), volume: claim.spec.volume_name.clone() }
        }
        Some(claim) if claim.metadata.is_deleting() => UnusableClaim::Terminating(name.into()),
        Some(claim) if is_ephemeral && !claim.metadata.is_controlled_by(pod) => {
            UnusableClaim::Foreign { claim: key, pod: pod.key() }
        }
        Some(claim) => return Ok(claim),
    })
}

/// The volumes that suit one of these claims, less those that the binder is about to give to others.
fn free_volumes<'a>(waiting: &[Waiting<'_>], cluster: &Cluster, catalog: &'a Catalog) -> Vec<&'a Volume> {
    let suits = |volume: &Volume| waiting.iter().any(|each| volume.can_satisfy(each.claim));
    if !catalog.volumes.all().any(suits) {
        return Vec::new();
    }
    let named: HashSet<_> = catalog.claims.all().map(|claim| &*claim.spec.volume_name).collect();
    let mut free: Vec<_> = catalog.volumes.all().filter(|volume| !named.contains(&*volume.metadata.name)).collect();
    let is_own = |claim: &Claim| waiting.iter().any(|each| std::ptr::eq(&**each.claim, claim));
    for claim in catalog.claims.all().filter(|claim| claim.spec.volume_name.is_empty() && !is_own(claim)) {
        if let Some(candidate) = catalog.selected_node(claim).and_then(|name| cluster.candidate(name)) {
            take_best(&mut free, claim, candidate.node);
        }
    }
    free.retain(|volume| suits(volume));
    free
}

/// Whether there was one.
fn take_best(free: &mut Vec<&Volume>, claim: &Claim, node: &NodeSummary) -> bool {
    let Some(best) = Volume::best_for(claim, free.iter().copied(), Some(node)) else { return false };
    free.retain(|volume| !std::ptr::eq(*volume, best));
    true
}
