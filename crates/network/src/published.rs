//! Which nodes' addresses a LoadBalancer Service or an Ingress shows. Each node adds its own, and removes those of
//! nodes that are no longer ready.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use skerry_reconcile::kinds::NodeSummary;
use skerry_reconcile::{Informer, Informers, Subscription};

pub(crate) struct Publishers {
    pub own: Ipv4Addr,
    nodes: Informer<NodeSummary>,
}

impl Publishers {
    pub async fn open(informers: &Informers, own: Ipv4Addr) -> Self {
        let nodes = informers.get::<NodeSummary>();
        nodes.synced().await;
        Self { own, nodes }
    }

    /// Calls `changed` when [`Self::wanted`] may have another answer.
    pub fn subscribe(&self, changed: impl Fn() + Send + Sync + 'static) -> Subscription {
        self.nodes.subscribe(move |change| {
            let [old, new] = [change.old, change.new].map(|node| node.map(|node| (node.is_ready(), node.address())));
            if old != new {
                changed();
            }
        })
    }

    /// What should stand in place of `shown`, in order.
    pub fn wanted<'a>(&self, shown: impl Iterator<Item = &'a str>, is_served_here: bool) -> Vec<Ipv4Addr> {
        let nodes = self.nodes.list();
        let addresses =
            |is_ready| nodes.iter().filter(move |node| node.is_ready() == is_ready).filter_map(|node| node.address());
        let mut wanted = BTreeSet::from_iter(shown.filter_map(|address| address.parse().ok()));
        wanted = addresses(true).filter(|address| *address != self.own && wanted.contains(address)).collect();
        // The others would only remove it again.
        let is_down =
            addresses(false).any(|address| address == self.own) && addresses(true).all(|address| address != self.own);
        wanted.extend((is_served_here && !is_down).then_some(self.own));
        wanted.into_iter().collect()
    }
}
