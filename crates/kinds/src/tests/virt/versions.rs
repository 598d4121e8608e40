//! `v1alpha2` and `v1` show one object, and neither loses what the other wrote.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use skerry_schema::model::Type;

use crate::tests::{Endpoint, merged, parse};
use crate::toolkit::Json;

const KINDS: [&str; 4] =
    ["VirtualMachine", "VirtualMachineInstance", "VirtualMachineInstancePreset", "VirtualMachineInstanceReplicaSet"];

/// Any value of a type. The few strings make names meet, and `ide` is a bus that is converted.
fn value_of(ty: &Type) -> BoxedStrategy<Value> {
    match ty {
        Type::Bool => any::<bool>().prop_map(Value::from).boxed(),
        Type::Int32 | Type::Int64 => (1..4).prop_map(Value::from).boxed(),
        Type::String => "a|b|ide|sata|Always".prop_map(Value::from).boxed(),
        Type::Quantity => Just(json!("1Gi")).boxed(),
        Type::Map(map) => value_of(&map.value).prop_map(|value| json!({"a": value})).boxed(),
        Type::List(list) => prop::collection::vec(value_of(&list.item), 1..3).prop_map(Value::from).boxed(),
        Type::Struct(own) if own.name().starts_with("io.kubevirt.") => {
            let fields = own.fields().iter().map(|field| {
                let name = field.name.to_string();
                prop::option::weighted(0.8, value_of(&field.ty)).prop_map(move |value| Some((name.clone(), value?)))
            });
            Vec::from_iter(fields).prop_map(|fields| fields.into_iter().flatten().collect()).boxed()
        }
        Type::Struct(claim) if claim.field("claimName").is_some() => Just(json!({"claimName": "a"})).boxed(),
        Type::Struct(_) => Just(json!({})).boxed(),
        _ => Just(Value::Null).boxed(),
    }
}

/// A kind, and an object of it in `version` in which each disk has a volume of its own.
fn objects(version: &'static str) -> impl Strategy<Value = (&'static str, Value)> {
    prop::strategy::Union::new(KINDS.map(|kind| {
        let schema = Endpoint::of(&format!("kubevirt.io/{version} {kind}")).version.schema;
        value_of(schema.root()).prop_map(move |mut object| {
            for path in ["spec.domain.devices.disks", "spec.template.spec.domain.devices.disks"] {
                for (disk, volume) in object.list_mut(path).iter_mut().zip(["a", "b"]) {
                    disk.set_default("name", volume);
                    disk.set(if version == "v1" { "name" } else { "volumeName" }, volume);
                    if disk.has("disk") {
                        disk.unset("cdrom");
                    }
                }
            }
            object.edit("spec.template", |template| template.set("metadata.labels.a", "b"));
            if object.has("spec.runStrategy") {
                object.unset("spec.running");
            }
            schema.normalize(&mut object).unwrap();
            (kind, object)
        })
    }))
}

fn retired(kind: &str) -> Endpoint {
    Endpoint::of(&format!("kubevirt.io/v1alpha2 {kind}"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_retired_object_is_shown_as_it_was_sent((kind, mut sent) in objects("v1alpha2")) {
        // These are refused, and have a status that the stored form lacks.
        sent.unset("spec.dataVolumeTemplates");
        let endpoint = retired(kind);
        let mut stored = sent.clone();
        endpoint.version.view.as_ref().unwrap().to_stored(&mut stored);
        prop_assert_eq!(endpoint.resource.versions[0].schema.normalize(&mut stored).unwrap(), [""; 0]);
        prop_assert_eq!(endpoint.show(stored), sent);
    }

    #[test]
    fn a_retired_write_changes_only_what_it_means_to((kind, stored) in objects("v1")) {
        let view = retired(kind).version.view.unwrap();
        let domain = if stored.has("spec.template") { "spec.template.spec.domain" } else { "spec.domain" };
        let edit = |object: &mut Value| {
            object.edit(domain, |domain| {
                domain.set("cpu.cores", 9);
                domain.list_mut("devices.disks").iter_mut().for_each(|disk| disk.set("serial", "new"));
                domain.edit("devices.disks", |disks| disks.as_array_mut().unwrap().reverse());
            });
        };
        let (mut written, mut wanted) = (stored.clone(), stored.clone());
        view.to_view(&mut written);
        edit(&mut written);
        view.to_stored(&mut written);
        view.keep_inexpressible(&mut written, &stored);
        edit(&mut wanted);
        prop_assert_eq!(written, wanted);
    }
}

#[test]
fn running_stands_for_the_run_strategy() {
    let (current, retired) = (Endpoint::of("kubevirt.io/v1 VirtualMachine"), retired("VirtualMachine"));
    for (strategy, shown, flipped) in [("RerunOnFailure", true, "Halted"), ("Manual", false, "Always")] {
        let machine = json!({"metadata": {"name": "x"}, "spec": {"runStrategy": strategy, "template": {}}});
        let stored = current.create(machine).unwrap();
        let seen = retired.show(stored.clone());
        assert_eq!(seen["spec"], json!({"running": shown, "template": {}}));
        for (running, want) in [(shown, strategy), (!shown, flipped)] {
            let sent = merged(seen.clone(), "/spec", &json!({"running": running, "template": {"spec": {}}}));
            let updated = retired.update(&stored, sent).unwrap();
            assert_eq!(updated["spec"], json!({"runStrategy": want, "template": {"spec": {}}}));
        }
    }
}

#[test]
fn a_retired_manifest_keeps_newer_fields_but_may_choose_another_source() {
    let machine =
        |spec: &str| json!({"metadata": {"name": "x"}, "spec": {"running": true, "template": {"spec": parse(spec)}}});
    let newer = "{domain: {cpu: {cores: 2, sockets: 2}},
        volumes: [{name: a, configMap: {name: c}}, {name: b, containerDisk: {image: i, path: /p}}]}";
    let stored = Endpoint::of("kubevirt.io/v1 VirtualMachine").create(machine(newer)).unwrap();
    let older = "{volumes: [{name: a, registryDisk: {image: i}}, {name: b, emptyDisk: {capacity: 1G}}]}";
    let updated = retired("VirtualMachine").update(&stored, machine(older)).unwrap();
    let want = "{domain: {cpu: {sockets: 2}},
        volumes: [{name: a, containerDisk: {image: i}}, {name: b, emptyDisk: {capacity: 1G}}]}";
    assert_eq!(*updated.at("spec.template.spec"), parse(want));
}
