//! What the node does when memory or disk runs short. The shortage is a flag or a small tmpfs, never the machine's.

use serde_json::{Value, json};
use skerry_e2e::{BUSYBOX, Cluster, Image, Sandbox, assert_contains};

use crate::manifests::{IDLE, condition, is_ready, phase, pod, text};

/// A cluster whose data directory is a disk of 64 MiB.
pub fn on_a_small_disk(flags: &str) -> Cluster {
    let sandbox = Sandbox::sealed();
    sandbox.run("mount --mkdir -t tmpfs -o size=64m tmpfs data");
    let cluster = Cluster::launch(sandbox, &format!("skerry server {flags}")).unwrap();
    cluster.import(BUSYBOX, &Image::busybox().unwrap()).unwrap();
    cluster
}

#[track_caller]
fn eviction_of(cluster: &Cluster, name: &str) -> String {
    let failed = cluster.wait_for(&format!("pod/{name}"), |pod| phase(pod) == "Failed");
    assert_eq!(failed["status"]["reason"], "Evicted");
    text(&failed["status"]["message"])
}

fn node(cluster: &Cluster, accept: impl Fn(&Value) -> bool) -> Value {
    cluster.wait_for_list("nodes", |nodes| accept(&nodes[0])).remove(0)
}

#[test]
fn a_full_disk_or_a_broken_limit_evicts_the_pod_that_caused_it() {
    let cluster = on_a_small_disk("--eviction-hard 'nodefs.available<50%' --eviction-pressure-transition-period 0s");
    let write = |name, path: &str, mebibytes: u32, dir: Value, limits: Value| {
        let script = format!("dd if=/dev/zero of={path} bs=1M count={mebibytes}; {IDLE}");
        let fields = json!({"volumeMounts": [{"name": "v", "mountPath": "/v"}], "resources": {"limits": limits}});
        pod(name, &script, json!({"volumes": [{"name": "v", "emptyDir": dir}]}), fields)
    };
    cluster.apply(
        &[
            write("modest", "/v/x", 1, json!({"sizeLimit": "2Mi"}), json!({"ephemeral-storage": "2Mi"})),
            write("volume", "/v/x", 2, json!({"sizeLimit": "1Mi"}), json!({})),
            write("root", "/x", 2, json!({}), json!({"ephemeral-storage": "1Mi"})),
            write("hog", "/x", 36, json!({}), json!({})),
        ]
        .join("\n"),
    );
    assert_eq!(eviction_of(&cluster, "volume"), r#"Usage of EmptyDir volume "v" exceeds the limit "1Mi". "#);
    assert_contains!(eviction_of(&cluster, "root"), "exceeds the total limit of containers 1Mi");
    assert_contains!(
        eviction_of(&cluster, "hog"),
        "The node was low on resource: ephemeral-storage. Threshold quantity: 32Mi",
        "Container main was using"
    );
    cluster.wait_for_description("nodes", &["NodeHasDiskPressure", "EvictionThresholdMet", "NodeHasNoDiskPressure"]);
    let relieved = node(&cluster, |node| node["spec"]["taints"].is_null());
    assert_eq!(relieved["status"]["allocatable"]["ephemeral-storage"], "32Mi");
    assert!(is_ready(&cluster.get("pod/modest")));
}

#[test]
fn memory_pressure_taints_the_node_and_spares_only_critical_pods() {
    let mut cluster = Cluster::start();
    cluster.apply(&pod("plain", IDLE, json!({}), json!({})));
    cluster.apply(&pod("critical", IDLE, json!({"priorityClassName": "system-node-critical"}), json!({})));
    cluster.wait_for_list("pods", |pods| pods.iter().all(is_ready));
    cluster.run("kubectl taint nodes --all own=taint:PreferNoSchedule");
    cluster.server.stop("TERM");
    assert_contains!(
        cluster.fails("skerry server --eviction-hard 'memory<1'"),
        r#""memory" is not a supported signal"#
    );
    assert_contains!(cluster.fails("skerry server --image-gc-high-threshold 10"), "must not be above");

    cluster.server = cluster.spawn("skerry server --eviction-hard 'memory.available<1Pi'");
    cluster.server.wait_for("Skerry is ready");
    assert_contains!(eviction_of(&cluster, "plain"), "low on resource: memory. Threshold quantity: 1Pi");
    let short = node(&cluster, |node| node["spec"]["taints"][1]["key"] == "node.kubernetes.io/memory-pressure");
    assert_eq!(condition(&short, "MemoryPressure")["status"], "True");
    cluster.apply(&pod("forced", IDLE, json!({"nodeName": short["metadata"]["name"]}), json!({})));
    assert_eq!(eviction_of(&cluster, "forced"), "Pod was rejected: The node had condition: [MemoryPressure]. ");
    cluster.apply(&pod("patient", IDLE, json!({}), json!({})));
    cluster.wait_for_description("pod/patient", &["FailedScheduling", "untolerated taint"]);

    cluster.server.stop("TERM");
    cluster.start_again();
    cluster.wait_for("pod/patient", is_ready);
    let relieved = node(&cluster, |node| condition(node, "MemoryPressure")["status"] == "False");
    assert_eq!(relieved["spec"]["taints"], json!([{"key": "own", "value": "taint", "effect": "PreferNoSchedule"}]));
    assert!(is_ready(&cluster.get("pod/critical")));
}
