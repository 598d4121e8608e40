//! From a manifest of 2018 to answers from real containers, and back to nothing.

use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{is_ready, wait_for_answers};

const MANIFEST: &str = "
    apiVersion: extensions/v1beta1
    kind: Deployment
    metadata:
      name: web
    spec:
      replicas: 3
      template:
        metadata:
          labels: {app: web}
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: httpd
              image: localhost/busybox:1
              command: [sh, -c, 'echo one $HOSTNAME >/tmp/index.html; exec httpd -f -p 80 -h /tmp']
    ---
    apiVersion: v1
    kind: Service
    metadata:
      name: web
    spec:
      selector: {app: web}
      ports: [{port: 80}]
    ---
    apiVersion: extensions/v1beta1
    kind: Ingress
    metadata:
      name: web
    spec:
      rules:
        - host: web.test
          http:
            paths:
              - backend: {serviceName: web, servicePort: 80}";

#[test]
fn an_old_manifest_is_served_rolled_and_removed() {
    let cluster = Cluster::start();
    let request = "-H 'Host: web.test' 127.0.0.1";
    for version in ["one", "two"] {
        cluster.apply(&MANIFEST.replace("echo one", &format!("echo {version}")));
        assert_contains!(cluster.run("kubectl rollout status deployment/web"), "successfully rolled out");
        cluster.wait_for_list("pods", |pods| pods.len() == 3 && pods.iter().all(is_ready));
        wait_for_answers(&cluster, request, "web", version);
    }

    cluster.run("kubectl delete deployments.v1beta1.extensions web");
    cluster.wait_until_gone("replicasets,pods");
    assert_eq!(cluster.run("busybox pidof httpd || true"), "");
    cluster.run_until(&format!("curl -s -o /dev/null -w '%{{http_code}}' {request}"), |code| code == "503");
}
