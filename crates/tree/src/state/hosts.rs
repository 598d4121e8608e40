//! The machines that run an application's pods.

use std::{collections::BTreeMap, sync::Arc};

use itertools::izip;

use super::{Held, State};
use crate::{
    Host, HostResource, ObjectId,
    object::{Amounts, RESOURCE_NAMES},
};

/// What one application asks of one node.
#[derive(Default)]
pub struct Share {
    /// With the finished pods, as Argo CD counts.
    requested: Amounts,
    held: Amounts,
}

/// By node name.
pub fn shares<'g>(members: &[Held<'g>]) -> BTreeMap<&'g Arc<str>, Share> {
    let mut shares = BTreeMap::<_, Share>::new();
    for placement in members.iter().filter_map(|member| member.placement()) {
        let share = shares.entry(&placement.node).or_default();
        *share = Share { requested: share.requested.plus(placement.requests), held: share.held.plus(placement.held()) };
    }
    shares
}

impl State {
    /// `None` if no such Node exists.
    pub(super) fn host(&self, name: &str, share: &Share) -> Option<Host> {
        let machine = self.graph.get(&ObjectId::new("", "Node", "", name))?.machine()?;
        let neighbours = self.graph.requested_on(name).minus(share.held);
        let rows =
            izip!(RESOURCE_NAMES, share.requested.to_array(), neighbours.to_array(), machine.capacity.to_array());
        let resources = rows.map(|(name, requested_by_app, requested_by_neighbors, capacity)| HostResource {
            resource_name: name.into(),
            requested_by_app,
            requested_by_neighbors,
            capacity,
        });
        Some(Host {
            name: name.into(),
            resources_info: resources.filter(|resource| resource.capacity > 0).collect(),
            system_info: Some(machine.system_info.clone()),
            labels: self.node_labels.iter().filter_map(|key| Some((key.as_str(), machine.labels.get(key)?))).collect(),
        })
    }
}
