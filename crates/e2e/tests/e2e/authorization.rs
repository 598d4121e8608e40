//! What an identity may do: roles, escalation, impersonation and reviews.

use serde_json::json;
use skerry_e2e::{Cluster, assert_contains};

const ROBOT: &str = "system:serviceaccount:default:robot";

/// Waits for the answer, since aggregated roles follow a moment after a change.
#[track_caller]
fn assert_can(cluster: &Cluster, user: &str, action: &str, answer: &str) {
    cluster.run_until(&format!("kubectl auth can-i --as {user} {action} 2>/dev/null || true"), |said| said == answer);
}

#[test]
fn the_default_roles_grow_from_view_to_admin_within_their_namespace() {
    let cluster = Cluster::without_node();
    for role in ["view", "edit", "admin"] {
        cluster.run(&format!("kubectl create rolebinding {role} --clusterrole {role} --user {role}"));
    }
    for (action, least) in [
        ("list deployments.v1beta1.extensions", 0),
        ("get secrets", 1),
        ("create deployments.v1beta1.extensions --subresource rollback", 1),
        ("create rolebindings", 2),
        ("list pods -n kube-system", 3),
    ] {
        for (rank, user) in ["view", "edit", "admin"].into_iter().enumerate().rev() {
            assert_can(&cluster, user, action, if rank >= least { "yes" } else { "no" });
        }
    }
    cluster.apply(
        "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: more, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}\nrules: [{apiGroups: [''], resources: [podtemplates], verbs: [list]}]",
    );
    assert_can(&cluster, "admin", "list podtemplates", "yes");
    assert_contains!(cluster.run("kubectl auth can-i --list --as view"), "podtemplates", "/openapi");
}

#[test]
fn a_rule_covers_only_the_group_and_names_that_it_lists() {
    let cluster = Cluster::without_node();
    cluster.run(
        "kubectl create deployment a --image x; kubectl create deployment b --image x
         kubectl create role r --verb get,list --resource deployments.apps --resource-name a
         kubectl create rolebinding r --role r --user ann",
    );
    cluster.run("kubectl --as ann get deployment a; kubectl --as ann get deployments --field-selector metadata.name=a");
    for refused in ["deployment b", "deployments", "deployments.v1beta1.extensions a"] {
        assert_contains!(cluster.fails(&format!("kubectl --as ann get {refused}")), "Forbidden", "User \"ann\" cannot");
    }
}

#[test]
fn nobody_grants_what_they_lack() {
    let cluster = Cluster::without_node();
    cluster.run(
        "kubectl create role granter --verb create,get,patch --resource roles,rolebindings,pods
         kubectl create rolebinding granter --role granter --user ann",
    );
    cluster.run("kubectl --as ann create role held --verb get --resource pods");
    cluster.run("kubectl --as ann create rolebinding held --role held --user bob");
    let bind = "kubectl --as ann create rolebinding root --clusterrole cluster-admin --user ann";
    let widen =
        r#"kubectl --as ann patch role held --type json -p '[{"op":"add","path":"/rules/0/verbs/-","value":"*"}]'"#;
    for attempt in ["kubectl --as ann create role more --verb get --resource secrets", bind, widen] {
        assert_contains!(cluster.fails(attempt), "not currently held");
    }
    cluster.run(
        "kubectl create role binder --verb bind --resource clusterroles --resource-name cluster-admin
         kubectl create rolebinding binder --role binder --user ann",
    );
    cluster.run(bind);
}

#[test]
fn an_apply_that_creates_needs_the_right_to_create() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl create role r --verb patch,get --resource configmaps; kubectl create rolebinding r --role r --user ann");
    let apply = "kubectl create configmap c --dry-run=client -o yaml | kubectl --as ann apply --server-side -f -";
    assert_contains!(cluster.fails(apply), "cannot create");
}

#[test]
fn impersonation_needs_a_right_for_each_part() {
    let cluster = Cluster::without_node();
    cluster.run(
        "kubectl create serviceaccount robot
         kubectl create clusterrole as-ann --verb impersonate --resource users --resource-name ann
         kubectl create clusterrolebinding as-ann --clusterrole as-ann --serviceaccount default:robot",
    );
    let token = cluster.run("kubectl create token robot");
    let get = |headers: &str| cluster.curl("/apis", &format!("-H 'Authorization: Bearer {token}' {headers}"));
    get("-H 'Impersonate-User: ann'").expect(200);
    get("-H 'Impersonate-Group: system:masters'").expect(400);
    get("-H 'Impersonate-User: bob'").expect(403);
    for more in ["Group: system:masters", "Uid: 1", "Extra-scope: all"] {
        get(&format!("-H 'Impersonate-User: ann' -H 'Impersonate-{more}'")).expect(403);
    }
    let identity = cluster.run(&format!("kubectl auth whoami --as {ROBOT} --as-uid 7"));
    assert_contains!(identity, ROBOT, "7", "system:serviceaccounts:default", "system:authenticated");
}

#[test]
fn a_token_review_minds_the_audience_and_the_bound_pod() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl create serviceaccount robot");
    cluster.run(r#"kubectl run p --image x --overrides '{"spec":{"serviceAccountName":"robot"}}'"#);
    let token =
        cluster.run("kubectl create token robot --audience vault --bound-object-kind Pod --bound-object-name p");
    let review = |audiences: &[&str]| {
        let body = json!({"spec": {"token": token, "audiences": audiences}});
        cluster.request("POST", "/apis/authentication.k8s.io/v1/tokenreviews", &body).expect(201)["status"].take()
    };
    let status = review(&["other", "vault"]);
    assert_eq!((&status["user"]["username"], &status["audiences"]), (&json!(ROBOT), &json!(["vault"])));
    assert_eq!(status["user"]["extra"]["authentication.kubernetes.io/pod-name"], json!(["p"]));
    assert!(review(&[])["authenticated"].is_null());
    cluster.curl("/apis", &format!("-H 'Authorization: Bearer {token}'")).expect(401);
    cluster.run("kubectl delete pod p");
    assert_contains!(review(&["vault"])["error"].to_string(), "invalidated");
    assert_contains!(cluster.fails("kubectl create token robot --duration 1m"), "10 minutes");
}

#[test]
fn a_token_secret_is_filled_and_works_until_it_is_deleted() {
    let cluster = Cluster::without_node();
    cluster.apply(
        "apiVersion: v1\nkind: Secret\ntype: kubernetes.io/service-account-token\nmetadata: {name: s, annotations: {kubernetes.io/service-account.name: robot}}",
    );
    cluster.run("kubectl create serviceaccount robot");
    let token =
        cluster.run_until("kubectl get secret s -o jsonpath={.data.token} | base64 -d", |token| !token.is_empty());
    let get = || cluster.curl("/apis", &format!("-H 'Authorization: Bearer {token}'"));
    get().expect(200);
    cluster.run("kubectl delete secret s");
    get().expect(401);
}

#[test]
fn access_reviews_answer_for_others() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl create role r --verb get --resource pods; kubectl create rolebinding r --role r --group devs");
    let review = |scope: &str, namespace: &str| {
        let spec = json!({"groups": ["devs"], "resourceAttributes": {"verb": "get", "resource": "pods", "namespace": namespace}});
        cluster.request(
            "POST",
            &format!("/apis/authorization.k8s.io/v1/{scope}subjectaccessreviews"),
            &json!({"spec": spec}),
        )
    };
    assert_eq!(review("", "default").expect(201)["status"]["allowed"], true);
    assert_eq!(review("", "kube-system").expect(201)["status"]["allowed"], false);
    assert_eq!(review("namespaces/default/local", "default").expect(201)["status"]["allowed"], true);
    review("namespaces/default/local", "kube-system").expect(422);
}

#[test]
fn a_restart_restores_default_roles_and_keeps_additions() {
    let mut cluster = Cluster::without_node();
    cluster.run(
        "kubectl set subject clusterrolebinding cluster-admin --user ann; kubectl delete clusterrole system:basic-user",
    );
    cluster.server.stop("KILL");
    cluster.start_again();
    cluster.run("kubectl --as ann get secrets -A; kubectl --as bob auth whoami");
}
