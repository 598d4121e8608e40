//! The scheduler's choice among several nodes, which exist only as objects.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{IDLE, condition, deployment, pod, text};

const HOST: &str = "kubernetes.io/hostname";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// Nodes a1, a2 and b1, of two CPUs each, in the zones a and b.
fn three_nodes() -> Cluster {
    let cluster = Cluster::without_node();
    for name in ["a1", "a2", "b1"] {
        let metadata = json!({"name": name, "labels": {HOST: name, "zone": name[..1]}});
        let status = json!({"allocatable": {"cpu": "2", "memory": "4Gi", "pods": "110"}});
        cluster.request("POST", "/api/v1/nodes", &json!({"metadata": metadata, "status": status})).expect(201);
    }
    cluster
}

fn create(cluster: &Cluster, name: &str, spec: Value) {
    cluster.apply(&pod(name, IDLE, spec, json!({})));
}

#[track_caller]
fn node_of(cluster: &Cluster, pod: &str) -> String {
    text(&cluster.wait_for(&format!("pod/{pod}"), |pod| pod["spec"]["nodeName"].is_string())["spec"]["nodeName"])
}

#[track_caller]
fn wait_for_refusal(cluster: &Cluster, pod: &str, why: &str) {
    let message = |pod: &Value| condition(pod, "PodScheduled")["message"].as_str().unwrap_or_default().to_owned();
    cluster.wait_for(&format!("pod/{pod}"), |pod| message(pod).contains(why));
}

/// Deploys pods with this spec, and returns their nodes, sorted, once each has been judged.
#[track_caller]
fn deploy(cluster: &Cluster, name: &str, replicas: u32, spec: Value) -> Vec<String> {
    let mut manifest: Value = serde_json::from_str(&deployment(name, replicas)).unwrap();
    manifest["spec"]["template"]["spec"].as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
    cluster.apply(&manifest.to_string());
    let pods = cluster.wait_for_list(&format!("pods -l app={name}"), |pods| {
        pods.len() == replicas as usize && pods.iter().all(|pod| !condition(pod, "PodScheduled").is_null())
    });
    let mut nodes: Vec<_> = pods.iter().map(|pod| pod["spec"]["nodeName"].as_str().unwrap_or("").to_owned()).collect();
    nodes.sort();
    nodes
}

fn term(app: &str, key: &str) -> Value {
    json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key})
}

#[test]
fn pods_follow_affinity_spread_gates_and_host_ports() {
    let cluster = three_nodes();
    let apart = json!({"affinity": {"podAntiAffinity": {REQUIRED: [term("db", HOST)]}}});
    assert_eq!(deploy(&cluster, "db", 4, apart), ["", "a1", "a2", "b1"]);
    let why = "0/3 nodes are available: 3 node(s) didn't match pod anti-affinity rules. \
               preemption: 0/3 nodes are available: 3 No preemption victims found for incoming pod.";
    cluster.run_until("kubectl get events --field-selector reason=FailedScheduling", |events| events.contains(why));

    // Other pods meet the selector too, and would tip the balance if they were of the same revision.
    create(&cluster, "extra", json!({"nodeName": "a1"}));
    let spread = json!({
        "maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]},
        "matchLabelKeys": ["pod-template-hash"],
    });
    let nodes = deploy(&cluster, "web", 6, json!({"topologySpreadConstraints": [spread]}));
    assert_eq!(
        nodes.iter().map(|node| node.starts_with('a')).collect::<Vec<_>>(),
        [true, true, true, false, false, false]
    );

    create(&cluster, "follower", json!({"affinity": {"podAffinity": {REQUIRED: [term("leader", HOST)]}}}));
    wait_for_refusal(&cluster, "follower", "3 node(s) didn't match pod affinity rules");
    let in_b =
        json!({"weight": 1, "preference": {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["b"]}]}});
    let wish = json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [in_b]}});
    create(&cluster, "leader", json!({"affinity": wish, "schedulingGates": [{"name": "example.com/wait"}]}));

    let listener = |name| {
        pod(
            name,
            IDLE,
            json!({"nodeSelector": {"zone": "b"}}),
            json!({"ports": [{"containerPort": 80, "hostPort": 80}]}),
        )
    };
    cluster.apply(&listener("first"));
    assert_eq!(node_of(&cluster, "first"), "b1");
    cluster.apply(&listener("second"));
    wait_for_refusal(&cluster, "second", "1 node(s) didn't have free ports for the requested pod ports");
    cluster.run("kubectl delete pod first --force");
    assert_eq!(node_of(&cluster, "second"), "b1");

    assert_contains!(cluster.run("kubectl get pod leader"), "SchedulingGated");
    cluster.run(r#"kubectl patch pod leader --type merge -p '{"spec":{"schedulingGates":null}}'"#);
    assert_eq!([node_of(&cluster, "leader"), node_of(&cluster, "follower")], ["b1", "b1"]);
}

#[test]
fn a_pod_goes_where_its_volumes_can_be() {
    let cluster = three_nodes();
    let class = |name: &str, provisioner: &str, zones: Value| {
        let class = json!({
            "metadata": {"name": name}, "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer",
            "allowedTopologies": [{"matchLabelExpressions": [{"key": "zone", "values": zones}]}],
        });
        cluster.request("POST", "/apis/storage.k8s.io/v1/storageclasses", &class).expect(201);
    };
    let spec = |class: &str| json!({"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claim = |name: &str, class: &str| {
        let claim = json!({"metadata": {"name": name}, "spec": spec(class)});
        cluster.request("POST", "/api/v1/namespaces/default/persistentvolumeclaims", &claim).expect(201);
    };
    let volume = |name: &str, class: &str, node: &str| {
        let term = json!({"matchExpressions": [{"key": HOST, "operator": "In", "values": [node]}]});
        let spec = json!({
            "storageClassName": class, "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"},
            "local": {"path": "/disks/one"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        });
        cluster
            .request("POST", "/api/v1/persistentvolumes", &json!({"metadata": {"name": name}, "spec": spec}))
            .expect(201);
    };
    let mounting = |claim: &str| json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]});

    create(&cluster, "early", mounting("immediate"));
    wait_for_refusal(&cluster, "early", r#"0/3 nodes are available: persistentvolumeclaim "immediate" not found."#);
    claim("immediate", "");
    wait_for_refusal(&cluster, "early", "pod has unbound immediate PersistentVolumeClaims");
    volume("classless", "", "a2");
    assert_eq!(node_of(&cluster, "early"), "a2");

    class("manual", "kubernetes.io/no-provisioner", json!(["a", "b"]));
    claim("late", "manual");
    create(&cluster, "patient", mounting("late"));
    wait_for_refusal(&cluster, "patient", "3 node(s) didn't find available persistent volumes to bind");
    volume("disk", "manual", "a2");
    assert_eq!(node_of(&cluster, "patient"), "a2");
    cluster.wait_for("pvc/late", |claim| claim["spec"]["volumeName"] == "disk");

    class("zonal", "example.com/disks", json!(["b"]));
    let scratch = json!({"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": spec("zonal")}}});
    create(&cluster, "brief", json!({"volumes": [scratch]}));
    assert_eq!(node_of(&cluster, "brief"), "b1");
    let annotations = &cluster.get("pvc/brief-scratch")["metadata"]["annotations"];
    assert_eq!(annotations["volume.kubernetes.io/selected-node"], "b1");
}

#[test]
fn preemption_spares_pods_under_a_budget_and_holds_the_room_across_a_restart() {
    let mut cluster = three_nodes();
    let whole_node = json!({"resources": {"requests": {"cpu": "2"}}});
    cluster.run("for value in 1 2 3 9; do kubectl create priorityclass p$value --value $value; done");
    for (name, class, node) in [("guarded", "p1", "a1"), ("low", "p2", "a2"), ("high", "p3", "b1")] {
        cluster.apply(&pod(name, IDLE, json!({"priorityClassName": class, "nodeName": node}), whole_node.clone()));
    }
    cluster.run("kubectl create poddisruptionbudget guarded --selector app=guarded --min-available 1");
    // After a restart the scheduler is sure to know of the budget.
    cluster.server.stop("KILL");
    cluster.start_again();
    cluster.apply(&pod("urgent", IDLE, json!({"priorityClassName": "p9"}), whole_node.clone()));
    cluster.wait_for("pod/urgent", |pod| pod["status"]["nominatedNodeName"] == "a2");
    cluster.wait_for("pod/low", |pod| pod["metadata"]["deletionTimestamp"].is_string());

    cluster.server.stop("KILL");
    cluster.start_again();
    wait_for_refusal(&cluster, "urgent", "not eligible due to a terminating pod on the nominated node");
    cluster.run("kubectl delete pod low --force");
    assert_eq!(node_of(&cluster, "urgent"), "a2");
    assert!(cluster.list("pods").iter().all(|pod| pod["metadata"]["deletionTimestamp"].is_null()));
}
