//! Pods, Services, DNS, node ports, the ingress and streams, across machines.

use serde_json::Value;
use skerry_e2e::{Fleet, Host, Sandbox, assert_contains};

/// A server that answers with its node's name, and has a megabyte at `/large`.
pub const WEB: &str = "
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          terminationGracePeriodSeconds: 0
          containers:
            - name: web
              image: localhost/busybox:1
              env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
              command: [sh, -c, 'cd /tmp; echo $NODE | tee index.html; head -c 1048576 /dev/zero >large; exec httpd -f']
              readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}";

pub fn web_pod(fleet: &Fleet, node: &str) -> Value {
    let is_ready = |pods: &[Value]| pods.iter().any(|pod| pod["status"]["containerStatuses"][0]["ready"] == true);
    fleet.wait_for_list(&format!("pods -l app=web --field-selector spec.nodeName={node}"), is_ready).remove(0)
}

fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap()
}

#[test]
fn three_machines_are_one_network() {
    let mut fleet = Fleet::in_sandbox(Sandbox::sealed(), &format!("--node-ip {}", Host::FIRST));
    ["a", "b"].into_iter().for_each(|name| fleet.add_agent(name, ""));
    assert_eq!(fleet.run("kubectl get nodes -o jsonpath={..podCIDR}"), "10.42.1.0/24 10.42.2.0/24 10.42.0.0/24");
    fleet.apply(WEB);
    let [on_server, on_a, on_b] = ["server", "a", "b"].map(|node| web_pod(&fleet, node));
    let (a, b) = (text(&on_a, "/metadata/name"), text(&on_b, "/metadata/name"));
    for pod in [&on_server, &on_b] {
        let address = text(pod, "/status/podIP");
        assert_eq!(fleet.run(&format!("kubectl exec {a} -- wget -qO- {address}/large | wc -c")), "1048576");
    }

    fleet.run(&format!(
        "kubectl label pod {b} only=b
         kubectl expose pod {b} --name b --port 8080 --target-port 80 --type LoadBalancer
         kubectl create ingress b --rule '/*=b:8080'"
    ));
    let port = fleet.get("service/b")["spec"]["ports"][0]["nodePort"].clone();
    let addresses = [Host::FIRST, &fleet.host("a").address, &fleet.host("b").address];
    for address in addresses {
        for port in [port.to_string().as_str(), "8080", "80"] {
            fleet.run_until(&fleet.host("a").on(&format!("curl -sm 2 {address}:{port}")), |page| page == "b");
        }
    }
    for published in ["service/b", "ingress/b"] {
        let script = format!("kubectl get {published} -o jsonpath={{.status..ip}}");
        fleet.run_until(&script, |shown| shown == addresses.join(" "));
    }
    assert_eq!(fleet.run(&fleet.host("a").on(&format!("curl -sm 5 localhost:{port}"))), "b");
    assert_eq!(fleet.run(&format!("kubectl exec {a} -- wget -qO- b:8080")), "b");
    let api = fleet.run(&format!("kubectl exec {a} -- sh -c 'nc kubernetes.default 443 </dev/null && echo open'"));
    assert_eq!(api, "open");

    check_streams(&fleet, a);
    let ports = fleet
        .run(&fleet.host("a").on("ss -Hltn | awk '$4 !~ /^10[.]42[.]/ { sub(/.*:/, \"\", $4); print $4 }' | sort -u"));
    assert_eq!(ports, "443\n80", "only the ingress listens");

    // A restart needs no token, and restarts nothing.
    fleet.process("a").stop("KILL");
    fleet.launch("a", "skerry agent");
    fleet.run_until(&format!("kubectl exec {a} -- wget -qO- b:8080"), |page| page == "b");
    assert_eq!(web_pod(&fleet, "a")["status"]["containerStatuses"], on_a["status"]["containerStatuses"]);
}

fn check_streams(fleet: &Fleet, pod: &str) {
    assert_eq!(fleet.run(&format!("kubectl logs {pod}")), "a");
    for websockets in [true, false] {
        let exec = format!("KUBECTL_REMOTE_COMMAND_WEBSOCKETS={websockets} kubectl exec -i {pod} -- cat");
        assert_eq!(fleet.run(&format!("head -c 3000000 /dev/zero | {exec} | wc -c")), "3000000");
    }
    let mut forwarding = fleet.spawn(&format!("kubectl port-forward {pod} 8099:80"));
    forwarding.wait_for("Forwarding from");
    assert_eq!(fleet.run("curl -s localhost:8099"), "a");
    assert_contains!(fleet.run("kubectl top nodes --no-headers | cut -d' ' -f1 | xargs"), "a b server");
}
