//! A machine is cut off, and another is drained.

use serde_json::Value;
use skerry_e2e::{Fleet, assert_contains};

/// One pod that prefers the node `a`, and leaves a lost node after a second.
pub const MOVER: &str = "
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: mover}
    spec:
      selector: {matchLabels: {app: mover}}
      template:
        metadata: {labels: {app: mover}}
        spec:
          terminationGracePeriodSeconds: 0
          tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]
          affinity:
            nodeAffinity:
              preferredDuringSchedulingIgnoredDuringExecution:
                - {weight: 100, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a]}]}}
          containers: [{name: c, image: 'localhost/busybox:1', command: [sleep, '600']}]";

/// Ends with a connection to port 81, and shows how often it has started.
const STAYER: &str = r#"
    apiVersion: v1
    kind: Pod
    metadata: {name: stayer, labels: {app: stayer}}
    spec:
      nodeName: a
      volumes: [{name: www, persistentVolumeClaim: {claimName: www}}]
      containers:
        - name: c
          image: localhost/busybox:1
          envFrom: [{secretRef: {name: word}}]
          volumeMounts: [{name: www, mountPath: /www}]
          command: [sh, -c, 'cd /www; echo $WORD >>index.html; httpd; nc -l -p 81 </dev/null']
    ---
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: www, annotations: {volume.kubernetes.io/selected-node: a}}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}"#;

pub fn running_on(pods: &[Value]) -> Vec<&str> {
    let running = pods.iter().filter(|pod| pod["status"]["phase"] == "Running");
    running
        .filter(|pod| pod["metadata"]["deletionTimestamp"].is_null())
        .filter_map(|pod| pod["spec"]["nodeName"].as_str())
        .collect()
}

#[test]
fn a_cut_off_agent_keeps_its_pods_and_catches_up() {
    let mut fleet = Fleet::start(&[]);
    fleet.add_agent("a", "--node-lease-duration 6s");
    fleet.run("kubectl create secret generic word --from-literal WORD=started");
    fleet.apply(MOVER);
    fleet.apply(STAYER);
    fleet.run("kubectl expose pod stayer --port 80; kubectl wait --for condition=Ready pod/stayer");
    fleet.wait_for_list("pods -l app=mover", |pods| running_on(pods) == ["a"]);
    let (a, address) = (fleet.host("a").clone(), fleet.run("kubectl get pod stayer -o jsonpath={.status.podIP}"));
    let is_served = "kubectl get endpointslices -l kubernetes.io/service-name=stayer -o jsonpath={..ready}";

    a.connect(&fleet, false);
    fleet.wait_for_list("pods -l app=mover", |pods| running_on(pods) == ["server"]);
    fleet.wait_for_description("node/a", &["unreachable:NoExecute", "unreachable:NoSchedule", "Ready Unknown"]);
    fleet.run_until(is_served, |ready| ready == "false");
    fleet.run(&a.on(&format!("bash -c ': </dev/tcp/{address}/81'")));
    fleet.run_until(&a.on(&format!("curl -sm 2 {address}")), |page| page == "started\nstarted");

    a.connect(&fleet, true);
    fleet.wait_for("node/a", |node| node["spec"]["taints"].is_null());
    fleet.wait_for_list("pods -l app=mover", |pods| pods.len() == 1);
    fleet.run_until(is_served, |ready| ready == "true");
    assert_eq!(fleet.get("pod/stayer")["status"]["containerStatuses"][0]["restartCount"], 1);
    fleet.run_until("kubectl exec stayer -- echo back", |answer| answer == "back");
}

#[test]
fn a_drain_waits_for_the_disruption_budget() {
    let fleet = Fleet::start(&["a"]);
    fleet.apply(MOVER);
    fleet.wait_for_list("pods -l app=mover", |pods| running_on(pods) == ["a"]);
    fleet.run("kubectl create pdb mover --selector app=mover --min-available 1");
    let mut drain = fleet.spawn("kubectl drain a");
    drain.wait_for("Cannot evict pod as it would violate the pod's disruption budget");
    fleet.run("kubectl scale deployment mover --replicas 2");
    assert!(drain.wait_for_exit().success());
    assert_contains!(drain.output(), "node/a drained");
    fleet.wait_for_list("pods -l app=mover", |pods| running_on(pods) == ["server", "server"]);
}
