//! The kinds that the server has, and which of them are watched.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use skerry_reconcile::{
    Resource,
    discovery::{self, Served, stored_group},
};

use crate::ObjectId;

/// What Argo CD's stock install leaves out, of the kinds that a cluster starts with: they change all the time.
const EXCLUDED: [(&str, &str); 4] =
    [("", "Endpoints"), ("", "Event"), ("coordination.k8s.io", "Lease"), ("discovery.k8s.io", "EndpointSlice")];

#[derive(Clone, Debug, PartialEq)]
pub struct KindInfo {
    /// In the version that was asked for.
    pub resource: Resource,
    pub stored_group: Arc<str>,
    pub namespaced: bool,
}

#[derive(Default)]
pub struct Catalog {
    pub served: Vec<Served>,
    /// Once each, in the preferred version.
    pub watched: Vec<Served>,
    pub api_versions: Arc<[String]>,
    /// Places in `served`, by the kind's name.
    by_kind: HashMap<String, Vec<usize>>,
}

impl Catalog {
    pub fn new(mut served: Vec<Served>) -> Self {
        // An entry that only carries subresources has no kind.
        served.retain(|kind| !kind.resource.kind.is_empty());
        let mut watched = discovery::stored(&served);
        watched.retain(|kind| !EXCLUDED.contains(&(kind.resource.group(), &kind.resource.kind)));
        let names = served.iter().flat_map(|Served { resource, .. }| {
            [resource.api_version.to_string(), format!("{}/{}", resource.api_version, resource.kind)]
        });
        let mut by_kind = HashMap::<_, Vec<_>>::default();
        for (at, kind) in served.iter().enumerate() {
            by_kind.entry(kind.resource.kind.to_string()).or_default().push(at);
        }
        Self { api_versions: names.sorted().dedup().collect(), served, watched, by_kind }
    }

    pub fn kind(&self, api_version: &str, kind: &str) -> Option<KindInfo> {
        let Served { resource, namespaced, .. } =
            self.named(kind).find(|served| served.resource.api_version == api_version)?;
        let stored_group = stored_group(resource.group(), kind).into();
        Some(KindInfo { resource: resource.clone(), stored_group, namespaced: *namespaced })
    }

    /// A kind that is not served counts as watched: it is known to have no objects.
    pub fn is_watched(&self, id: &ObjectId) -> bool {
        let mut versions = self.named(&id.kind).filter(|served| served.resource.group() == &*id.group);
        !EXCLUDED.contains(&(&id.group, &id.kind)) && versions.all(|served| served.persistent)
    }

    fn named(&self, kind: &str) -> impl Iterator<Item = &Served> {
        self.by_kind.get(kind).into_iter().flatten().map(|at| &self.served[*at])
    }
}
