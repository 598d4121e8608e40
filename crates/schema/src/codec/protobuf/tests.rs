use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::builtin;
use crate::codec::MAX_DEPTH;
use crate::codec::arbitrary::seeded;

fn enveloped(api_version: &str, kind: &str, raw: &[u8]) -> Vec<u8> {
    super::enveloped(api_version, kind, raw.to_vec())
}

fn record(tag: u32, content: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    prost::encoding::bytes::encode(tag, &content.to_vec(), &mut out);
    out
}

/// A value with something in every field that protobuf carries, down to `depth` structs.
fn filled(ty: &Type, depth: usize) -> Value {
    match ty {
        Type::Bool => json!(true),
        Type::Int32 => json!(-7),
        Type::Int64 => json!(1i64 << 40),
        Type::Number => json!(0.5),
        Type::String => json!("größe"),
        Type::Bytes => json!("AP8="),
        Type::Time => json!("1969-07-20T20:17:40Z"),
        Type::MicroTime => json!("1969-07-20T20:17:40.000123Z"),
        Type::Quantity => json!("1536Mi"),
        Type::IntOrString => json!("25%"),
        Type::Raw => json!({"any": [1, null]}),
        Type::List(list) => json!([filled(&list.item, depth)]),
        Type::Map(map) => json!({"key": filled(&map.value, depth)}),
        Type::Union(_) => json!({"type": "string"}),
        Type::Struct(declared) => {
            let recursive = declared.name().ends_with("JSONSchemaProps");
            let Some(depth) = (if recursive { depth.min(1) } else { depth }).checked_sub(1) else { return json!({}) };
            let carried = declared.fields().iter().filter(|field| !field.tags.is_empty());
            carried.map(|field| (&*field.name, filled(&field.ty, depth))).collect()
        }
    }
}

fn assert_round_trip(api_version: &str, kind: &str, mut value: Value) -> Vec<u8> {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let schema = Schema::builtin(group, version, kind).unwrap();
    assert_eq!(schema.normalize(&mut value), Ok(vec![]), "{kind}");
    value["apiVersion"] = api_version.into();
    value["kind"] = kind.into();
    let body = encode(&schema, api_version, kind, &value).unwrap();
    assert_eq!(decode(&body), Ok(value));
    body
}

#[test]
fn every_field_of_every_kind_survives() {
    let mut checked = 0;
    for [group, version, kind] in builtin::entries().iter().flat_map(builtin::Entry::kinds) {
        let schema = Schema::builtin(group, version, kind).unwrap();
        if schema.has_protobuf() {
            let api_version = format!("{group}/{version}");
            assert_round_trip(api_version.trim_start_matches('/'), kind, filled(schema.root(), 12));
            assert_round_trip(api_version.trim_start_matches('/'), kind, json!({}));
            checked += 1;
        }
    }
    assert!(checked > 200, "{checked}");
}

#[test]
fn a_list_written_item_by_item_is_the_whole_list() {
    for [group, version, kind] in builtin::entries().iter().flat_map(builtin::Entry::kinds) {
        let Some(item) = kind.strip_suffix("List").and_then(|kind| Schema::builtin(group, version, kind)) else {
            continue;
        };
        let schema = Schema::builtin(group, version, kind).unwrap();
        let list = filled(schema.root(), 3);
        let Some(items) = list["items"].as_array() else { continue };
        let streamed = encode_list(&item, version, kind, &list["metadata"], &mut items.iter().cloned());
        assert_eq!(streamed.unwrap(), encode(&schema, version, kind, &list).unwrap(), "{kind}");
    }
}

#[test]
fn explicit_zero_values_are_dropped_unless_they_are_pointers() {
    let metadata = [record(1, b"web"), record(2, b""), vec![7 << 3, 0], record(8, b"")].concat();
    let spec = [1 << 3, 0, 5 << 3, 0];
    let body =
        enveloped("apps/v1", "Deployment", &[record(1, &metadata), record(2, &spec), record(99, b"new")].concat());
    let value = decode(&body).unwrap();
    assert_eq!(value["metadata"], json!({"name": "web"}));
    let template = json!({"metadata": {}, "spec": {"containers": null}});
    assert_eq!(value["spec"], json!({"replicas": 0, "selector": null, "strategy": {}, "template": template}));
}

#[test]
fn inlined_structs_are_nested_messages() {
    let body = assert_round_trip("v1", "Pod", json!({"spec": {"volumes": [{"name": "v", "emptyDir": {}}]}}));
    let volume = [record(1, b"v"), record(2, &record(2, b""))].concat();
    assert_eq!(
        body,
        enveloped("v1", "Pod", &[record(1, b""), record(2, &record(1, &volume)), record(3, b"")].concat())
    );
}

#[test]
fn unions_keep_each_alternative() {
    for props in [
        json!({"additionalProperties": false, "items": [{"type": "string"}], "dependencies": {"a": ["b"]}}),
        json!({"additionalProperties": true, "items": {}, "maximum": 3, "default": "text", "enum": [null, 1]}),
    ] {
        let crd = json!({"spec": {"versions": [{"schema": {"openAPIV3Schema": props}}]}});
        assert_round_trip("apiextensions.k8s.io/v1", "CustomResourceDefinition", crd);
    }
}

#[test]
fn options_come_under_any_version_and_numbers_may_be_packed() {
    let options = decode(&enveloped("apps/v1", "DeleteOptions", &record(4, b"Orphan")));
    assert_eq!(options, Ok(json!({"apiVersion": "apps/v1", "kind": "DeleteOptions", "propagationPolicy": "Orphan"})));
    let pod = decode(&enveloped("v1", "Pod", &record(2, &record(14, &record(4, &[1, 2]))))).unwrap();
    assert_eq!(pod["spec"]["securityContext"], json!({"supplementalGroups": [1, 2]}));
}

#[test]
fn a_watch_frame_starts_with_its_length() {
    assert_eq!(encode_watch_event("ADDED", b"xy"), b"\0\0\0\x0d\x0a\x05ADDED\x12\x04\x0a\x02xy");
}

#[test]
fn bad_bodies_name_their_cause() {
    let nested = (0..2 * MAX_DEPTH).fold(Vec::new(), |inner, _| record(28, &inner));
    let crd = record(2, &record(7, &record(4, &record(1, &nested))));
    let crowd = record(2, &record(2, b"").repeat(300_000));
    for (body, cause) in [
        (b"{}".to_vec(), "does not start with k8s"),
        (enveloped("v9", "Pod", b""), "no kind \"Pod\" is registered for version \"v9\""),
        (enveloped("v1", "Pod", &record(1, &[1 << 3, 1])), "metadata: name: wrong wire type"),
        (enveloped("v1", "Pod", &[0x0a, 9, 0]), "past the end"),
        (enveloped("v1", "Pod", &crowd), "more than 131072 objects"),
        (enveloped("apiextensions.k8s.io/v1", "CustomResourceDefinition", &crd), "levels deep"),
    ] {
        let message = decode(&body).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn what_protobuf_cannot_hold_is_refused() {
    let table = Schema::builtin("meta.k8s.io", "v1", "Table").unwrap();
    assert_eq!(encode(&table, "meta.k8s.io/v1", "Table", &json!({})), Err(EncodeError::Unsupported("Table".into())));
    let pod = Schema::builtin("", "v1", "Pod").unwrap();
    let outcome = encode(&pod, "v1", "Pod", &json!({"metadata": {"name": 1}}));
    assert_eq!(outcome, Err(EncodeError::Mismatch("metadata.name".into())));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_body_is_refused_or_reads_as_a_normal_object(damage in prop::collection::vec(any::<(usize, u8)>(), 1..4)) {
        let schema = Schema::builtin("", "v1", "Pod").unwrap();
        let Type::Struct(root) = schema.root() else { unreachable!() };
        let mut raw = encode::object(root, &filled(schema.root(), 3)).unwrap();
        let length = raw.len();
        for (position, byte) in damage {
            raw[position % length] = byte;
        }
        if let Ok(value) = decode(&enveloped("v1", "Pod", &raw)) {
            assert_round_trip("v1", "Pod", value);
        }
    }
}
