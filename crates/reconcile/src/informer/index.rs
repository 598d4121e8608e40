//! The objects of one kind, with their indexes.

use std::{collections::BTreeSet, hash::BuildHasher, sync::Arc};

use foldhash::{HashMap, quality::RandomState};

use crate::{Key, Object};

/// Something by which objects are looked up.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Term<'a> {
    Namespace(&'a str),
    Owner {
        uid: &'a str,
    },
    Uncontrolled {
        namespace: &'a str,
    },
    Node(&'a str),
    Label {
        namespace: &'a str,
        pair: (&'a str, &'a str),
    },
    /// One pair of a selector. Whatever the selector matches carries that pair.
    Selects {
        namespace: &'a str,
        pair: (&'a str, &'a str),
    },
}

fn terms(object: &dyn Object) -> impl Iterator<Item = Term<'_>> {
    let meta = object.meta();
    let namespace = &*meta.namespace;
    let single = [
        Some(Term::Namespace(namespace)),
        meta.controller().is_none().then_some(Term::Uncontrolled { namespace }),
        object.node_name().map(Term::Node),
        object.label_selector().and_then(|labels| labels.iter().next()).map(|pair| Term::Selects { namespace, pair }),
    ];
    let owners = meta.owner_references.iter().map(|owner| Term::Owner { uid: &owner.uid });
    let labels = meta.labels.iter().map(move |pair| Term::Label { namespace, pair });
    single.into_iter().flatten().chain(owners).chain(labels)
}

#[derive(Default)]
pub(super) struct Index {
    objects: HashMap<Key, Arc<dyn Object>>,
    /// Terms are stored as hashes, so an entry owns no text; lookups weed out collisions.
    postings: BTreeSet<(u64, Key)>,
    hasher: RandomState,
}

impl Index {
    pub fn get(&self, key: &Key) -> Option<&Arc<dyn Object>> {
        self.objects.get(key)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<dyn Object>> {
        self.objects.values()
    }

    /// The objects with a term, in key order.
    pub fn find(&self, term: Term<'_>) -> Vec<Arc<dyn Object>> {
        let candidates = self.keys(term).filter_map(|key| self.objects.get(key));
        candidates.filter(|object| terms(&***object).any(|held| held == term)).cloned().collect()
    }

    /// The term with the fewest objects, found in time proportional to that number.
    pub fn rarest<'a>(&self, terms: impl Iterator<Item = Term<'a>>) -> Option<Term<'a>> {
        let mut cursors: Vec<_> = terms.map(|term| (term, self.keys(term))).collect();
        while cursors.len() > 1 {
            if let Some(term) = cursors.iter_mut().find_map(|(term, keys)| keys.next().is_none().then_some(*term)) {
                return Some(term);
            }
        }
        cursors.first().map(|(term, _)| *term)
    }

    pub fn insert(&mut self, object: Arc<dyn Object>) -> Option<Arc<dyn Object>> {
        let key = object.meta().key();
        let old = self.objects.insert(key.clone(), object.clone());
        if old.as_deref().is_some_and(|old| terms(old).eq(terms(&*object))) {
            return old;
        }
        if let Some(old) = &old {
            self.unpost(&**old, &key);
        }
        self.postings.extend(terms(&*object).map(|term| (self.hasher.hash_one(term), key.clone())));
        old
    }

    pub fn remove(&mut self, key: &Key) -> Option<Arc<dyn Object>> {
        let old = self.objects.remove(key)?;
        self.unpost(&*old, key);
        Some(old)
    }

    fn unpost(&mut self, object: &dyn Object, key: &Key) {
        for term in terms(object) {
            self.postings.remove(&(self.hasher.hash_one(term), key.clone()));
        }
    }

    fn keys<'a>(&'a self, term: Term<'_>) -> impl Iterator<Item = &'a Key> + use<'a> {
        let hash = self.hasher.hash_one(term);
        self.postings.range((hash, Key::default())..).take_while(move |(held, _)| *held == hash).map(|(_, key)| key)
    }
}
