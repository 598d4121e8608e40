//! Presets match, merge and conflict.

use serde_json::{Value, json};
use skerry_schema::field::FieldErrors;

use crate::tests::parse;
use crate::toolkit::Json;
use crate::virt::preset;

fn preset(name: &str, selector: &str, domain: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"selector": parse(selector), "domain": parse(domain)}})
}

/// The instance afterwards, and the fields that are refused.
fn apply(instance: &str, presets: &[Value]) -> (Value, Vec<String>) {
    let (mut instance, mut errors) = (parse(instance), FieldErrors::default());
    preset::apply(&mut instance, presets, &mut errors);
    (instance, errors.as_slice().iter().map(|error| error.field.clone()).collect())
}

#[test]
fn parts_are_copied_whole_where_the_instance_lacks_them() {
    let presets = [
        preset("all", "{}", "{cpu: {cores: 4}, clock: {utc: {}, timer: {pit: {}}}, memory: {guest: 1G}}"),
        preset("outdone", "{matchLabels: {a: b}}", "{resources: {requests: {memory: 1G}, limits: {memory: 1G}}}"),
        preset("other", "{matchLabels: {a: c}}", "{cpu: {cores: 8}}"),
    ];
    let own =
        "{metadata: {labels: {a: b}}, spec: {domain: {clock: {timezone: UTC}, resources: {requests: {cpu: '1'}}}}}";
    let (instance, refused) = apply(own, &presets);
    assert_eq!(refused, [""; 0]);
    let domain = "{cpu: {cores: 4}, clock: {timezone: UTC, timer: {pit: {}}}, resources: {requests: {cpu: '1'}}}";
    assert_eq!(*instance.at("spec.domain"), parse(domain));
    assert_eq!(*instance.at("metadata.annotations"), json!({"virtualmachinepreset.kubevirt.io/all": "kubevirt.io/v1"}));
}

#[test]
fn presets_conflict_where_they_set_a_part_differently() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("{cpu: {cores: 1}}", "{cpu: {cores: 1}}", &[]),
        ("{cpu: {cores: 1}}", "{cpu: {model: max}}", &["spec.domain.cpu"]),
        ("{clock: {utc: {}}}", "{clock: {timezone: UTC}}", &["spec.domain.clock.utc"]),
        ("{resources: {requests: {cpu: '1'}}}", "{resources: {requests: {memory: 1G}}}", &[]),
        (
            "{resources: {requests: {cpu: '1'}}}",
            "{resources: {requests: {cpu: '2'}}}",
            &["spec.domain.resources.requests"],
        ),
    ];
    for (one, other, want) in cases {
        let presets = [preset("one", "{}", one), preset("other", "{}", other)];
        assert_eq!(apply("{}", &presets).1, *want, "{one} {other}");
        let excluded =
            "{metadata: {annotations: {virtualmachineinstancepresets.admission.kubevirt.io/exclude: 'true'}}}";
        assert_eq!(apply(excluded, &presets), (parse(excluded), Vec::new()));
    }
}
