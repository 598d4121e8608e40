//! Aggregated ClusterRoles.

use skerry_e2e::Cluster;

const ROLES: &str = "kubectl get clusterroles admin edit view -o 'jsonpath={.items[*].metadata.resourceVersion}'";

fn wait_for_rule(cluster: &Cluster, resource: &str, present: bool) {
    for role in ["view", "edit", "admin"] {
        cluster
            .wait_for(&format!("clusterrole/{role}"), |role| role["rules"].to_string().contains(resource) == present);
    }
}

#[test]
fn a_labelled_role_extends_the_default_roles_and_a_restart_leaves_them_alone() {
    let mut cluster = Cluster::without_node();
    cluster.apply(
        "
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: widgets, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}
        rules: [{apiGroups: [example.com], resources: [widgets], verbs: [get]}]",
    );
    wait_for_rule(&cluster, "widgets", true);
    let versions = cluster.run(ROLES);
    cluster.server.stop("TERM");
    cluster.start_again();
    assert_eq!(cluster.run(ROLES), versions);

    cluster.run("kubectl delete clusterrole widgets");
    wait_for_rule(&cluster, "widgets", false);
    wait_for_rule(&cluster, "deployments", true);
}
