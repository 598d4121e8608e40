//! What `kubectl get -o wide` shows, and what selectors and deletes see.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Endpoint, merged, parse};
use crate::builtin;

fn row(kind: &str, object: Value) -> String {
    let object = merged(json!({"metadata": {"name": "x", "creationTimestamp": "2020-01-01T00:00:00Z"}}), "", &object);
    let cells = Endpoint::of(kind).version.strategy.cells(&object, "2020-01-01T00:05:00Z".parse().unwrap());
    cells.iter().map(|cell| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned)).join("|")
}

#[test]
fn rows_summarize_their_objects() {
    for (kind, object, want) in [
        (
            "v1 Service",
            "{spec: {type: LoadBalancer, clusterIP: 10.43.0.2, ports: [{port: 80, nodePort: 30080, protocol: TCP}]}}",
            "x|LoadBalancer|10.43.0.2|<pending>|80:30080/TCP|5m|<none>",
        ),
        (
            "apps/v1 Deployment",
            "{spec: {replicas: 2, selector: {matchLabels: {a: b}},
              template: {spec: {containers: [{name: c, image: i}]}}},
              status: {readyReplicas: 1, updatedReplicas: 2}}",
            "x|1/2|2|0|5m|c|i|a=b",
        ),
        ("networking.k8s.io/v1 Ingress", "{spec: {tls: [{}], rules: [{}]}}", "x|<none>|*||80, 443|5m"),
        (
            "v1 Node",
            "{metadata: {labels: {node-role.kubernetes.io/a: ''}}, spec: {unschedulable: true},
              status: {conditions: [{type: Ready, status: 'True'}],
              addresses: [{type: InternalIP, address: 10.0.0.1}]}}",
            "x|Ready,SchedulingDisabled|a|5m||10.0.0.1|<none>|<unknown>|<unknown>|<unknown>",
        ),
        (
            "v1 Event",
            "{involvedObject: {kind: Pod, name: p}, eventTime: '2020-01-01T00:04:00.000000Z', reportingComponent: c}",
            "60s|||pod/p||c||60s|1|x",
        ),
        ("discovery.k8s.io/v1 EndpointSlice", "{addressType: IPv4, ports: [{port: 80}]}", "x|IPv4|80|<unset>|5m"),
    ] {
        assert_eq!(row(kind, parse(object)), want);
    }
}

#[test]
fn a_pod_row_tells_what_holds_it_up() {
    let spec =
        parse("{initContainers: [{name: i}, {name: s, restartPolicy: Always}], containers: [{name: a}, {name: b}]}");
    let initialized = "initContainerStatuses: [{name: i, restartCount: 9, state: {terminated: {exitCode: 0}}},
        {name: s, started: true, ready: true, state: {running: {}}}]";
    let after_init = |statuses: &str| format!("{{phase: Running, {initialized}, containerStatuses: [{statuses}]}}");
    for (status, want) in [
        ("{phase: Pending}".into(), "0/3|Pending|0"),
        ("{phase: Failed, reason: Evicted}".into(), "0/3|Evicted|0"),
        ("{initContainerStatuses: [{name: i, restartCount: 2, state: {running: {}}}]}".into(), "0/3|Init:0/2|2"),
        ("{initContainerStatuses: [{name: i, state: {terminated: {exitCode: 3}}}]}".into(), "0/3|Init:ExitCode:3|0"),
        (after_init("{ready: true, state: {running: {}}}"), "2/3|Running|0"),
        (
            after_init("{state: {terminated: {reason: Completed}}}, {ready: true, state: {running: {}}}"),
            "2/3|NotReady|0",
        ),
        (
            after_init(
                "{restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}},
                  lastState: {terminated: {finishedAt: '2020-01-01T00:04:30Z'}}}",
            ),
            "1/3|CrashLoopBackOff|4 (30s ago)",
        ),
    ] {
        let pod = json!({"spec": spec, "status": parse(&status)});
        assert_eq!(row("v1 Pod", pod), format!("x|{want}|5m|<none>|<none>|<none>|<none>"));
    }
}

#[test]
fn only_a_pod_that_may_be_running_gets_a_grace_period() {
    let strategy = Endpoint::of("v1 Pod").version.strategy;
    let running = parse("{spec: {nodeName: a, terminationGracePeriodSeconds: 30}}");
    for (changes, requested, want) in [
        ("{}", None, 30),
        ("{}", Some(5), 5),
        ("{}", Some(-5), 1),
        ("{spec: {nodeName: null}}", Some(5), 0),
        ("{status: {phase: Succeeded}}", None, 0),
    ] {
        assert_eq!(strategy.grace_period(&merged(running.clone(), "", &parse(changes)), requested), Some(want));
    }
}

#[test]
fn selectable_values_line_up_with_their_names() {
    let strategy = Endpoint::of("v1 Pod").version.strategy;
    let values = strategy.selectable_values(&parse("{spec: {nodeName: a}, status: {phase: Running}}"));
    let pairs = strategy.selectable_fields().into_iter().zip_eq(values).filter(|(_, value)| !value.is_empty());
    let printed = pairs.map(|(name, value)| format!("{name}={value}")).join(",");
    assert_eq!(printed, "spec.nodeName=a,status.phase=Running,spec.hostNetwork=false");
}

#[test]
fn every_kind_judges_and_prints_an_empty_object() {
    for resource in builtin() {
        for version in &resource.versions {
            let api_version = format!("{}/{}", version.group, version.version);
            let endpoint = Endpoint::of(&format!("{} {}", api_version.trim_start_matches('/'), resource.kind));
            assert!(endpoint.create(json!({})).unwrap_err().contains(&"metadata.name Required".into()));
            let cells = version.strategy.cells(&json!({}), jiff::Timestamp::UNIX_EPOCH);
            assert_eq!(cells.len(), version.strategy.columns().len());
        }
    }
}
