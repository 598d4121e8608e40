//! Asks the API server which kinds it stores.

use foldhash::HashSet;
use futures::future::try_join_all;
use serde::Deserialize;
use skerry_reconcile::{Api, ApiError, Resource};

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
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    name: String,
    /// The preferred one first.
    versions: Vec<Version>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    group_version: String,
}

#[derive(Deserialize)]
struct Listing {
    resources: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    kind: String,
    namespaced: bool,
    verbs: Vec<String>,
}

/// Every kind that can be listed, watched and deleted, once, in the best version that has it.
pub async fn discover(api: &Api) -> Result<Vec<Served>, ApiError> {
    let Groups { groups } = api.get_path("/apis", "application/json").await?.parse()?;
    let stored = groups.into_iter().filter(|group| !VIEWS.contains(&&*group.name));
    let named = stored.flat_map(|group| group.versions).map(|version| ("apis", version.group_version));
    let versions: Vec<_> = [("api", "v1".to_owned())].into_iter().chain(named).collect();
    let mut calls = Vec::new();
    for (root, version) in &versions {
        calls.push(served_in(api, root, version));
    }
    let mut kinds: Vec<_> = try_join_all(calls).await?.into_iter().flatten().collect();
    let mut seen = HashSet::default();
    kinds.retain(|kind| seen.insert((kind.resource.group().to_owned(), kind.resource.plural.clone())));
    Ok(kinds)
}

async fn served_in(api: &Api, root: &str, api_version: &str) -> Result<Vec<Served>, ApiError> {
    let Listing { resources } = api.get_path(&format!("/{root}/{api_version}"), "application/json").await?.parse()?;
    let served = resources.into_iter().filter_map(|entry| {
        let allows = |verb| entry.verbs.iter().any(|allowed| allowed == verb);
        ["list", "watch", "delete"].into_iter().all(allows).then(|| Served {
            namespaced: entry.namespaced,
            deletes_collections: allows("deletecollection"),
            resource: Resource {
                api_version: api_version.to_owned().into(),
                kind: entry.kind.into(),
                plural: entry.name.into(),
            },
        })
    });
    Ok(served.collect())
}
