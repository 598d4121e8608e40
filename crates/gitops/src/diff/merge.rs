//! The three-way merge of a client-side `kubectl apply`.

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value};
use skerry_schema::model::{PatchStrategy, Type};

/// Makes `live` hold what `desired` says, and drops what `last` said and `desired` no longer does. The rest stays.
pub fn three_way(ty: &Type, last: &Value, desired: &Value, live: &mut Value) {
    merge(ty, &PatchStrategy::default(), last, desired, live);
}

fn merge(ty: &Type, strategy: &PatchStrategy, last: &Value, desired: &Value, live: &mut Value) {
    match (ty, desired, &mut *live) {
        (_, Value::Object(desired), Value::Object(live)) if !strategy.replace => {
            let before = strategy.retain_keys.then(|| live.clone());
            merge_fields(ty, last, desired, live);
            // Such fields exclude each other: a new choice ends the defaults of the old one.
            if before.is_some_and(|before| before != *live) {
                live.retain(|key, _| desired.contains_key(key));
            }
        }
        (Type::List(list), Value::Array(desired), Value::Array(live)) if strategy.merge => {
            *live = merge_items(&list.item, strategy, items(last), desired, std::mem::take(live));
        }
        _ => *live = desired.clone(),
    }
}

fn merge_fields(ty: &Type, last: &Value, desired: &Map<String, Value>, live: &mut Map<String, Value>) {
    let plain = PatchStrategy::default();
    for key in last.as_object().into_iter().flat_map(Map::keys).filter(|key| !desired.contains_key(*key)) {
        match live.get_mut(key) {
            // Controllers keep labels, annotations and finalizers of their own beside the user's.
            Some(Value::Object(shared)) if matches!(key.as_str(), "labels" | "annotations") => {
                shared.retain(|name, _| last[key].get(name).is_none());
            }
            Some(Value::Array(shared)) if key == "finalizers" => {
                shared.retain(|name| !items(&last[key]).contains(name))
            }
            _ => drop(live.remove(key)),
        }
    }
    for (key, wanted) in desired {
        if wanted.is_null() {
            live.remove(key);
            continue;
        }
        let strategy = ty.field(key).map_or(&plain, |field| &field.patch);
        merge(
            ty.child(key).unwrap_or(&Type::Raw),
            strategy,
            &last[key],
            wanted,
            live.entry(key).or_insert(Value::Null),
        );
    }
}

/// An item's merge key, and how many earlier items share it: a port may be listed for both TCP and UDP.
type Identity = (String, usize);

fn identities(items: &[Value], key: Option<&str>) -> Vec<Identity> {
    let mut counts = HashMap::<String, usize>::default();
    let identify = |item: &Value| {
        let name = key.map_or(item, |key| &item[key]).to_string();
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        (name, *count)
    };
    items.iter().map(identify).collect()
}

/// Desired items come in their own order; those that others added keep their places, unless they repeat a key.
fn merge_items(ty: &Type, strategy: &PatchStrategy, last: &[Value], desired: &[Value], live: Vec<Value>) -> Vec<Value> {
    let key = strategy.merge_key.as_deref();
    let last: HashMap<_, _> = identities(last, key).into_iter().zip(last).collect();
    let (wanted, order) = (identities(desired, key), identities(&live, key));
    let mut held: HashMap<_, _> = order.iter().zip(live).collect();
    let mut merged = Vec::new();
    for (identity, item) in wanted.iter().zip(desired) {
        let mut value = held.remove(identity).unwrap_or_default();
        merge(ty, strategy, last.get(identity).copied().unwrap_or(&Value::Null), item, &mut value);
        merged.push(value);
    }
    let (wanted, mut merged) = (HashSet::from_iter(&wanted), merged.into_iter());
    let mut result = Vec::new();
    for identity in &order {
        if wanted.contains(identity) {
            result.extend(merged.next());
        } else if !last.contains_key(identity) && !wanted.contains(&(identity.0.clone(), 1)) {
            result.extend(held.remove(identity));
        }
    }
    result.extend(merged);
    result
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;
    use skerry_schema::Schema;

    use super::*;

    fn merged(last: &Value, desired: &Value, live: &Value) -> Value {
        let mut live = live.clone();
        three_way(Schema::builtin("apps", "v1", "Deployment").unwrap().root(), last, desired, &mut live);
        live
    }

    fn containers(list: Value) -> Value {
        json!({"spec": {"template": {"spec": {"containers": list}}}})
    }

    #[test]
    fn only_what_was_applied_is_removed() {
        let spec = |spec: Value| json!({"spec": spec});
        let labels = |labels: Value| json!({"metadata": {"labels": labels}});
        let rolling = spec(json!({"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 2}}}));
        let ports = |ports: Value| containers(json!([{"name": "a", "ports": ports}]));
        let (tcp, udp) = (json!({"containerPort": 53}), json!({"containerPort": 53, "protocol": "UDP"}));
        let both = ports(json!([{"containerPort": 53, "protocol": "TCP"}, udp]));
        for (last, desired, live, expected) in [
            (
                spec(json!({"paused": true})),
                spec(json!({})),
                spec(json!({"paused": true, "replicas": 3})),
                spec(json!({"replicas": 3})),
            ),
            (
                labels(json!({"a": "1"})),
                json!({"metadata": {}}),
                labels(json!({"a": "1", "b": "2"})),
                labels(json!({"b": "2"})),
            ),
            (json!({}), spec(json!({"replicas": null})), spec(json!({"replicas": 3})), spec(json!({}))),
            (
                json!({}),
                spec(json!({"strategy": {"type": "Recreate"}})),
                rolling.clone(),
                spec(json!({"strategy": {"type": "Recreate"}})),
            ),
            (json!({}), spec(json!({"strategy": {"type": "RollingUpdate"}})), rolling.clone(), rolling.clone()),
            (json!({}), ports(json!([tcp, udp])), both.clone(), both.clone()),
            (
                containers(json!([{"name": "a"}, {"name": "gone"}, {"name": "b"}])),
                containers(json!([{"name": "b", "args": ["new"]}, {"name": "a"}, {"name": "c"}])),
                containers(
                    json!([{"name": "added"}, {"name": "a", "tty": true}, {"name": "gone"}, {"name": "b", "args": ["x", "y"]}]),
                ),
                containers(
                    json!([{"name": "added"}, {"name": "b", "args": ["new"]}, {"name": "a", "tty": true}, {"name": "c"}]),
                ),
            ),
        ] {
            assert_eq!(merged(&last, &desired, &live), expected, "{desired}");
        }
    }

    fn deployment() -> impl Strategy<Value = Value> {
        let container = ("[abc]", prop::collection::btree_map("image|workingDir", "[xy]", 0..3))
            .prop_map(|(name, rest)| Value::from_iter(rest.into_iter().chain([("name".to_owned(), name)])));
        prop::collection::vec(container, 0..4).prop_map(|list| containers(list.into()))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_untouched_object_becomes_the_desired_one(last in deployment(), desired in deployment()) {
            prop_assert_eq!(merged(&last, &desired, &last), desired);
        }

        #[test]
        fn applying_twice_changes_nothing(last in deployment(), desired in deployment(), live in deployment()) {
            let once = merged(&last, &desired, &live);
            prop_assert_eq!(merged(&desired, &desired, &once), once);
        }
    }
}
