//! A replica set of real machines. They have no disk, so that their BIOS has little to do.

use serde_json::Value;
use skerry_e2e::Cluster;

const MANIFEST: &str = "
    apiVersion: kubevirt.io/v1alpha2
    kind: VirtualMachineInstanceReplicaSet
    metadata: {name: herd}
    spec:
      replicas: 1
      selector: {matchLabels: {app: herd}}
      template:
        metadata: {labels: {app: herd}}
        spec:
          terminationGracePeriodSeconds: 0
          domain: {resources: {requests: {memory: 16Mi}}, devices: {}}";

/// Waits until exactly this many instances run, none of them named `ended`, and as many processes of QEMU.
fn wait_for_herd(cluster: &Cluster, size: usize, ended: &Value) -> Vec<Value> {
    let runs = |instance: &Value| instance["status"]["phase"] == "Running" && instance["metadata"]["name"] != *ended;
    let herd = cluster.wait_for_list("vmi", |herd| herd.len() == size && herd.iter().all(runs));
    cluster.wait_for("vmirs/herd", |set| set["status"]["readyReplicas"].as_u64().unwrap_or(0) == size as u64);
    cluster.run_until("pgrep --count ^qemu-system || true", |count| count == size.to_string());
    herd
}

#[test]
fn a_replica_set_scales_and_replaces_an_instance_that_ended() {
    let cluster = Cluster::start();
    cluster.apply(MANIFEST);
    let first = wait_for_herd(&cluster, 1, &Value::Null).remove(0);

    // The sandbox has its own processes, and this is the only QEMU among them.
    cluster.run("kill -KILL $(pgrep ^qemu-system)");
    wait_for_herd(&cluster, 1, &first["metadata"]["name"]);

    for size in [3, 1, 0] {
        cluster.run(&format!("kubectl scale vmirs herd --replicas {size}"));
        wait_for_herd(&cluster, size, &Value::Null);
    }
}
