//! Garbage collection and namespace deletion.

use serde_json::json;
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{deployment, names};

/// A Deployment `web` with its two pods, and the name of one that a finalizer holds.
fn deployed() -> (Cluster, String) {
    let cluster = Cluster::without_node();
    cluster.apply(&deployment("web", 2));
    let held = names(&cluster.wait_for_list("pods", |pods| pods.len() == 2)).remove(0);
    set_finalizers(&cluster, &format!("pod/{held}"), &["example.com/hold"]);
    (cluster, format!("pod/{held}"))
}

fn set_finalizers(cluster: &Cluster, what: &str, finalizers: &[&str]) {
    cluster.run(&format!("kubectl patch {what} --type merge -p '{}'", json!({"metadata": {"finalizers": finalizers}})));
}

fn wait_until_terminating(cluster: &Cluster, what: &str) {
    cluster.wait_for(what, |object| object["metadata"]["deletionTimestamp"].is_string());
}

#[test]
fn background_deletion_removes_the_owner_first() {
    let (cluster, held) = deployed();
    cluster.run("kubectl delete deployment web --cascade=background");
    wait_until_terminating(&cluster, &held);
    assert!(cluster.list("deployments,replicasets").is_empty());
    set_finalizers(&cluster, &held, &[]);
    cluster.wait_until_gone("pods");
}

#[test]
fn foreground_deletion_removes_the_owner_last() {
    let (cluster, held) = deployed();
    cluster.run("kubectl delete deployment web --cascade=foreground --wait=false");
    wait_until_terminating(&cluster, &held);
    cluster.wait_for_list("pods", |pods| pods.len() == 1);
    assert_eq!(cluster.get("deployment/web")["metadata"]["finalizers"], json!(["foregroundDeletion"]));
    set_finalizers(&cluster, &held, &[]);
    cluster.wait_until_gone("deployments,replicasets,pods");
}

#[test]
fn orphans_stay_and_are_adopted_again() {
    let (cluster, _) = deployed();
    let pods = names(&cluster.list("pods"));
    cluster.run("kubectl delete deployment web --cascade=orphan");
    let sets = cluster.list("replicasets");
    assert!(sets.len() == 1 && sets[0]["metadata"]["ownerReferences"].is_null(), "{sets:#?}");

    cluster.apply(&deployment("web", 2));
    let uid = &cluster.get("deployment/web")["metadata"]["uid"];
    cluster.wait_for_list("replicasets", |sets| {
        sets.len() == 1 && sets[0]["metadata"]["ownerReferences"][0]["uid"] == *uid
    });
    assert_eq!(names(&cluster.list("pods")), pods);
}

#[test]
fn owners_count_by_uid_and_one_living_owner_is_enough() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl create configmap owner");
    let reference = |uid| json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid});
    let (living, dead) = (reference(cluster.get("configmap/owner")["metadata"]["uid"].take()), reference(json!("0")));
    for (name, owners) in [("shared", json!([living, dead])), ("abandoned", json!([dead]))] {
        let secret = json!({"metadata": {"name": name, "ownerReferences": owners}});
        cluster.request("POST", "/api/v1/namespaces/default/secrets", &secret).expect(201);
    }
    cluster.wait_until_gone("secret/abandoned");
    cluster.wait_for("secret/shared", |secret| secret["metadata"]["ownerReferences"] == json!([living]));
}

#[test]
fn a_deleted_namespace_empties_itself_and_takes_nothing_new() {
    let cluster = Cluster::without_node();
    cluster.run(
        "kubectl create configmap bystander; kubectl create namespace doomed
         kubectl -n doomed create deployment web --image busybox; kubectl -n doomed create configmap held",
    );
    set_finalizers(&cluster, "-n doomed configmap/held", &["example.com/hold"]);
    cluster.run("kubectl delete namespace doomed --wait=false");
    cluster.wait_until_gone("-n doomed deployments,replicasets,pods,serviceaccounts");
    assert_eq!(cluster.get("namespace/doomed")["status"]["phase"], "Terminating");
    assert_contains!(cluster.fails("kubectl -n doomed create configmap late"), "forbidden", "being terminated");

    set_finalizers(&cluster, "-n doomed configmap/held", &[]);
    cluster.wait_until_gone("namespace/doomed");
    cluster.get("configmap/bystander");
}
