//! The declared applications, and the ways from an object to those that it concerns.

use std::{hash::Hash, sync::Arc};

use foldhash::HashMap;
use skerry_reconcile::Key;

use crate::{LiveObject, ObjectId};

type Predicate = Arc<dyn Fn(&ObjectId) -> bool + Send + Sync>;

/// What the controller declares of an application. Its functions run under the cache's lock, so they must not call
/// [`Live`](crate::Live).
#[derive(Clone)]
pub struct Scope {
    /// `NAME`, or `NAMESPACE_NAME` outside `argocd`.
    pub instance: Arc<str>,
    /// Each with the version that it is shown in while it is missing.
    pub desired: Vec<(ObjectId, Arc<str>)>,
    /// The destination.
    pub namespace: Arc<str>,
    /// What the project allows. The rest is hidden, with whatever hangs below it.
    pub permits: Predicate,
    /// Set if the project monitors orphans. True for those on its ignore list.
    pub orphans: Option<Predicate>,
}

#[derive(Default)]
pub struct Scopes {
    scopes: HashMap<Key, Scope>,
    by_desired: Apps<ObjectId>,
    by_instance: Apps<Arc<str>>,
    by_monitored_namespace: Apps<Arc<str>>,
}

impl Scopes {
    pub fn get(&self, app: &Key) -> Option<&Scope> {
        self.scopes.get(app)
    }

    pub fn apps(&self) -> impl Iterator<Item = &Key> {
        self.scopes.keys()
    }

    pub fn insert(&mut self, app: &Key, scope: Scope) {
        self.remove(app);
        self.file(app, &scope, true);
        self.scopes.insert(app.clone(), scope);
    }

    pub fn remove(&mut self, app: &Key) {
        if let Some(scope) = self.scopes.remove(app) {
            self.file(app, &scope, false);
        }
    }

    fn file(&mut self, app: &Key, scope: &Scope, filed: bool) {
        scope.desired.iter().for_each(|(id, _)| self.by_desired.set(id, app, filed));
        self.by_instance.set(&scope.instance, app, filed);
        if scope.orphans.is_some() {
            self.by_monitored_namespace.set(&scope.namespace, app, filed);
        }
    }

    pub fn desiring(&self, id: &ObjectId) -> &[Key] {
        self.by_desired.get(id)
    }

    /// The applications that have this object as a root.
    pub fn rooted_at(&self, object: &LiveObject) -> impl Iterator<Item = &Key> + use<'_> {
        let tracking = object.instance.as_ref().map_or(&[][..], |instance| self.by_instance.get(instance));
        self.desiring(&object.id).iter().chain(tracking)
    }

    pub fn monitoring(&self, namespace: &Arc<str>) -> &[Key] {
        self.by_monitored_namespace.get(namespace)
    }
}

#[derive(Default)]
struct Apps<Term>(HashMap<Term, Vec<Key>>);

impl<Term: Clone + Eq + Hash> Apps<Term> {
    fn get(&self, term: &Term) -> &[Key] {
        self.0.get(term).map_or(&[], Vec::as_slice)
    }

    fn set(&mut self, term: &Term, app: &Key, filed: bool) {
        // Nearly every term has one application.
        let apps = self.0.entry(term.clone()).or_insert_with(|| Vec::with_capacity(1));
        match apps.binary_search(app) {
            Err(at) if filed => apps.insert(at, app.clone()),
            Ok(at) if !filed => drop(apps.remove(at)),
            _ => {}
        }
        if apps.is_empty() {
            self.0.remove(term);
        }
    }
}
