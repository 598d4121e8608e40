//! Fills each ClusterRole that has an `aggregationRule` with the rules of the roles that it selects.

use std::sync::Arc;

use foldhash::HashSet;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use skerry_reconcile::{Informer, Meta, Object, Patch, Projection, Queue, Resource};
use skerry_schema::selector::LabelSelector;

use crate::{
    Context,
    action::{Action, Verb, Write},
    executor::{Error, Executor, Subject},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClusterRole {
    metadata: Meta,
    aggregation_rule: Option<AggregationRule>,
    rules: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AggregationRule {
    cluster_role_selectors: Vec<LabelSelector>,
}

impl ClusterRole {
    fn rules(&self) -> Vec<Value> {
        self.rules.as_ref().and_then(|rules| serde_json::from_str(rules.get()).ok()).unwrap_or_default()
    }
}

impl Object for ClusterRole {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for ClusterRole {
    const RESOURCE: Resource = Resource::new("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles");
}

/// `roles` are in order of name.
fn plan(roles: &[Arc<ClusterRole>]) -> Vec<Action> {
    let writes = roles.iter().filter(|role| role.aggregation_rule.is_some()).filter_map(|role| {
        let rules = gather(role, roles);
        (rules != role.rules()).then(|| {
            // Only on the observed revision: a later one may have rules of its own.
            let metadata = json!({"resourceVersion": role.metadata.resource_version.to_string()});
            let patch = Patch::Merge(json!({"metadata": metadata, "rules": rules}));
            Write::new(ClusterRole::RESOURCE, role.metadata.key(), Verb::Patch(patch))
        })
    });
    vec![Action::Concurrently(writes.collect())]
}

/// Looks through aggregated roles to the written ones behind them. So a chain settles in one step, and roles that
/// select each other cannot keep a withdrawn rule alive.
fn gather(root: &ClusterRole, roles: &[Arc<ClusterRole>]) -> Vec<Value> {
    let (mut rules, mut visited, mut pending) = (Vec::new(), HashSet::default(), vec![root]);
    while let Some(role) = pending.pop() {
        if !visited.insert(&role.metadata.name) {
            continue;
        }
        let Some(aggregation) = &role.aggregation_rule else {
            rules.extend(role.rules());
            continue;
        };
        for selector in aggregation.cluster_role_selectors.iter().rev() {
            let unvisited = roles.iter().rev().map(Arc::as_ref).filter(|role| !visited.contains(&role.metadata.name));
            pending.extend(unvisited.filter(|role| selector.matches(|key| role.metadata.labels.get(key))));
        }
    }
    let mut seen = HashSet::default();
    rules.retain(|rule| seen.insert(rule.to_string()));
    rules
}

struct Controller {
    roles: Informer<ClusterRole>,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let executor = Executor::new(context, "clusterrole-aggregation-controller");
    let controller = Arc::new(Controller { roles: context.informers.get(), executor });
    controller.roles.synced().await;
    let queue = Queue::default();
    let on_change = queue.clone();
    let _roles = controller.roles.subscribe(move |_| on_change.add("ClusterRoles"));
    queue.run("aggregation of", 1, |_| controller.clone().reconcile()).await;
}

impl Controller {
    async fn reconcile(self: Arc<Self>) -> Result<(), Error> {
        let subject = Subject { resource: ClusterRole::RESOURCE, meta: &Meta::default(), recheck: &|_| () };
        self.executor.execute(&subject, plan(&self.roles.list())).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    /// A role with one label, that selects by the given labels and has a rule for each verb.
    fn role(name: &str, label: &str, selects: &[&str], verbs: &[&str]) -> Arc<ClusterRole> {
        let selectors: Vec<_> = selects.iter().map(|label| json!({"matchLabels": {"to": label}})).collect();
        let aggregation = (!selects.is_empty()).then(|| json!({"clusterRoleSelectors": selectors}));
        let rules: Vec<_> = verbs.iter().map(|verb| json!({"verbs": [verb]})).collect();
        let fields = json!({"metadata": {"labels": {"to": label}}, "aggregationRule": aggregation, "rules": rules});
        parse(&object(name, fields))
    }

    #[test]
    fn rules_come_in_order_and_once_from_the_written_roles() {
        let (reader, writer) = (|| role("r", "view", &[], &["get"]), || role("w", "edit", &[], &["patch", "get"]));
        let cases = [
            (vec![role("a", "", &["view"], &["get"]), reader(), writer()], vec![]),
            (vec![role("a", "", &["edit", "view"], &[]), reader(), writer()], vec!["a=patch,get"]),
            (vec![role("a", "", &["view"], &["stale"])], vec!["a="]),
            (
                vec![role("a", "", &["edit"], &[]), role("b", "edit", &["view"], &[]), reader(), writer()],
                vec!["a=get,patch", "b=get"],
            ),
            (vec![role("a", "x", &["y"], &["stale"]), role("b", "y", &["x"], &["stale"])], vec!["a=", "b="]),
        ];
        for (roles, expected) in cases {
            let describe = |write: &Write| {
                let rules = body(write)["rules"].as_array().unwrap();
                let verbs: Vec<_> = rules.iter().map(|rule| rule["verbs"][0].as_str().unwrap()).collect();
                format!("{}={}", write.key.name, verbs.join(","))
            };
            assert_eq!(writes(&plan(&roles)).into_iter().map(describe).collect::<Vec<_>>(), expected);
        }
    }
}
