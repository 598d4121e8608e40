use proptest::prelude::*;
use serde_json::{Value, json};

use super::{MAX_OPERATIONS, PatchError};
use crate::codec::arbitrary;
use crate::model::Schema;

fn operations(mut target: Value, patch: Value) -> Result<Value, PatchError> {
    super::json(&mut target, &patch).map(|()| target)
}

fn pod_spec(spec: Value, patch: Value) -> Result<Value, PatchError> {
    let mut pod = json!({"spec": spec});
    super::strategic(&Schema::builtin("", "v1", "Pod").unwrap(), &mut pod, &json!({"spec": patch}))?;
    Ok(pod["spec"].take())
}

/// One item a letter; a capital deletes.
fn named(letters: &str) -> Value {
    let item = |letter: char| match letter.is_uppercase() {
        true => json!({"name": letter.to_ascii_lowercase(), "$patch": "delete"}),
        false => json!({"name": letter}),
    };
    letters.chars().map(item).collect()
}

#[test]
fn a_merge_patch_removes_nulls_and_replaces_lists() {
    let mut target = json!({"a": {"b": 1, "c": 2}, "d": [1, 2]});
    super::merge(&mut target, &json!({"a": {"b": null}, "d": [3]})).unwrap();
    assert_eq!(target, json!({"a": {"c": 2}, "d": [3]}));
    assert!(super::merge(&mut target, &json!([])).unwrap_err().is_malformed());
}

#[test]
fn every_json_operation_takes_effect() {
    let patch = json!([
        {"op": "test", "path": "/a~1b", "value": {"~": 1.0}},
        {"op": "test", "path": "/absent", "value": null},
        {"op": "move", "from": "/a~1b/~0", "path": "/list/0"},
        {"op": "add", "path": "/list/-", "value": 4},
        {"op": "remove", "path": "/list/-2"},
        {"op": "replace", "path": "/list/1", "value": 5},
        {"op": "replace", "path": "/new", "value": true},
        {"op": "copy", "from": "/list", "path": "/a~1b/copy"},
    ]);
    let expected = json!({"a/b": {"copy": [1, 5, 4]}, "list": [1, 5, 4], "new": true});
    assert_eq!(operations(json!({"a/b": {"~": 1}, "list": [2, 3]}), patch), Ok(expected));
}

#[test]
fn json_operations_that_do_not_fit_are_refused() {
    let misfits = [
        json!({"op": "test", "path": "/a/0", "value": 2}),
        json!({"op": "remove", "path": "/b"}),
        json!({"op": "remove", "path": ""}),
        json!({"op": "add", "path": "/a/2", "value": 1}),
        json!({"op": "add", "path": "/b/c", "value": 1}),
        json!({"op": "add", "path": "a", "value": 1}),
        json!({"op": "move", "from": "/a", "path": "/a/0"}),
        json!({"op": "swap", "path": "/a"}),
    ];
    for operation in misfits {
        let error = operations(json!({"a": [1]}), json!([operation])).unwrap_err();
        assert!(matches!(error, PatchError::Operation { index: 0, .. }), "{operation}");
    }
    assert!(operations(json!({}), json!({})).unwrap_err().is_malformed());
}

#[test]
fn a_json_patch_is_bounded() {
    let refusal = |target, steps: &[Value], times| {
        operations(target, steps.iter().cycle().take(times).cloned().collect()).unwrap_err().to_string()
    };
    let check = json!({"op": "test", "path": "", "value": {}});
    assert!(refusal(json!({}), &[check], MAX_OPERATIONS + 1).contains("maximum operations"));
    let double = json!({"op": "copy", "from": "/a", "path": "/a/-"});
    assert!(refusal(json!({"a": ["x".repeat(10_000)]}), &[double], 50).contains("copies too much"));
    let wrap = [
        json!({"op": "add", "path": "/b", "value": {}}),
        json!({"op": "move", "from": "/a", "path": "/b/a"}),
        json!({"op": "move", "from": "/b", "path": "/a"}),
    ];
    assert!(refusal(json!({"a": 1}), &wrap, 900).contains("nested too deeply"));
    let behead = json!({"op": "remove", "path": "/0"});
    assert!(refusal(json!(vec![0; 20_000]), &[behead], MAX_OPERATIONS).contains("long lists"));
}

#[test]
fn strategic_lists_keep_the_order_that_clients_expect() {
    let cases = [
        ("ab", "c", None, "cab"),
        ("abc", "b", None, "abc"),
        ("abc", "ca", None, "bca"),
        ("abc", "bdA", None, "bdc"),
        ("abc", "", Some("cba"), "cba"),
        ("asb", "c", Some("abc"), "asbc"),
        ("abs", "c", Some("abc"), "abcs"),
        ("abs", "cA", Some("bc"), "bsc"),
    ];
    for (live, changes, order, expected) in cases {
        let mut patch = json!({"volumes": named(changes)});
        if let Some(order) = order {
            patch["$setElementOrder/volumes"] = named(order);
        }
        let patched = pod_spec(json!({"volumes": named(live)}), patch).unwrap();
        assert_eq!(patched, json!({"volumes": named(expected)}), "{live} + {changes} in {order:?}");
    }
}

#[test]
fn strategic_directives_take_effect() {
    let live = json!({
        "containers": [{"name": "a", "image": "i", "args": ["x"], "env": named("ab"), "ports": [{"containerPort": 1}]}],
        "volumes": [{"name": "v", "emptyDir": {}}],
        "nodeSelector": {"a": "1"}, "securityContext": {"runAsUser": 1}, "hostname": "h",
    });
    let patch = json!({
        "containers": [{"name": "a", "args": ["y"], "env": [{"name": "c"}, {"$patch": "replace"}],
                        "ports": [{"containerPort": 1, "name": "p", "$patch": "merge"}]}],
        "volumes": [{"name": "v", "$retainKeys": ["name", "secret"], "secret": {"secretName": "s", "items": null}}],
        "nodeSelector": {"$patch": "replace", "b": "2"}, "securityContext": {"$patch": "delete"}, "hostname": null,
        "initContainers": named("Ab"),
    });
    let expected = json!({
        "containers": [{"name": "a", "image": "i", "args": ["y"], "env": named("c"),
                        "ports": [{"containerPort": 1, "name": "p"}]}],
        "volumes": [{"name": "v", "secret": {"secretName": "s"}}],
        "nodeSelector": {"b": "2"}, "securityContext": {}, "initContainers": named("b"),
    });
    assert_eq!(pod_spec(live, patch), Ok(expected));
}

#[test]
fn strategic_lists_of_scalars_merge_as_sets() {
    let mut pod = json!({"metadata": {"finalizers": ["a", "b"]}});
    let patch = json!({"metadata": {"finalizers": ["c", "b"], "$deleteFromPrimitiveList/finalizers": ["a"]}});
    super::strategic(&Schema::builtin("", "v1", "Pod").unwrap(), &mut pod, &patch).unwrap();
    assert_eq!(pod, json!({"metadata": {"finalizers": ["c", "b"]}}));
}

#[test]
fn malformed_strategic_patches_name_the_place() {
    let cases = [
        (json!({"$patch": "drop"}), "spec.$patch: must be"),
        (json!({"volumes": [{"emptyDir": {}}]}), "spec.volumes: an item does not contain the merge key"),
        (json!({"$retainKeys": [], "hostname": "h"}), "spec.$retainKeys: must list \"hostname\""),
        (json!({"$setElementOrder/volumes": named("ab"), "volumes": named("ba")}), "spec.volumes: the order"),
        (json!({"$setElementOrder/volumes": 1}), "must be a list"),
    ];
    for (patch, expected) in cases {
        let error = pod_spec(json!({"volumes": named("a")}), patch).unwrap_err();
        assert!(error.is_malformed() && error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_strategic_patch_cannot_go_over_one_list_without_end() {
    let live = json!({"containers": [{"name": "a", "env": [{"name": "x".repeat(1 << 20)}]}]});
    let patch = json!({"containers": vec![json!({"name": "a", "$deleteFromPrimitiveList/env": []}); 1000]});
    assert_eq!(pod_spec(live, patch), Err(PatchError::TooRepetitive));
}

proptest! {
    #![proptest_config(arbitrary::seeded())]

    #[test]
    fn a_full_element_order_turns_any_list_into_any_other(
        live in proptest::sample::subsequence(Vec::from_iter('a'..='f'), 0..=6).prop_shuffle(),
        wanted in proptest::sample::subsequence(Vec::from_iter('a'..='f'), 0..=6).prop_shuffle(),
    ) {
        let added = wanted.iter().filter(|name| !live.contains(name)).copied();
        let deleted = live.iter().filter(|name| !wanted.contains(name)).map(char::to_ascii_uppercase);
        let (changes, wanted) = (named(&String::from_iter(added.chain(deleted))), named(&String::from_iter(&wanted)));
        let patch = json!({"volumes": changes, "$setElementOrder/volumes": wanted});
        let patched = pod_spec(json!({"volumes": named(&String::from_iter(&live))}), patch);
        prop_assert_eq!(patched, Ok(json!({"volumes": wanted})));
    }

    #[test]
    fn without_merge_keys_a_strategic_patch_is_idempotent(live in arbitrary::value(), patch in arbitrary::value()) {
        let patch = json!({"unknown": patch});
        let once = pod_spec(json!({"unknown": live}), patch.clone()).unwrap();
        prop_assert_eq!(pod_spec(once.clone(), patch), Ok(once));
    }
}
