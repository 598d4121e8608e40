//! Applications that are broken, or that their project does not permit.

use serde_json::json;
use skerry_e2e::{Cluster, assert_contains};

use crate::apps::{APP, App, config_map, metadata};

#[test]
fn a_broken_source_is_named_and_prunes_nothing() {
    let policy = json!({"syncPolicy": {"automated": {"prune": true, "allowEmpty": true}}});
    let app = App::new(Cluster::without_node(), &[("one.yaml", &config_map("one", &[]))], policy);
    app.shows("/sync/status", "Synced");
    app.outcome();
    let is_refused = |parts: &[&str]| {
        assert_eq!(app.refresh()["sync"]["status"], "Unknown");
        app.has_condition("ComparisonError", parts);
        assert_contains!(app.sync(json!({"prune": true})), "Error", parts[0]);
        assert_eq!(app.config_maps(), "one");
    };
    let source = |source| app.patch(json!({"spec": {"source": source}}));

    app.git.commit(&[("one.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: one\n")]);
    is_refused(&["one.yaml", "line"]);
    app.git.commit(&[("one.yaml", &config_map("one", &["sync-wave: 1"]))]);
    is_refused(&["one.yaml", "quotes"]);
    source(json!({"targetRevision": "nowhere"}));
    is_refused(&["nowhere"]);
    source(json!({"targetRevision": "HEAD", "path": "../outside"}));
    is_refused(&["../outside"]);
    source(json!({"repoURL": format!("file://{}", app.git.dir().display()), "path": "."}));
    is_refused(&["--local-repositories"]);
    source(json!({"repoURL": "git://127.0.0.1:1/apps.git"}));
    is_refused(&["127.0.0.1:1", "refused"]);
}

#[test]
fn files_as_people_save_them_read_as_clean_ones() {
    let list = "\u{feff}# Settings\r\n---\r\n---\r\napiVersion: v1\r\nkind: List\r\nitems:\r\n- apiVersion: v1\r\n  kind: ConfigMap\r\n  metadata: {name: one}\r\n  data:\r\n    text: |\r\n      héllo\r\n      世界\r\n---\r\n";
    let app = App::new(Cluster::without_node(), &[("list.yaml", list)], json!({}));
    app.syncs(json!({}));
    assert_eq!(app.get("configmap/one")["data"]["text"], "héllo\n世界\n");
}

#[test]
fn one_invalid_manifest_stops_the_whole_sync() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 70000}]}}";
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: key}, data: {password: 'not base64 hunter2'}}";
    let unknown = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}";
    let files =
        [("one.yaml", &*config_map("one", &[])), ("service.yaml", service), ("key.yaml", secret), ("w.yaml", unknown)];
    let spec = json!({"destination": {"name": "in-cluster", "namespace": "new"}, "syncPolicy": {"syncOptions": ["CreateNamespace=true"]}});
    let app = App::new(Cluster::without_node(), &files, spec);
    assert_contains!(app.sync(json!({})), "Failed", "service.yaml", "70000", "key.yaml", "w.yaml", "Widget");
    assert_contains!(app.fails("kubectl get namespace new"), "NotFound");
    let shown = app.run("kubectl -n argocd get applications,events -o yaml") + &app.server.output();
    assert!(!shown.contains("hunter2"), "{shown}");
}

#[test]
fn a_project_limits_repositories_destinations_kinds_and_times() {
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: web}}";
    let app = App::new(
        Cluster::without_node(),
        &[("one.yaml", &config_map("one", &[])), ("role.yaml", role)],
        json!({"project": "team"}),
    );
    let project = |spec: &str| {
        app.apply(&format!("{{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {{name: team, namespace: argocd}}, spec: {{{spec}}}}}"))
    };
    app.has_condition("InvalidSpecError", &["project team", "does not exist"]);
    project("sourceRepos: ['https://git.example/*']");
    app.has_condition("InvalidSpecError", &["repo git://", "not permitted"]);
    let repos = format!("sourceRepos: ['{}']", app.git.url());
    project(&format!("{repos}, destinations: [{{server: '*', namespace: team-*}}]"));
    app.has_condition("InvalidSpecError", &["namespace 'default'"]);
    assert_contains!(app.sync(json!({})), "Error", "namespace 'default'");

    let allowed = format!("{repos}, destinations: [{{server: '*', namespace: default}}]");
    project(&allowed);
    app.shows("/sync/status", "OutOfSync");
    assert_contains!(app.sync(json!({})), "Failed", "ClusterRole is not permitted in project team");
    assert_contains!(app.sync(json!({"source": {"repoURL": "git://127.0.0.1:1/other"}})), "Error", "not permitted");
    assert_contains!(app.sync(json!({"manifests": [config_map("local", &[])]})), "Error", "local manifests");
    app.git.commit(&[("role.yaml", &config_map("two", &[]).replace("labels:", "namespace: kube-system, labels:"))]);
    assert_contains!(app.sync(json!({})), "Failed", "in namespace kube-system is not permitted");
    assert_eq!(app.config_maps(), "");

    app.git.remove("role.yaml");
    project(&format!(
        "{allowed}, syncWindows: [{{kind: deny, schedule: '* * * * *', duration: 1h, applications: [web]}}]"
    ));
    app.start_sync(json!({}));
    app.shows("/operationState/message", "Sync operation blocked by sync window");
    project(&allowed);
    assert_contains!(app.outcome(), "Succeeded");
}

#[test]
fn an_application_elsewhere_counts_only_in_a_source_namespace() {
    let app = App::new(Cluster::without_node(), &[("one.yaml", &config_map("one", &[]))], json!({}));
    let mut copy = app.get(APP);
    copy["metadata"] = json!({"name": "web", "namespace": "default"});
    copy["spec"]["syncPolicy"] = json!({"automated": {}});
    copy["status"] = json!({});
    app.apply(&copy.to_string());
    let refused = app.wait_for("application/web", |copy| copy["status"]["conditions"].is_array());
    assert_contains!(refused["status"]["conditions"].to_string(), "sourceNamespaces");
    assert_eq!(app.config_maps(), "");

    app.run(r#"kubectl -n argocd patch appproject default --type merge -p '{"spec": {"sourceNamespaces": ["def*"]}}'"#);
    let annotations = app.wait_for("configmap/one", |_| true)["metadata"]["annotations"].take();
    assert_eq!(annotations["argocd.argoproj.io/tracking-id"], "default_web:/ConfigMap:default/one");
    app.has_condition("SharedResourceWarning", &["ConfigMap/one", "default_web"]);
}

#[test]
fn applications_can_be_switched_off() {
    let cluster = Cluster::with_flags("--no-node --disable applications");
    assert_contains!(cluster.fails("kubectl get applications"), "doesn't have a resource type");
    assert_contains!(cluster.fails("kubectl get --raw /api/version"), "NotFound");
}

#[test]
fn automation_gives_up_on_a_sync_that_cannot_begin() {
    let app = App::new(Cluster::without_node(), &[("one.yaml", &config_map("one", &[]))], json!({}));
    app.patch(json!({"spec": {"syncPolicy": {"automated": {}, "retry": {"backoff": {"factor": -1}}}}}));
    app.has_condition("SyncError", &["invalid operation"]);
}

#[test]
fn a_hook_that_cannot_be_replaced_ends_the_sync() {
    let hook = format!("{{apiVersion: v1, kind: Namespace, {}}}", metadata("kube-public", &["hook: PreSync"]));
    let app = App::new(Cluster::without_node(), &[("hook.yaml", &hook)], json!({}));
    assert_contains!(app.sync(json!({})), "Error", "kube-public");
}

#[test]
fn a_written_status_cannot_delete_what_is_anothers() {
    let app = App::new(Cluster::without_node(), &[("one.yaml", &config_map("one", &[]))], json!({}));
    app.syncs(json!({}));
    let mut other = app.get(APP);
    other["metadata"] = json!({"name": "other", "namespace": "default"});
    let state = &mut other["status"]["operationState"];
    state["phase"] = "Terminating".into();
    let result = &mut state["syncResult"]["resources"][0];
    (result["hookType"], result["hookPhase"]) = ("Sync".into(), "Running".into());
    app.apply(&other.to_string());
    app.wait_for("application/other", |other| other["status"]["operationState"]["phase"] == "Failed");
    assert!(app.get("configmap/one")["metadata"]["deletionTimestamp"].is_null());
}
