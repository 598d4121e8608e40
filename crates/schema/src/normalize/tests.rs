use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::codec::arbitrary;
use crate::model::{self, List, ListType, Struct};

fn core(kind: &str) -> Schema {
    Schema::builtin("", "v1", kind).unwrap()
}

fn normalized(schema: &Schema, mut value: Value) -> Result<Value, String> {
    schema.normalize(&mut value).map(|_| value).map_err(|error| error.to_string())
}

#[test]
fn zero_values_come_and_go_as_in_go() {
    let pod = json!({
        "metadata": {"creationTimestamp": null, "labels": {"a": null}, "annotations": {}, "generation": 0},
        "spec": {
            "affinity": {}, "hostPID": false, "priority": 0, "volumes": [], "securityContext": null,
            "containers": [{"args": [null], "readinessProbe": {"httpGet": {}}}],
        },
    });
    let container = json!({"name": "", "args": [""], "resources": {}, "readinessProbe": {"httpGet": {"port": 0}}});
    let spec = json!({"affinity": {}, "priority": 0, "containers": [container]});
    assert_eq!(
        normalized(&core("Pod"), pod),
        Ok(json!({"metadata": {"labels": {"a": ""}}, "spec": spec, "status": {}}))
    );

    let scale = Schema::builtin("autoscaling", "v1", "Scale").unwrap();
    let expected = json!({"metadata": {}, "spec": {}, "status": {"replicas": 0}});
    assert_eq!(normalized(&scale, json!({"spec": {"replicas": 0}})), Ok(expected));
}

#[test]
fn scalars_become_canonical() {
    let long = "QUJD".repeat(600);
    for (ty, given, expected) in [
        (Type::Quantity, json!(0.5), json!("500m")),
        (Type::Quantity, json!(2), json!("2")),
        (Type::Quantity, json!(" 1.5Gi"), json!("1536Mi")),
        (Type::Quantity, json!("1e3"), json!("1e3")),
        (Type::Int32, json!(3.0), json!(3)),
        (Type::Time, json!("2024-01-01T00:30:00.999+01:00"), json!("2023-12-31T23:30:00Z")),
        (Type::Time, json!("9999-12-31T23:59:59Z"), json!("9999-12-31T23:59:59Z")),
        (Type::Time, json!("0001-01-01T00:00:00Z"), json!(null)),
        (Type::MicroTime, json!("2024-01-01T00:00:00.120000-02:30"), json!("2024-01-01T02:30:00.120000Z")),
        (Type::Bytes, json!("QU\r\nJD\nQR=="), json!("QUJDQQ==")),
        (Type::Bytes, json!(long), json!(long)),
    ] {
        assert_eq!(normalized(&Schema::new(ty), given), Ok(expected));
    }
}

#[test]
fn bad_scalars_are_refused() {
    let times = [
        "",
        "2024-01-01",
        "2024-01-01 00:00:00Z",
        "2024-02-30T00:00:00Z",
        "2024-01-01T00:00:60Z",
        "é2024-01-01T00:00:0é",
    ];
    let others = [
        (Type::Quantity, json!("1GB")),
        (Type::Int32, json!(1i64 << 31)),
        (Type::Int64, json!(u64::MAX)),
        (Type::Int64, json!(1.5)),
        (Type::IntOrString, json!(true)),
        (Type::MicroTime, json!("2024-01-01T00:00:00Z")),
        (Type::Time, json!("9999-12-31T23:59:59-01:00")),
        (Type::Bytes, json!("QQ")),
        (Type::Bytes, json!("QUJD".repeat(255) + "QQ==QUJD")),
    ];
    for (ty, given) in times.map(|text| (Type::Time, json!(text))).into_iter().chain(others) {
        assert!(normalized(&Schema::new(ty), given.clone()).is_err(), "{given}");
    }
}

#[test]
fn errors_and_pruned_fields_have_paths() {
    let pod = json!({"spec": {"containers": [{}, {"ports": [{"containerPort": "80"}]}]}});
    let message = "spec.containers[1].ports[0].containerPort: cannot unmarshal string into a value of type int32";
    assert_eq!(normalized(&core("Pod"), pod), Err(message.into()));
    assert_eq!(normalized(&core("Pod"), json!([])), Err("cannot unmarshal array into a value of type object".into()));

    let mut pod = json!({"kind": "Pod", "bogus": 1, "spec": {"containers": [{"Name": "a"}]}});
    assert_eq!(core("Pod").normalize(&mut pod).unwrap(), ["bogus", "spec.containers[0].Name"]);
    assert_eq!((&pod["kind"], pod.get("bogus")), (&json!("Pod"), None));
}

#[test]
fn a_partial_object_gains_and_loses_no_zero_values() {
    let spec = |cpu| json!({"spec": {"hostPID": false, "volumes": [], "affinity": null, "overhead": {"cpu": cpu}}});
    let mut pod = spec("0.5");
    assert_eq!(core("Pod").normalize_partial(&mut pod), Ok(vec![]));
    assert_eq!(pod, spec("500m"));
    assert!(core("Pod").normalize_partial(&mut json!({"spec": {"hostPID": "no"}})).is_err());
}

#[test]
fn custom_resources_keep_zero_values_and_only_nullable_nulls() {
    let mut open = Struct::new(vec![Field::new("closed", Struct::default().into())]);
    open.preserve_unknown = true;
    let fields = vec![
        Field::new("count", Type::Int64),
        Field::new("plain", Type::String),
        Field { presence: Presence::Nullable, ..Field::new("maybe", Type::String) },
        Field::new("map", model::Map { value: Type::String, atomic: false, nullable: false }.into()),
        Field::new("list", List { item: Type::String, list_type: ListType::Atomic, nullable: false }.into()),
        Field::new("open", open.into()),
    ];
    let schema = Schema::new(Struct::resource(fields).into());
    let given = json!({
        "metadata": {"name": "a", "bogus": 1}, "count": 0, "plain": null, "maybe": null, "map": {"a": null}, "list": [],
        "open": {"extra": null, "closed": {"extra": 1}},
    });
    let expected = json!({
        "metadata": {"name": "a"}, "count": 0, "maybe": null, "map": {}, "list": [], "open": {"extra": null, "closed": {}},
    });
    assert_eq!(normalized(&schema, given), Ok(expected));
    assert!(normalized(&schema, json!({"list": [null]})).unwrap_err().starts_with("list[0]: "));
}

#[test]
fn a_small_body_cannot_grow_without_bound() {
    let nodes = json!({"items": vec![json!({}); 20_000]});
    assert!(normalized(&core("NodeList"), nodes).unwrap_err().ends_with("too many fields"));
}

proptest! {
    #![proptest_config(arbitrary::seeded())]

    #[test]
    fn normalizing_twice_changes_nothing(value in arbitrary::value(), position: prop::sample::Index) {
        let Type::Struct(metadata) = Type::object_meta() else { unreachable!() };
        let object = json!({"metadata": {&*position.get(metadata.fields()).name: value}});
        if let Ok(once) = normalized(&core("Pod"), object) {
            prop_assert_eq!(normalized(&core("Pod"), once.clone()), Ok(once));
        }
    }
}
