//! The rules that depend on more than the node in question.

mod affinity;
mod spread;
mod volumes;

pub use affinity::Affinity;
use skerry_reconcile::kinds::PodSummary;
use skerry_schema::selector::LabelSelector;
pub use spread::Spread;
pub use volumes::{UnusableClaim, Volumes};

use crate::catalog::Catalog;

/// Whether the coming or going of `other` can change on which nodes these rules allow `pod`.
pub fn depends_on(pod: &PodSummary, other: &PodSummary, catalog: &Catalog) -> bool {
    affinity::depends_on(pod, other, catalog)
        || spread::depends_on(pod, other)
        || volumes::depends_on(pod, other, catalog)
}

fn selects(selector: Option<&LabelSelector>, pod: &PodSummary) -> bool {
    selector.is_some_and(|selector| selector.matches(|key| pod.metadata.labels.get(key)))
}
