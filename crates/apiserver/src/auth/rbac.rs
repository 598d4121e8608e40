//! Role-based authorisation, straight from the stored roles and bindings.

use std::sync::Arc;

use http::StatusCode;
use serde::Deserialize;

use super::User;
use super::node_rights::NodeRights;
use super::rule::{Action, Rule, Thing};
use super::user::MASTERS;
use crate::catalog::{Served, collection_name};
use crate::error::{ApiError, Result, Subject};
use crate::storage::{Cache, Collection, Object, Span, object_key};

pub const GROUP: &str = "rbac.authorization.k8s.io";

pub struct Rbac {
    cluster_roles: Arc<Collection>,
    cluster_bindings: Arc<Collection>,
    roles: Arc<Collection>,
    bindings: Arc<Collection>,
    nodes: NodeRights,
}

#[derive(Deserialize)]
struct StoredRole {
    rules: Option<Vec<Rule>>,
}

/// A Role or a ClusterRole.
pub struct Role(Arc<Object>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Binding {
    role_ref: Reference,
    #[serde(default)]
    subjects: Vec<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reference {
    kind: String,
    name: String,
    namespace: String,
}

impl Role {
    pub fn rules(&self) -> &[Rule] {
        self.0.typed::<StoredRole>().and_then(|role| role.rules.as_deref()).unwrap_or_default()
    }
}

impl Reference {
    fn is(&self, user: &User, binding_namespace: &str) -> bool {
        match self.kind.as_str() {
            "User" => self.name == user.username,
            "Group" => user.is_in(&self.name),
            "ServiceAccount" => {
                let namespace = if self.namespace.is_empty() { binding_namespace } else { &self.namespace };
                user.service_account() == Some((namespace, &self.name))
            }
            _ => false,
        }
    }
}

impl Rbac {
    pub fn new(cache: &Arc<Cache>, pods: Arc<Served>) -> Self {
        let collection = |plural| cache.collection(&collection_name(GROUP, plural));
        Self {
            cluster_roles: collection("clusterroles"),
            cluster_bindings: collection("clusterrolebindings"),
            roles: collection("roles"),
            bindings: collection("rolebindings"),
            nodes: NodeRights { cache: cache.clone(), pods },
        }
    }

    pub fn role(&self, kind: &str, namespace: &str, name: &str) -> Option<Role> {
        if kind == "Role" { self.roles.get(&object_key(namespace, name)) } else { self.cluster_roles.get(name) }
            .map(Role)
    }

    /// The roles that `user` holds in `namespace`, or everywhere if that is empty.
    pub fn roles_of<'a>(&'a self, user: &'a User, namespace: &'a str) -> impl Iterator<Item = Role> + 'a {
        let local = (!namespace.is_empty()).then_some(namespace).into_iter();
        let local = local.flat_map(|namespace| self.bindings.list(&Span::namespace(namespace)).0);
        self.cluster_bindings.list(&Span::ALL).0.into_iter().chain(local).filter_map(move |stored| {
            let (Binding { role_ref, subjects }, namespace) = (stored.typed()?, stored.namespace());
            subjects.iter().find(|subject| subject.is(user, namespace))?;
            self.role(&role_ref.kind, namespace, &role_ref.name)
        })
    }

    pub fn allows(&self, user: &User, action: &Action<'_>) -> bool {
        let allows = |role: Role| role.rules().iter().any(|rule| rule.allows(action));
        user.is_in(MASTERS)
            || user.node().is_some_and(|node| self.nodes.allows(node, action))
            || self.roles_of(user, action.namespace).any(allows)
    }

    pub fn require(&self, user: &User, action: &Action<'_>) -> Result<()> {
        if self.allows(user, action) {
            return Ok(());
        }
        let why = format!("User {:?} cannot {action}", user.username);
        Err(match action.on {
            Thing::Resource { group, plural, name, .. } => {
                ApiError::forbidden(Subject { group, kind: plural, name }, why)
            }
            Thing::Path(_) => ApiError::new(StatusCode::FORBIDDEN, "Forbidden", format!("forbidden: {why}")),
        })
    }
}
