//! `ignoreDifferences`: the parts of an object that do not count.

use std::collections::BTreeMap;

use serde_json::Value;
use skerry_kinds::toolkit::Json;

use super::selector::{Place, Segment, Selector};
use crate::desired::Desired;
use crate::model::IgnoreRule;
use crate::project::Pattern;

#[derive(Default)]
pub struct Ignored<'a> {
    selectors: Vec<Selector>,
    managers: Vec<&'a String>,
}

fn selectors(rule: &IgnoreRule) -> impl Iterator<Item = Result<Selector, String>> {
    let pointers = rule.json_pointers.iter().map(|pointer| Selector::pointer(pointer));
    pointers.chain(rule.jq_path_expressions.iter().map(|expression| Selector::jq(expression)))
}

pub fn check_rules(rules: &[IgnoreRule]) -> Result<(), String> {
    let outcome = rules.iter().flat_map(selectors).try_for_each(|selector| selector.map(drop));
    outcome.map_err(|cause| format!("spec.ignoreDifferences: {cause}"))
}

impl<'a> Ignored<'a> {
    pub fn new(rules: &'a [IgnoreRule], desired: &Desired) -> Self {
        let id = &desired.id;
        let applies = |rule: &&IgnoreRule| {
            let group = Pattern::from(rule.group.clone());
            (group.matches(&id.group) || group.matches(desired.manifest.group_version().0))
                && Pattern::from(rule.kind.clone()).matches(&id.kind)
                && (rule.name.is_empty() || *rule.name == *id.name)
                && (rule.namespace.is_empty() || *rule.namespace == *id.namespace)
        };
        let rules: Vec<_> = rules.iter().filter(applies).collect();
        Self {
            selectors: rules.iter().copied().flat_map(selectors).flatten().collect(),
            managers: rules.iter().flat_map(|rule| &rule.managed_fields_managers).collect(),
        }
    }

    pub fn needs_managed_fields(&self) -> bool {
        !self.managers.is_empty()
    }

    /// Gives `proposed` the live object's values in every ignored place.
    pub fn keep_live(&self, live: &Value, proposed: &mut Value) {
        let selectors = self.with_owned(live);
        remove(&selectors, proposed);
        for (place, value) in places(&selectors, live) {
            match parent(proposed, &place) {
                Some((Value::Object(fields), Segment::Field(name))) => drop(fields.insert(name.clone(), value)),
                Some((Value::Array(items), Segment::Item(index))) => items.insert(items.len().min(*index), value),
                _ => {}
            }
        }
    }

    pub fn strip(&self, live: &mut Value, predicted: &mut Value) {
        let selectors = self.with_owned(live);
        remove(&selectors, live);
        remove(&selectors, predicted);
    }

    fn with_owned(&self, live: &Value) -> Vec<Selector> {
        let entries = live.list("metadata.managedFields").iter();
        let trusted = entries.filter(|entry| self.managers.iter().any(|name| *name == entry.text("manager")));
        trusted.flat_map(|entry| Selector::owned(&entry["fieldsV1"])).chain(self.selectors.iter().cloned()).collect()
    }
}

fn places(selectors: &[Selector], object: &Value) -> BTreeMap<Place, Value> {
    selectors.iter().flat_map(|selector| selector.pick(object)).map(|(place, value)| (place, value.clone())).collect()
}

fn remove(selectors: &[Selector], object: &mut Value) {
    // From the end, so that the numbers of the remaining items hold.
    for place in places(selectors, object).keys().rev() {
        match parent(object, place) {
            Some((Value::Object(fields), Segment::Field(name))) => drop(fields.remove(name)),
            Some((Value::Array(items), Segment::Item(index))) => drop(items.remove(*index)),
            _ => {}
        }
    }
}

fn parent<'v, 'p>(root: &'v mut Value, place: &'p Place) -> Option<(&'v mut Value, &'p Segment)> {
    let (last, above) = place.split_last()?;
    let parent = above.iter().try_fold(root, |value, segment| match segment {
        Segment::Field(name) => value.get_mut(name),
        Segment::Item(index) => value.get_mut(index),
    });
    Some((parent?, last))
}
