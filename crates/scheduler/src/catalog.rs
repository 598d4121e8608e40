//! The objects besides nodes and pods that bear on where a pod goes.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use skerry_reconcile::{
    Key,
    kinds::{Claim, Namespace, Service, StorageClass, Volume},
};

use crate::budget::Budget;

#[derive(Default)]
pub struct Catalog {
    pub namespaces: Shelf<Namespace>,
    pub services: Shelf<Service>,
    pub budgets: Shelf<Budget>,
    pub claims: Shelf<Claim>,
    pub volumes: Shelf<Volume>,
    pub classes: Shelf<StorageClass>,
    /// The nodes chosen for claims that do not show them yet.
    pub assumed_nodes: HashMap<Key, Arc<str>>,
}

impl Catalog {
    pub fn selected_node<'a>(&'a self, claim: &'a Claim) -> Option<&'a str> {
        claim.selected_node().or_else(|| Some(self.assumed_nodes.get(&claim.metadata.key())?))
    }
}

/// The objects of one kind, shared with their informer.
#[derive(Default)]
pub struct Shelf<T>(BTreeMap<Key, Arc<T>>);

impl<T> Shelf<T> {
    /// Returns what was there before.
    pub fn set(&mut self, key: &Key, object: Option<Arc<T>>) -> Option<Arc<T>> {
        match object {
            Some(object) => self.0.insert(key.clone(), object),
            None => self.0.remove(key),
        }
    }

    pub fn get(&self, key: &Key) -> Option<&Arc<T>> {
        self.0.get(key)
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.0.values().map(Arc::as_ref)
    }

    pub fn in_namespace<'a>(&'a self, namespace: &'a Arc<str>) -> impl Iterator<Item = &'a T> {
        let onwards = self.0.range(Key { namespace: namespace.clone(), name: Arc::default() }..);
        onwards.take_while(move |(key, _)| key.namespace == *namespace).map(|(_, object)| &**object)
    }
}
