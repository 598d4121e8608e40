//! Sets of objects, in ordered collections whose entries are a few words each.

use std::{borrow::Borrow, cmp::Ordering, collections::BTreeSet, sync::Arc};

use crate::{LiveObject, ObjectId};

/// An object that compares by its id.
#[derive(Clone)]
pub struct ById(pub Arc<LiveObject>);

impl Borrow<ObjectId> for ById {
    fn borrow(&self) -> &ObjectId {
        &self.0.id
    }
}

impl Ord for ById {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.id.cmp(&other.0.id)
    }
}

impl PartialOrd for ById {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ById {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for ById {}

/// Objects filed under terms. `None` is never stored: it sorts first, and so starts the range of a term.
#[derive(Default)]
pub struct Postings(BTreeSet<(Arc<str>, Option<ById>)>);

impl Postings {
    pub fn set(&mut self, term: &Arc<str>, object: &Arc<LiveObject>, filed: bool) {
        let entry = (term.clone(), Some(ById(object.clone())));
        if filed {
            self.0.replace(entry);
        } else {
            self.0.remove(&entry);
        }
    }

    /// In the order of their ids.
    pub fn find<'a>(&'a self, term: &Arc<str>) -> impl Iterator<Item = &'a Arc<LiveObject>> + use<'a> {
        let term = term.clone();
        let entries = self.0.range((term.clone(), None)..).take_while(move |(held, _)| *held == term);
        entries.filter_map(|(_, object)| Some(&object.as_ref()?.0))
    }
}
