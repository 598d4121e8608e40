//! One application of containers and a virtual machine, from its creation to its deletion, with the real CLI.

use serde_json::Value;
use skerry_e2e::{Cluster, GitServer, assert_contains, guest};

use crate::apps::APP;

fn web(page: &str) -> String {
    format!(
        "
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  replicas: 2
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: httpd
          image: localhost/busybox:1
          command: [sh, -c, 'echo serving {page} | tee /tmp/index.html; exec httpd -f -p 8080 -h /tmp']
          resources: {{requests: {{cpu: 0.01}}}}
---
{{apiVersion: v1, kind: Service, metadata: {{name: web}}, spec: {{selector: {{app: web}}, ports: [{{port: 80, targetPort: 8080}}]}}}}
---
apiVersion: extensions/v1beta1
kind: Ingress
metadata: {{name: web}}
spec: {{rules: [{{host: web.test, http: {{paths: [{{backend: {{serviceName: web, servicePort: 80}}}}]}}}}]}}"
    )
}

const AGENT: &str = "
apiVersion: extensions/v1beta1
kind: DaemonSet
metadata: {name: agent}
spec:
  updateStrategy: {type: RollingUpdate}
  template:
    metadata: {labels: {app: agent}}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: agent, image: 'localhost/busybox:1', command: [sleep, '1000']}]";

const MACHINE: &str = "
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata: {name: guest}
spec:
  runStrategy: Always
  template:
    spec:
      terminationGracePeriodSeconds: 0
      readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}
      domain: {memory: {guest: 128Mi}, devices: {disks: [{name: root, disk: {bus: virtio}}]}}
      volumes: [{name: root, containerDisk: {image: 'localhost/guest:1'}}]";

#[test]
fn an_application_is_synced_healed_updated_and_rolled_back() {
    let cluster = Cluster::start();
    cluster.import(guest::DISK, &guest::disk().unwrap()).unwrap();
    cluster.argocd_login();
    let git = GitServer::start(&cluster);
    let first = git.commit(&[("shop/web.yaml", &web("one")), ("shop/agent.yaml", AGENT), ("shop/vm.yaml", MACHINE)]);
    let serves = |page: &str| cluster.run_until("curl -sf -H 'Host: web.test' 127.0.0.1", |text| text.ends_with(page));
    let is = |sync: &str| cluster.wait_for(APP, |app| app["status"]["sync"]["status"] == sync);
    let has_replicas = |count: i64| cluster.wait_for("-n shop deploy/web", |web| web["spec"]["replicas"] == count);

    let destination = "--dest-name in-cluster --dest-namespace shop --sync-option CreateNamespace=true";
    cluster.run(&format!("argocd app create web --repo {} --path shop {destination}", git.url()));
    assert_eq!(is("OutOfSync")["status"]["health"]["status"], "Missing");
    cluster.run("argocd app sync web");
    cluster.run("argocd app wait web --sync --health");
    serves("one");
    assert_eq!(cluster.run("argocd app diff web"), "");
    let tree = cluster.run("argocd app get web --output tree");
    assert_contains!(
        tree,
        "Deployment/web",
        "ReplicaSet/web-",
        "DaemonSet/agent",
        "Ingress/web",
        "VirtualMachineInstance/guest"
    );
    assert!(!tree.contains("Progressing"), "{tree}");
    assert_contains!(cluster.run("argocd app logs web --kind Deployment --group apps --name web"), "serving one");

    cluster.run("kubectl -n shop scale deployment web --replicas 3");
    is("OutOfSync");
    assert_contains!(cluster.fails("argocd app diff web >&2"), "<   replicas: 3", ">   replicas: 2");
    cluster.run("argocd app set web --sync-policy automated --self-heal");
    has_replicas(2);
    is("Synced");

    let second = git.commit(&[("shop/web.yaml", &web("two"))]);
    cluster.run("argocd app get web --refresh");
    serves("two");
    let app = cluster.wait_for(APP, |app| app["status"]["history"][1].is_object());
    let revisions: Vec<_> = app["status"]["history"].as_array().unwrap().iter().map(|one| &one["revision"]).collect();
    assert_eq!(revisions, [&Value::from(first), &Value::from(second)]);

    assert_contains!(cluster.fails("argocd app rollback web 0"), "auto-sync");
    cluster.run("argocd app set web --sync-policy none && argocd app rollback web 0");
    serves("one");
    is("OutOfSync");

    cluster.run("argocd app delete web --yes --wait");
    assert_eq!(cluster.run("kubectl -n shop get all,ingress -o name"), "");
}
