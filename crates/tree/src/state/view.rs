//! One application's part of the graph, as a tree or a summary.

use std::sync::Arc;

use itertools::Itertools;
use skerry_reconcile::{Key, OwnerReference};

use super::{Held, Scope, State, hosts, reachable};
use crate::{Filter, HealthStatus, LiveObject, Node, ObjectId, ResourceRef, Tree};

/// What an Application's status says of its tree. The lists are sorted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub images: Vec<String>,
    pub external_urls: Vec<String>,
    pub orphans: usize,
}

pub struct View {
    pub tree: Tree,
    /// The nodes that its pods are bound to, whether or not they exist.
    pub bound_to: Vec<Arc<str>>,
}

impl State {
    pub fn summary(&self, app: &Key) -> Option<Summary> {
        let scope = self.scopes.get(app)?;
        let members = self.members(scope);
        let gather = |texts: fn(&LiveObject) -> &[String]| {
            members.iter().flat_map(|member| texts(member)).sorted().dedup().cloned().collect()
        };
        Some(Summary {
            images: gather(LiveObject::images),
            external_urls: gather(LiveObject::external_urls),
            orphans: self.orphans(app, scope).len(),
        })
    }

    /// A desired object that is not held counts as missing if `is_watched`.
    pub fn view(&self, app: &Key, filter: &Filter, is_watched: impl Fn(&ObjectId) -> bool) -> Option<View> {
        let scope = self.scopes.get(app)?;
        let members = self.members(scope);
        let absent = scope.desired.iter().filter(|(id, version)| {
            self.graph.get(id).is_none() && is_watched(id) && (scope.permits)(id) && filter.admits(id, version)
        });
        let missing =
            absent.map(|(id, version)| Node { health: Some(HealthStatus::Missing.into()), ..bare(id, version) });
        let shares = hosts::shares(&members);
        let tree = Tree {
            nodes: in_order(self.nodes(&members, filter).chain(missing)),
            orphaned_nodes: in_order(self.nodes(&self.orphans(app, scope), filter)),
            hosts: shares.iter().filter_map(|(name, share)| self.host(name, share)).collect(),
            ..Tree::default()
        };
        Some(View { tree, bound_to: shares.into_keys().cloned().collect() })
    }

    fn members<'g>(&'g self, scope: &'g Scope) -> Vec<Held<'g>> {
        let desired = scope.desired.iter().filter_map(|(id, _)| self.graph.get(id));
        let roots = desired.chain(self.graph.tracked(&scope.instance));
        let is_shown = |object: &Held<'_>| (scope.permits)(&object.id);
        reachable(roots.filter(is_shown), |parent| self.graph.children(parent).filter(is_shown))
    }

    fn orphans<'g>(&'g self, app: &Key, scope: &'g Scope) -> Vec<Held<'g>> {
        let Some(is_ignored) = &scope.orphans else { return Vec::new() };
        let is_shown = |object: &Held<'_>| {
            let is_own = self.scopes.rooted_at(object).contains(app);
            !is_own && !self.graph.has_application(object) && (scope.permits)(&object.id)
        };
        let tops = self.graph.strays(&scope.namespace).filter(|stray| {
            self.graph.parents(stray).next().is_none() && !is_in_every_cluster(&stray.id) && !is_ignored(&stray.id)
        });
        reachable(tops.filter(is_shown), |parent| self.graph.children(parent).filter(is_shown))
    }

    fn nodes(&self, objects: &[Held<'_>], filter: &Filter) -> impl Iterator<Item = Node> {
        objects.iter().filter(|object| filter.admits(&object.id, object.version())).map(|object| Node {
            uid: object.meta.uid.to_string(),
            parent_refs: self.parent_refs(object),
            info: object.info.to_vec(),
            networking_info: object.networking.as_deref().cloned(),
            resource_version: object.meta.resource_version.to_string(),
            images: object.images().to_vec(),
            health: object.health.clone(),
            created_at: object.meta.creation_timestamp,
            ..bare(&object.id, object.version())
        })
    }

    fn parent_refs(&self, child: &LiveObject) -> Vec<ResourceRef> {
        let named = child.owners().map(|owner| match self.graph.parents_by(&owner.uid, child).next() {
            // As its own node has it, though the child may name it in a retired version.
            Some(parent) => reference(parent),
            None => dangling(owner),
        });
        let sets = child.claim_stem().into_iter().flat_map(|stem| self.graph.parents_by(stem, child));
        let implied = sets.filter(|set| child.owners().all(|owner| owner.uid != set.meta.uid));
        named.chain(implied.map(|set| reference(set))).collect()
    }
}

fn is_in_every_cluster(id: &ObjectId) -> bool {
    id.group.is_empty()
        && matches!(
            (&*id.kind, &*id.namespace, &*id.name),
            ("ServiceAccount", _, "default")
                | ("ConfigMap", _, "kube-root-ca.crt")
                | ("Service", "default", "kubernetes")
        )
}

/// Argo CD compares the joined text, in which `a-b/` comes before `a/`.
fn in_order(nodes: impl Iterator<Item = Node>) -> Vec<Node> {
    let full_name = |node: &Node| format!("{}/{}/{}/{}", node.group, node.kind, node.namespace, node.name);
    nodes.sorted_by_cached_key(full_name).dedup().collect()
}

fn bare(id: &ObjectId, version: &str) -> Node {
    let [group, version, kind, namespace, name] =
        [&*id.group, version, &id.kind, &id.namespace, &id.name].map(String::from);
    Node { group, version, kind, namespace, name, ..Node::default() }
}

fn reference(object: &LiveObject) -> ResourceRef {
    let Node { group, version, kind, namespace, name, .. } = bare(&object.id, object.version());
    ResourceRef { group, version, kind, namespace, name, uid: object.meta.uid.to_string() }
}

/// Nothing says in which namespace an absent owner was.
fn dangling(owner: &OwnerReference) -> ResourceRef {
    let (group, version) = owner.api_version.split_once('/').unwrap_or(("", &owner.api_version));
    let [group, version, kind, name, uid] = [group, version, &owner.kind, &owner.name, &owner.uid].map(String::from);
    ResourceRef { group, version, kind, namespace: String::new(), name, uid }
}
