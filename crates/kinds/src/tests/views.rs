//! Retired versions and current ones show one object.

use super::{Endpoint, merged, parse};

#[test]
fn a_rollback_is_stored_as_an_annotation() {
    let endpoint = Endpoint::of("extensions/v1beta1 Deployment");
    let deployment = parse(
        "{metadata: {name: x}, spec: {rollbackTo: {},
          template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: i}]}}}}",
    );
    let stored = endpoint.create(deployment).unwrap();
    assert_eq!(stored["metadata"]["annotations"], parse("{deprecated.deployment.rollback.to: '0'}"));
    let shown = endpoint.show(stored);
    assert_eq!((&shown["spec"]["rollbackTo"], shown["metadata"].get("annotations")), (&parse("{}"), None));
}

#[test]
fn an_ingress_survives_a_write_through_its_retired_version() {
    let ingress = parse(
        "{metadata: {name: x}, spec: {ingressClassName: c, defaultBackend: {resource: {kind: K, name: r}},
          rules: [{http: {paths: [{path: /, pathType: Exact, backend: {service: {name: s, port: {name: web}}}}]}}]}}",
    );
    let stored = Endpoint::of("networking.k8s.io/v1 Ingress").create(ingress).unwrap();
    let retired = Endpoint::of("extensions/v1beta1 Ingress");
    let shown = retired.show(stored.clone());
    assert_eq!(shown["spec"]["rules"][0]["http"]["paths"][0]["backend"], parse("{serviceName: s, servicePort: web}"));
    let label = parse("{labels: {a: b}}");
    let updated = retired.update(&stored, merged(shown, "/metadata", &label)).unwrap();
    assert_eq!(updated, merged(stored, "/metadata", &label));
}
