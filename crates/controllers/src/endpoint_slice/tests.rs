use serde_json::{Value, json};

use super::*;
use crate::{action::Action, fixtures::*};

fn service(spec: Value) -> Arc<Service> {
    let base = json!({"selector": {"app": "web"}, "ipFamilies": ["IPv4"], "ports": [{"port": 80, "targetPort": 8080}]});
    parse(&object("web", json!({"spec": merged(base, &spec)})))
}

fn planned(service: &Service, pods: &[Arc<PodSummary>], slices: &[Arc<EndpointSlice>]) -> Vec<Action> {
    plan::plan(service, pods, slices, &|_| Some("north".into()))
}

/// The slices that a first plan creates, named `s0`, `s1` and so on.
fn created(service: &Service, pods: &[Arc<PodSummary>]) -> Vec<Arc<EndpointSlice>> {
    let actions = planned(service, pods, &[]);
    let bodies = writes(&actions).into_iter().map(body).enumerate();
    bodies.map(|(number, slice)| parse(&object(&format!("s{number}"), slice.clone()))).collect()
}

fn pods(count: usize) -> Vec<Arc<PodSummary>> {
    (0..count).map(|number| pod(&format!("p{number:03}"), json!({}))).collect()
}

#[test]
fn conditions_follow_readiness_and_deletion() {
    let (unready, deleting) =
        (json!({"status": {"conditions": null}}), json!({"metadata": {"deletionTimestamp": at(9)}}));
    let cases = [
        (json!({}), false, Some((true, true, false))),
        (unready.clone(), false, Some((false, false, false))),
        (unready, true, Some((true, false, false))),
        (deleting, false, Some((false, true, true))),
        (json!({"status": {"phase": "Succeeded"}}), false, None),
        (json!({"status": {"podIPs": null}}), false, None),
        (json!({"status": {"podIPs": [{"ip": "fd00::2"}]}}), false, None),
    ];
    for (changes, publish, expected) in cases {
        let slices = created(&service(json!({"publishNotReadyAddresses": publish})), &[pod("a", changes.clone())]);
        let state = slices[0].endpoints.first().map(|end| (end.is_ready(), end.is_serving(), end.is_terminating()));
        assert_eq!(state, expected, "{changes}");
    }
}

#[test]
fn pods_whose_named_ports_differ_get_different_slices() {
    let listening =
        |name, port| pod(name, json!({"spec": {"containers": [{"ports": [{"name": "http", "containerPort": port}]}]}}));
    let service = service(json!({"ports": [{"port": 80, "targetPort": "http"}]}));
    let slices = created(&service, &[listening("a", 81), listening("b", 82), listening("c", 81), pod("d", json!({}))]);
    let shapes: Vec<_> =
        slices.iter().map(|s| (s.ports.first().and_then(|port| port.port), s.endpoints.len())).collect();
    assert_eq!(shapes, [(None, 1), (Some(81), 2), (Some(82), 1)]);
}

#[test]
fn a_change_touches_as_few_slices_as_it_can() {
    let (service, all) = (service(json!({})), pods(301));
    let slices = created(&service, &all[..250]);
    assert_eq!(slices.iter().map(|slice| slice.endpoints.len()).collect::<Vec<_>>(), [100, 100, 50]);
    let cases = [
        (0..250, vec![]),
        (0..251, vec!["patch EndpointSlice s2"]),
        (1..251, vec!["patch EndpointSlice s0"]),
        (0..301, vec!["patch EndpointSlice s2", "create EndpointSlice"]),
        (0..200, vec!["delete EndpointSlice s2"]),
        (0..0, vec!["patch EndpointSlice s2", "delete EndpointSlice s0", "delete EndpointSlice s1"]),
    ];
    for (range, expected) in cases {
        assert_eq!(summary(&planned(&service, &all[range.clone()], &slices)), expected, "{range:?}");
    }
}

#[test]
fn the_empty_slice_is_stable_and_takes_the_first_endpoint() {
    let service = service(json!({}));
    let slices = created(&service, &[]);
    assert_eq!(planned(&service, &[], &slices), []);
    assert_eq!(summary(&planned(&service, &pods(1), &slices)), ["patch EndpointSlice s0"]);
}

#[test]
fn a_service_that_no_longer_selects_loses_its_slices() {
    let slices = created(&service(json!({})), &pods(1));
    for spec in [json!({"selector": null}), json!({"type": "ExternalName"})] {
        assert_eq!(summary(&planned(&service(spec), &pods(1), &slices)), ["delete EndpointSlice s0"]);
    }
}

#[test]
fn a_headless_service_publishes_hostnames() {
    let named = pod("a", json!({"spec": {"hostname": "db-0", "subdomain": "web"}}));
    let slice = &created(&service(json!({"clusterIP": "None"})), &[named])[0];
    assert_eq!(slice.metadata.labels.get("service.kubernetes.io/headless"), Some(""));
    assert_eq!(
        (slice.endpoints[0].hostname.as_deref(), slice.endpoints[0].zone.as_deref()),
        (Some("db-0"), Some("north"))
    );
}
