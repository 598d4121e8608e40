//! Establishes CustomResourceDefinitions, and deletes the objects of those that are on their way out.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::try_join_all;
use http::Method;
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};
use skerry_custom::CLEANUP_FINALIZER;
use tokio_util::task::AbortOnDropHandle;

use super::{Follower, RETRY_PAUSE, patch, send};
use crate::Server;
use crate::catalog::{DEFINITIONS, Definition};
use crate::error::Result;
use crate::storage::{Collection, Object, Parts, Span};
use crate::value::{ValueExt, format_time};
use crate::wire::Encoding;

const PATH: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

pub async fn run(server: &Server) {
    let definitions = server.cluster.cache.collection(DEFINITIONS);
    let (mut follower, mut cleanups) = (Follower::new(definitions.clone()), HashMap::new());
    loop {
        let changed = follower.next().await;
        // Watches on what is no longer defined end now, and not only at the next request.
        server.cluster.catalog.load();
        let stored = definitions.list(&Span::ALL).0;
        let terminating =
            stored.iter().filter_map(|object| object.typed::<Definition>()).filter(|known| awaits_cleanup(known));
        cleanups = HashMap::from_iter(terminating.map(|Definition { metadata, .. }| {
            let start = || AbortOnDropHandle::new(tokio::spawn(clean_up(server.clone(), metadata.name.clone())));
            (metadata.uid.clone(), cleanups.remove(&metadata.uid).unwrap_or_else(start))
        }));
        let groups: BTreeSet<&str> =
            changed.iter().filter_map(|object| Some(&*object.typed::<Definition>()?.spec.group)).collect();
        if let Err(error) =
            try_join_all(groups.into_iter().map(|group| settle_group(server, &definitions, group))).await
        {
            follower.retry(&error).await;
        }
    }
}

fn awaits_cleanup(Definition { metadata, .. }: &Definition) -> bool {
    metadata.deletion_timestamp.is_some() && metadata.finalizers.iter().any(|finalizer| finalizer == CLEANUP_FINALIZER)
}

/// The definitions of a group compete for names, so they are settled one after the other.
async fn settle_group(server: &Server, definitions: &Collection, group: &str) -> Result<()> {
    let summary = |object: &Object| {
        object.typed::<Definition>().filter(|known| known.spec.group == group).map(|known| json!(known))
    };
    let members = definitions.list(&Span::ALL).0.into_iter().filter_map(|object| Some((summary(&object)?, object)));
    let (mut summaries, objects): (Vec<Value>, Vec<Arc<Object>>) = members.unzip();
    for (index, object) in objects.iter().enumerate() {
        // The metadata of a summary lacks the annotations, which are large and count only for this one.
        let mut definition = summaries[index].clone();
        definition.copy_field("metadata", &object.parse(Parts::METADATA)?);
        if let Some(status) = skerry_custom::settle(&definition, &summaries, &format_time(Timestamp::now())) {
            let mut status_patch = json!({"status": status});
            for key in ["shortNames", "categories"] {
                // A merge patch removes only what it names.
                status_patch["status"]["acceptedNames"][key] = status["acceptedNames"][key].clone();
            }
            patch(server, &format!("{PATH}/{}/status", object.name()), object, status_patch).await?;
            summaries[index]["status"] = status;
        }
    }
    Ok(())
}

/// Runs until it is aborted, which it is once the finalizer is gone.
async fn clean_up(server: Server, name: String) {
    let (objects, definitions) = (server.cluster.cache.collection(&name), server.cluster.cache.collection(DEFINITIONS));
    let (mut objects_changed, mut definitions_changed) = (objects.subscribe(), definitions.subscribe());
    while let Some(definition) = definitions.get(&name) {
        match advance_cleanup(&server, &definition, &objects).await {
            Ok(()) => tokio::select! {
                _ = objects_changed.changed() => {}
                _ = definitions_changed.changed() => {}
            },
            Err(error) => {
                tracing::warn!("cannot delete the objects of {name}: {error}");
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        }
    }
}

async fn advance_cleanup(server: &Server, stored: &Object, objects: &Collection) -> Result<()> {
    let Some(definition) = stored.typed::<Definition>() else { return Ok(()) };
    let catalog = server.cluster.catalog.load();
    // A later release may have built in what was once defined. Those objects are not this definition's.
    let left = if server.cluster.catalog.builtin.has_resource(stored.name()) {
        Vec::new()
    } else {
        objects.list(&Span::ALL).0
    };
    if left.is_empty() {
        let finalizers = definition.metadata.finalizers.iter().filter(|finalizer| *finalizer != CLEANUP_FINALIZER);
        let release = json!({"metadata": {"finalizers": Vec::from_iter(finalizers)}});
        return patch(server, &format!("{PATH}/{}", stored.name()), stored, release).await;
    }
    let (plural, group) = stored.name().split_once('.').unwrap_or_default();
    let mut versions = catalog.group(group).into_iter().flat_map(|group| &group.versions);
    let Some(version) = versions.find(|served| served.endpoints.contains_key(plural)).map(|served| &served.version)
    else {
        return discard(server, objects, &left).await;
    };
    let is_untouched = |object: &&Arc<Object>| {
        object.parse::<Value>(Parts::METADATA).is_ok_and(|object| object["metadata"]["deletionTimestamp"].is_null())
    };
    let namespaces: Vec<&str> = left.iter().filter(is_untouched).map(|object| object.namespace()).dedup().collect();
    for namespace in namespaces {
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
        let uri = format!("/apis/{group}/{version}{scope}/{plural}");
        send(server, Method::DELETE, &uri, Encoding::Json.media_type(), &json!({})).await?;
    }
    Ok(())
}

/// Where no version is served, nobody could act on a finalizer either.
async fn discard(server: &Server, collection: &Collection, objects: &[Arc<Object>]) -> Result<()> {
    let removals = objects.iter().map(|object| {
        let (key, expected) = (collection.store_key(&object.key), Some(object.revision));
        server.cluster.store.commit(skerry_store::Write { key, expected, value: None, guards: Vec::new() })
    });
    Ok(try_join_all(removals).await.map(drop)?)
}
