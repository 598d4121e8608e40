//! Application and AppProject as kinds, beside and in place of Argo CD's own definitions.

use serde_json::{Value, json};
use skerry_e2e::Cluster;

use crate::http::Api;

/// Outside `argocd` an Application does not count, so the controller only says that in its status.
const APPLICATIONS: &str = "/apis/argoproj.io/v1alpha1/namespaces/default/applications";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const PASSWORD: &str = "kubectl -n argocd get secret argocd-initial-admin-secret -o jsonpath={.data.password}";

fn application() -> Value {
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "web"},
        "spec": {
            "project": "default",
            "destination": {},
            "source": {"repoURL": "git://127.0.0.1/web", "path": "", "helm": {"valuesObject": {"a": [0, null]}}},
            "syncPolicy": {"automated": {"prune": false}},
        },
    })
}

fn definition(kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let spec =
        json!({"type": "object", "description": "From a definition.", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.argoproj.io")},
        "spec": {
            "group": "argoproj.io",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

/// Returns the warning that the definition got.
fn define(api: &Api, kind: &str) -> String {
    let answer = api.call("POST", DEFINITIONS).json(&definition(kind)).send().with_code(201);
    api.run(&format!("kubectl wait --for condition=Established crd/{}s.argoproj.io", kind.to_lowercase()));
    answer.header("warning")
}

/// The application `web`, once the controller has had its say.
fn refused(api: &Api) -> Value {
    api.wait_for("app/web", |app| app["status"]["conditions"].is_array());
    api.read(&format!("{APPLICATIONS}/web"))
}

fn served(cluster: &Cluster) -> String {
    cluster.run("kubectl api-resources --api-group argoproj.io -o name | cut -d. -f1 | sort | xargs")
}

#[test]
fn an_application_is_stored_as_written_with_its_status() {
    let (api, web) = (Api::start(), format!("{APPLICATIONS}/web"));
    let mut sent = application();
    sent["spec"]["unknown"] = 1.into();
    sent["metadata"]["finalizers"] = json!(["resources-finalizer.argocd.argoproj.io"]);
    let created = api.create(APPLICATIONS, &sent);
    assert_eq!((&created["spec"], created.get("status")), (&application()["spec"], None));

    assert_eq!(refused(&api)["metadata"]["generation"], 2);
    assert_eq!(api.merge(&web, &json!({"metadata": {"labels": {"a": "b"}}}))["metadata"]["generation"], 2);
    assert_eq!(
        api.run("kubectl get app -o wide | tr -s ' '"),
        "NAME SYNC STATUS HEALTH STATUS REVISION PROJECT\nweb Unknown Unknown default"
    );
    let changed = api.merge(&web, &json!({"status": {"sync": {"revision": "abc"}}, "operation": {"sync": {}}}));
    assert_eq!((&changed["status"]["sync"]["revision"], &changed["operation"]), (&json!("abc"), &json!({"sync": {}})));
    assert_eq!(changed["metadata"]["generation"], 3);
    api.call("GET", &format!("{web}/status")).expect(404);
}

#[test]
fn kubectl_applies_and_explains_applications_and_shows_refusals_and_warnings() {
    let (cluster, mut manifest) = (Cluster::without_node(), application());
    cluster.apply(&manifest.to_string());
    manifest["spec"]["source"] = json!({"repoURL": "git://127.0.0.1/web", "plugin": {}});
    cluster.write("web.json", manifest.to_string());
    let printed = cluster.run("kubectl apply -f web.json 2>&1");
    assert!(printed.contains("Warning: spec.source.plugin: "), "{printed}");
    assert_eq!(cluster.get("app/web")["spec"], manifest["spec"]);

    manifest["spec"]["source"] = json!({"path": "web"});
    assert!(cluster.refuses(&manifest.to_string()).contains("spec.source.repoURL: Required value"));
    assert!(cluster.run("kubectl explain app.spec.syncPolicy.automated").contains("Undoes changes"));
    assert!(cluster.run("kubectl explain appproj.spec.destinations").contains("namespace\t<string>"));
}

#[test]
fn the_default_project_and_the_password_are_made_only_where_missing() {
    let api = Api::start();
    let project = api.get("-n argocd appproj/default");
    assert_eq!(project["spec"]["destinations"], json!([{"server": "*", "namespace": "*"}]));
    let password = api.run(PASSWORD);
    assert_eq!(password.len(), 32);
    api.run(r#"kubectl -n argocd patch appproj default --type merge -p '{"spec": {"sourceRepos": ["only"]}}'"#);

    let api = api.restart();
    assert_eq!(api.get("-n argocd appproj/default")["spec"]["sourceRepos"], json!(["only"]));
    assert_eq!(api.run(PASSWORD), password);
    api.run("kubectl delete namespace argocd");

    let api = api.restart();
    assert_eq!(api.get("-n argocd appproj/default")["spec"], project["spec"]);
    assert_ne!(api.run(PASSWORD), password);
}

#[test]
fn the_server_starts_while_its_namespace_is_being_deleted() {
    let api = Api::start();
    api.merge("/api/v1/namespaces/argocd", &json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    api.delete("/api/v1/namespaces/argocd");
    api.wait_until_gone("-n argocd appproj,secrets");
    assert_eq!(api.restart().get("namespace/argocd")["status"]["phase"], "Terminating");
}

#[test]
fn a_namespaces_administrator_has_no_rights_on_applications() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl create rolebinding ann --clusterrole admin --user ann");
    cluster.run_until("kubectl --as ann auth can-i list pods", |answer| answer == "yes");
    for kind in ["applications", "appprojects"] {
        assert_eq!(cluster.run(&format!("kubectl --as ann auth can-i list {kind} || true")), "no");
    }
}

#[test]
fn other_kinds_of_the_group_are_served_beside_the_built_in_ones() {
    let api = Api::start();
    assert!(api.run("kubectl explain app.spec").contains("syncPolicy"));
    define(&api, "Rollout");
    assert_eq!(served(&api), "applications appprojects rollouts");
    api.apply("{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: a}, spec: {any: 1}}");
    for output in ["plaintext", "plaintext-openapiv2"] {
        assert!(api.run(&format!("kubectl explain rollout.spec -o {output}")).contains("From a definition."));
        assert!(api.run(&format!("kubectl explain app.spec -o {output}")).contains("syncPolicy"));
    }
    api.run("kubectl delete crd rollouts.argoproj.io");
    assert_eq!(served(&api), "applications appprojects");
}

#[test]
fn argo_cds_own_definitions_come_and_go_without_effect() {
    let api = Api::start();
    api.create(APPLICATIONS, &application());
    let created = refused(&api);
    for kind in ["Application", "AppProject"] {
        assert!(define(&api, kind).contains("is built into Skerry"));
    }
    let api = api.restart();
    api.call("POST", APPLICATIONS).json(&json!({"metadata": {"name": "empty"}, "spec": {}})).expect(422);
    api.run("kubectl delete crd applications.argoproj.io appprojects.argoproj.io");
    assert_eq!(api.read(&format!("{APPLICATIONS}/web")), created);
    api.get("-n argocd appproj/default");
}

#[test]
fn a_cluster_that_had_argo_cd_first_keeps_it_until_it_is_switched() {
    // What a release without built-in applications leaves behind: the definition, its objects, and no role.
    let api = Api::start();
    let uid = api.create(APPLICATIONS, &application())["metadata"]["uid"].take();
    define(&api, "Application");
    api.run("kubectl delete namespace argocd; kubectl delete clusterrole system:skerry:applications");

    let api = api.restart();
    let command = "kubectl create clusterrole system:skerry:applications --verb='*' --resource='*.*'";
    assert!(api.server.output().contains(command));
    assert_eq!(served(&api), "applications");
    assert_eq!(api.read(&format!("{APPLICATIONS}/web"))["metadata"]["uid"], uid);
    assert!(api.run("kubectl explain applications.spec").contains("From a definition."));
    api.call("GET", "/api/v1/namespaces/argocd").expect(404);
    api.run(command);

    let api = api.restart();
    assert_eq!(served(&api), "applications appprojects");
    assert_eq!(api.get("app/web")["metadata"]["uid"], uid);
    api.get("-n argocd appproj/default");
}
