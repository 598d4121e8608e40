//! Claims and volumes outlive their deletion for as long as they are in use.

use serde_json::json;
use skerry_e2e::Cluster;

use crate::manifests::{IDLE, phase, pod};
use crate::stand_ins::add_node;

#[test]
fn a_claim_stays_while_a_scheduled_pod_uses_it() {
    let cluster = Cluster::without_node();
    add_node(&cluster, "a");
    for (name, mut spec) in [("used", json!({"nodeName": "a"})), ("awaited", json!({"schedulerName": "none"}))] {
        let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        let claim = json!({"metadata": {"name": name}, "spec": claim});
        cluster.request("POST", "/api/v1/namespaces/default/persistentvolumeclaims", &claim).expect(201);
        spec["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": name}}]);
        cluster.apply(&pod(name, IDLE, spec, json!({})));
    }
    cluster.run("kubectl delete pvc used --wait=false; kubectl delete pvc awaited");
    assert_eq!(cluster.get("pvc/used")["metadata"]["finalizers"], json!(["kubernetes.io/pvc-protection"]));
    cluster.run("kubectl delete pod used --force");
    cluster.wait_until_gone("pvc");
}

#[test]
fn a_volume_stays_while_it_is_bound() {
    let cluster = Cluster::without_node();
    for name in ["bound", "free"] {
        let spec =
            json!({"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}});
        cluster
            .request("POST", "/api/v1/persistentvolumes", &json!({"metadata": {"name": name}, "spec": spec}))
            .expect(201);
    }
    cluster.apply(
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: bound,
          storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
    );
    cluster.wait_for("pv/bound", |volume| phase(volume) == "Bound");
    cluster.run("kubectl delete pv bound --wait=false; kubectl delete pv free");
    assert_eq!(phase(&cluster.get("pv/bound")), "Bound");
    cluster.run("kubectl delete pvc data");
    cluster.wait_until_gone("pv");
}
