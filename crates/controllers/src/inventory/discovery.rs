//! Asks the API server which kinds it stores.

use foldhash::HashSet;
use serde::Deserialize;
use skerry_reconcile::{Api, ApiError, Meta, Resource};

/// One document for all groups: few calls, and no group can vanish between two of them.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
/// Groups that only show another group's objects.
const VIEWS: [&str; 2] = ["extensions", "events.k8s.io"];

#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    pub resource: Resource,
    pub namespaced: bool,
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

/// Every kind that can be listed, watched and deleted, once, in the best version that has it.
pub async fn discover(api: &Api) -> Result<Vec<Served>, ApiError> {
    let mut kinds = Vec::new();
    for root in ["/api", "/apis"] {
        let Groups { items } = api.get_path(root, AGGREGATED).await?.parse()?;
        kinds.extend(items.into_iter().flat_map(Group::stored));
    }
    Ok(kinds)
}

impl Group {
    fn stored(self) -> Vec<Served> {
        let group = &*self.metadata.name;
        if VIEWS.contains(&group) {
            return Vec::new();
        }
        let mut kinds = Vec::new();
        for Version { version, resources } in self.versions {
            let api_version = if group.is_empty() { version } else { format!("{group}/{version}") };
            kinds.extend(resources.into_iter().filter_map(|entry| entry.served(&api_version)));
        }
        let mut seen = HashSet::default();
        kinds.retain(|kind| seen.insert(kind.resource.plural.clone()));
        kinds
    }
}

impl Entry {
    fn served(self, api_version: &str) -> Option<Served> {
        let allows = |verb| self.verbs.iter().any(|allowed| allowed == verb);
        ["list", "watch", "delete"].into_iter().all(allows).then(|| Served {
            namespaced: self.scope == "Namespaced",
            deletes_collections: allows("deletecollection"),
            resource: Resource {
                api_version: api_version.to_owned().into(),
                kind: self.response_kind.kind.into(),
                plural: self.resource.into(),
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_stored_kind_counts_once() {
        let stored = |plural| json!({"resource": plural, "verbs": ["list", "watch", "delete"]});
        let versions = json!([
            {"version": "v2", "resources": [stored("both"), {"resource": "reviews", "verbs": ["create"]}]},
            {"version": "v1", "resources": [stored("both"), stored("retired")]},
        ]);
        let cases = [
            ("", vec!["/api/v2/both", "/api/v1/retired"]),
            ("example.com", vec!["/apis/example.com/v2/both", "/apis/example.com/v1/retired"]),
            ("extensions", vec![]),
        ];
        for (name, expected) in cases {
            let group: Group =
                serde_json::from_value(json!({"metadata": {"name": name}, "versions": versions})).unwrap();
            let paths: Vec<_> = group.stored().iter().map(|kind| kind.resource.collection_path("")).collect();
            assert_eq!(paths, expected);
        }
    }
}
