//! The identity of an object, and the annotation that ties it to an application.

use std::{fmt, sync::Arc};

use skerry_reconcile::{Key, discovery::stored_group};

/// Holds `INSTANCE:GROUP/KIND:NAMESPACE/NAME`.
pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

/// Identifies an object whatever version shows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    /// The group that it is stored in: `apps` for an `extensions/v1beta1` Deployment.
    pub group: Arc<str>,
    pub kind: Arc<str>,
    /// Empty for a cluster-scoped object.
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl ObjectId {
    /// `group` may be one that only shows the kind.
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let group = stored_group(group, kind).into();
        Self { group, kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn key(&self) -> Key {
        Key { namespace: self.namespace.clone(), name: self.name.clone() }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        &*self.group == group && &*self.kind == kind
    }

    /// The application in a tracking annotation that names this very object. Controllers copy annotations to the
    /// objects that they make, which must not be taken for the application's own.
    pub(crate) fn tracked_by<'a>(&self, annotation: &'a str) -> Option<&'a str> {
        let (instance, rest) = annotation.split_once(':')?;
        let (kind, place) = rest.split_once(':')?;
        let ((group, kind), (namespace, name)) = (kind.split_once('/')?, place.split_once('/')?);
        // Argo CD writes the destination's namespace on cluster-scoped objects.
        let is_here = self.namespace.is_empty() || namespace == &*self.namespace;
        (self.is(stored_group(group, kind), kind) && is_here && name == &*self.name).then_some(instance)
    }

    /// For an Application, the name by which tracking annotations know it.
    pub(crate) fn as_instance(&self) -> Option<Arc<str>> {
        self.is("argoproj.io", "Application").then(|| match &*self.namespace {
            "argocd" => self.name.clone(),
            namespace => format!("{namespace}_{}", self.name).into(),
        })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}/{}", self.group, self.kind, self.namespace, self.name)
    }
}

/// The value of [`TRACKING_ID`] for an object of an application.
pub fn tracking_id(instance: &str, id: &ObjectId) -> String {
    format!("{instance}:{}/{}:{}/{}", id.group, id.kind, id.namespace, id.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_annotation_counts_only_on_the_object_that_it_names() {
        let web = ObjectId::new("extensions", "Deployment", "shop", "web");
        let role = ObjectId::new("rbac.authorization.k8s.io", "ClusterRole", "", "shop:reader");
        let cases = [
            (&web, &*tracking_id("team_app", &web), Some("team_app")),
            (&web, "app:apps/Deployment:shop/web", Some("app")),
            (&web, "app:extensions/Deployment:shop/web", Some("app")),
            (&web, "app:example.com/Deployment:shop/web", None),
            (&web, "app:apps/ReplicaSet:shop/web", None),
            (&web, "app:apps/Deployment:other/web", None),
            (&web, "app:apps/Deployment:shop/web-2", None),
            (&web, "app", None),
            (&role, &tracking_id("app", &role), Some("app")),
            (&role, "app:rbac.authorization.k8s.io/ClusterRole:shop/shop:reader", Some("app")),
        ];
        for (id, annotation, expected) in cases {
            assert_eq!(id.tracked_by(annotation), expected, "{annotation}");
        }
    }
}
