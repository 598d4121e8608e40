//! Asks the API server which kinds it serves.

use foldhash::HashSet;
use serde::Deserialize;

use crate::{Api, ApiError, Meta, OwnerReference, Resource};

/// One document for all groups: few calls, and no group can vanish between two of them.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
/// Groups that only show another group's objects.
const VIEWS: [&str; 2] = ["extensions", "events.k8s.io"];

#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    pub resource: Resource,
    pub namespaced: bool,
    /// Whether it can be listed, watched and deleted, unlike a review or a metric.
    pub persistent: bool,
    pub deletes_collections: bool,
}

#[derive(Deserialize)]
struct Groups {
    items: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: Meta,
    /// The preferred one first.
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    resources: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    resource: String,
    response_kind: ResponseKind,
    scope: String,
    verbs: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseKind {
    kind: String,
}

/// Every kind in every version that has it; within a group, the preferred version first.
pub async fn served(api: &Api) -> Result<Vec<Served>, ApiError> {
    let mut kinds = Vec::new();
    for root in ["/api", "/apis"] {
        let Groups { items } = api.get_path(root, AGGREGATED).await?.parse()?;
        kinds.extend(items.into_iter().flat_map(Group::served));
    }
    Ok(kinds)
}

/// The kinds that can be listed, watched and deleted, once each, in the best version that has them.
pub fn stored(served: &[Served]) -> Vec<Served> {
    let mut seen = HashSet::default();
    let own = served.iter().filter(|kind| kind.persistent && !VIEWS.contains(&kind.resource.group()));
    own.filter(|kind| seen.insert((kind.resource.group(), &kind.resource.plural))).cloned().collect()
}

/// The group that holds the objects which `group` shows.
pub fn stored_group<'a>(group: &'a str, kind: &str) -> &'a str {
    match (group, kind) {
        ("extensions", "DaemonSet" | "Deployment" | "ReplicaSet") => "apps",
        ("extensions", "Ingress" | "NetworkPolicy") => "networking.k8s.io",
        ("events.k8s.io", "Event") => "",
        _ => group,
    }
}

impl Group {
    fn served(self) -> Vec<Served> {
        let group = &*self.metadata.name;
        let mut kinds = Vec::new();
        for Version { version, resources } in self.versions {
            let api_version = if group.is_empty() { version } else { format!("{group}/{version}") };
            kinds.extend(resources.into_iter().map(|entry| entry.served(&api_version)));
        }
        kinds
    }
}

impl Entry {
    fn served(self, api_version: &str) -> Served {
        let allows = |verb| self.verbs.iter().any(|allowed| allowed == verb);
        Served {
            namespaced: self.scope == "Namespaced",
            persistent: ["list", "watch", "delete"].into_iter().all(allows),
            deletes_collections: allows("deletecollection"),
            resource: Resource {
                api_version: api_version.to_owned().into(),
                kind: self.response_kind.kind.into(),
                plural: self.resource.into(),
            },
        }
    }
}

impl Served {
    /// Whether an ownerReference names this kind, in any version or through a view.
    pub fn is_named_by(&self, owner: &OwnerReference) -> bool {
        let named = owner.api_version.split_once('/').map_or("", |(group, _)| group);
        *self.resource.kind == *owner.kind && stored_group(named, &owner.kind) == self.resource.group()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_stored_kind_counts_once() {
        let kept = |plural| json!({"resource": plural, "verbs": ["list", "watch", "delete"]});
        let versions = json!([
            {"version": "v2", "resources": [kept("both"), {"resource": "reviews", "verbs": ["create"]}]},
            {"version": "v1", "resources": [kept("both"), kept("retired")]},
        ]);
        let cases = [
            ("", vec!["/api/v2/both", "/api/v1/retired"]),
            ("example.com", vec!["/apis/example.com/v2/both", "/apis/example.com/v1/retired"]),
            ("extensions", vec![]),
        ];
        for (name, expected) in cases {
            let group: Group =
                serde_json::from_value(json!({"metadata": {"name": name}, "versions": versions})).unwrap();
            let paths: Vec<_> = stored(&group.served()).iter().map(|kind| kind.resource.collection_path("")).collect();
            assert_eq!(paths, expected);
        }
    }
}
