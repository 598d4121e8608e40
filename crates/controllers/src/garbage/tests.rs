use serde_json::{Value, json};

use super::{plan::OwnerState::*, *};
use crate::{action::Action, fixtures::*, inventory::Served};

static SETS: Resource = Resource::new("apps/v1", "ReplicaSet", "replicasets");

fn meta(name: &str, owners: &[&str], changes: Value) -> Meta {
    let owners: Vec<_> = owners.iter().map(|owner| controlled_by("ReplicaSet", owner)[0].take()).collect();
    Meta::of_json(&object(name, json!({"metadata": merged(json!({"ownerReferences": owners}), &changes)})).to_string())
        .unwrap()
}

fn finalizing(finalizer: &str) -> Value {
    json!({"deletionTimestamp": at(0), "finalizers": ["other", finalizer]})
}

fn planned(item: &Meta, owners: &[OwnerState], dependents: &[Meta]) -> Vec<Action> {
    let of = |meta| Item { resource: &SETS, meta };
    plan::plan(&Observed { item: of(item), owners: owners.into(), dependents: dependents.iter().map(of).collect() })
}

#[test]
fn an_object_goes_only_when_every_owner_lets_go() {
    let cases = [
        ([Present, Present], vec![]),
        ([Unknown, Present], vec![]),
        ([Gone, Present], vec!["patch ReplicaSet x"]),
        ([Waiting, Unknown], vec!["patch ReplicaSet x"]),
        ([Gone, OutOfReach], vec!["event OwnerRefInvalidNamespace"]),
        ([Gone, Waiting], vec!["delete ReplicaSet x"]),
    ];
    let item = meta("x", &["a", "b"], json!({}));
    for (owners, expected) in cases {
        assert_eq!(summary(&planned(&item, &owners, &[])), expected, "{owners:?}");
    }
    let kept = planned(&item, &[Gone, Present], &[]);
    assert_eq!(body(writes(&kept)[0])["metadata"]["ownerReferences"], controlled_by("ReplicaSet", "b"));
    assert_eq!(planned(&meta("ownerless", &[], json!({})), &[], &[]), []);
}

#[test]
fn a_deletion_passes_its_policy_down_and_names_the_observed_revision() {
    let cases = [
        (Gone, json!({}), "Background"),
        (Gone, json!({"finalizers": [ORPHAN]}), "Orphan"),
        (Waiting, json!({}), "Foreground"),
    ];
    for (owner, changes, policy) in cases {
        let actions = planned(&meta("x", &["a"], changes), &[owner], &[meta("y", &["x"], json!({}))]);
        let expected = json!({"propagationPolicy": policy, "preconditions": {"uid": "x", "resourceVersion": "7"}});
        assert_eq!(*body(writes(&actions)[0]), expected);
    }
}

#[test]
fn orphaning_releases_dependents_before_the_owner() {
    let actions = planned(&meta("x", &[], finalizing(ORPHAN)), &[], &[meta("y", &["x", "z"], json!({}))]);
    let [release, finish] = &writes(&actions)[..] else { panic!("{actions:?}") };
    assert_eq!(body(release)["metadata"]["ownerReferences"], controlled_by("ReplicaSet", "z"));
    assert_eq!(body(finish)["metadata"]["finalizers"], json!(["other"]));
}

#[test]
fn a_foreground_deletion_waits_for_blocking_dependents_only() {
    let owner = meta("x", &[], finalizing(FOREGROUND));
    assert_eq!(planned(&owner, &[], &[meta("y", &["x"], json!({}))]), []);
    let loose = meta("y", &[], json!({"ownerReferences": [{"uid": "x"}]}));
    assert_eq!(summary(&planned(&owner, &[], &[loose])), ["patch ReplicaSet x"]);
}

#[test]
fn a_cycle_of_owners_is_unblocked() {
    let actions = planned(&meta("x", &["y"], json!({})), &[Waiting], &[meta("y", &["x"], finalizing(FOREGROUND))]);
    assert_eq!(body(writes(&actions)[0])["metadata"]["ownerReferences"][0]["blockOwnerDeletion"], false);
}

#[test]
fn an_owner_is_found_in_any_version_of_its_kind() {
    let served = Served { resource: SETS.clone(), namespaced: true, persistent: true, deletes_collections: true };
    for (api_version, expected) in
        [("apps/v1beta2", true), ("extensions/v1beta1", true), ("example.com/v1", false), ("v1", false)]
    {
        let owner = OwnerReference { api_version: api_version.into(), kind: "ReplicaSet".into(), ..Default::default() };
        assert_eq!(served.is_named_by(&owner), expected, "{api_version}");
    }
}
