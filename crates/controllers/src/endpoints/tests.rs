use serde_json::{Value, json};

use super::*;
use crate::fixtures::*;

fn service(spec: Value) -> Arc<Service> {
    let base = json!({"selector": {"app": "web"}, "ipFamilies": ["IPv4"], "ports": [{"name": "a", "port": 80}]});
    parse(&object("web", json!({"spec": merged(base, &spec)})))
}

/// What a first plan creates, which a second must leave alone.
fn created(service: &Service, pods: &[Arc<PodSummary>]) -> Arc<Endpoints> {
    let actions = Vec::from_iter(plan::plan(service, pods, None));
    let stored: Arc<Endpoints> = parse(&object("web", body(writes(&actions)[0]).clone()));
    assert_eq!(plan::plan(service, pods, Some(&stored)), None);
    stored
}

/// For each subset, its ports and how many addresses are ready and not.
fn shape(endpoints: &Endpoints) -> Vec<(Vec<i32>, usize, usize)> {
    let ports = |subset: &object::Subset| subset.ports.iter().filter_map(|port| port.port).collect();
    endpoints.subsets.iter().map(|set| (ports(set), set.addresses.len(), set.not_ready_addresses.len())).collect()
}

#[test]
fn unready_pods_are_set_apart_and_terminating_ones_left_out() {
    let pods = [
        pod("a", json!({})),
        pod("b", json!({"status": {"conditions": null}})),
        pod("c", json!({"metadata": {"deletionTimestamp": at(9)}})),
        pod("d", json!({"status": {"phase": "Failed"}})),
    ];
    let cases = [
        (json!({}), vec![(vec![80], 1, 1)]),
        (json!({"publishNotReadyAddresses": true}), vec![(vec![80], 3, 0)]),
        (json!({"ports": null, "clusterIP": "None"}), vec![(vec![], 1, 1)]),
        (json!({"ports": [{"port": 80, "targetPort": "absent"}]}), vec![]),
    ];
    for (spec, expected) in cases {
        assert_eq!(shape(&created(&service(spec.clone()), &pods)), expected, "{spec}");
    }
    assert_eq!(plan::plan(&service(json!({"selector": null})), &pods, None), None);
}

#[test]
fn ports_share_a_subset_if_the_same_pods_serve_them() {
    let ports =
        json!([{"name": "a", "port": 80}, {"name": "b", "port": 81}, {"name": "c", "port": 82, "targetPort": "x"}]);
    let named = pod("a", json!({"spec": {"containers": [{"ports": [{"name": "x", "containerPort": 9}]}]}}));
    let stored = created(&service(json!({"ports": ports})), &[named, pod("b", json!({}))]);
    assert_eq!(shape(&stored), [(vec![9], 1, 0), (vec![80, 81], 2, 0)]);
}

#[test]
fn past_the_capacity_unready_pods_are_dropped_first() {
    let unready = (0..5).map(|number| pod(&format!("a{number}"), json!({"status": {"conditions": null}})));
    let pods: Vec<_> = unready.chain((0..999).map(|number| pod(&format!("b{number}"), json!({})))).collect();
    let stored = created(&service(json!({})), &pods);
    assert_eq!(shape(&stored), [(vec![80], 999, 1)]);
    assert_eq!(stored.metadata.annotations.get("endpoints.kubernetes.io/over-capacity"), Some("truncated"));
}

#[test]
fn only_the_endpoints_of_a_service_without_a_selector_are_mirrored() {
    let subset = json!({
        "addresses": [{"ip": "10.0.0.1"}, {"ip": "fd00::1"}],
        "notReadyAddresses": [{"ip": "10.0.0.2"}, {"ip": "10.0.0.1"}],
        "ports": [{"port": 5432}],
    });
    let endpoints = |metadata| parse::<Endpoints>(&object("web", json!({"metadata": metadata, "subsets": [subset]})));
    let (plain, manual) = (endpoints(json!({})), service(json!({"selector": null})));
    let actions = mirror::plan(&plain, Some(&manual), &[]);
    let slices: Vec<Arc<EndpointSlice>> =
        writes(&actions).into_iter().map(|write| parse(&object("s", body(write).clone()))).collect();
    let readiness = |slice: &EndpointSlice| slice.endpoints.iter().map(|end| end.is_ready()).collect::<Vec<_>>();
    let found: Vec<_> = slices.iter().map(|slice| (&*slice.address_type, readiness(slice))).collect();
    assert_eq!(found, [("IPv4", vec![true, false]), ("IPv6", vec![true])]);
    assert_eq!(mirror::plan(&plain, Some(&manual), &slices), []);

    let skipped = endpoints(json!({"labels": {"endpointslice.kubernetes.io/skip-mirror": "true"}}));
    for (endpoints, service) in [(&plain, None), (&plain, Some(service(json!({})))), (&skipped, Some(manual))] {
        assert_eq!(summary(&mirror::plan(endpoints, service.as_deref(), &slices)), ["delete EndpointSlice s"; 2]);
    }
}
