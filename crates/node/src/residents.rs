//! The pods that use the machine now, for those who measure them.

use std::sync::Arc;

use skerry_runtime::Task;

use crate::pod::spec::Container;
use crate::pod::{Pod, View};
use crate::pods::Pods;

pub struct Resident {
    pub pod: Arc<Pod>,
    view: View,
}

/// Those that have not ended for good.
pub fn of(pods: &Pods) -> Vec<Resident> {
    let active = pods.list().into_iter().filter(|(pod, _)| !pod.status.phase.is_final());
    active.map(|(pod, view)| Resident { pod, view: view.borrow().clone() }).collect()
}

impl Resident {
    /// The latest run of each container that has had one.
    pub fn runs(&self) -> impl Iterator<Item = (&Container, &Task)> {
        self.pod
            .containers()
            .filter_map(|container| Some((container, self.view.get(&container.name)?.latest.as_ref()?)))
    }

    pub fn running(&self) -> impl Iterator<Item = (&Container, &Task)> {
        self.runs().filter(|(_, task)| !task.has_ended())
    }
}
