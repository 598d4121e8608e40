//! What a sync does: differences, pruning, waves, hooks, automation and deletion.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::apps::{APP, App, config_map, metadata};

const MESSAGE: &str = "/operationState/message";
const SYNC: &str = "/sync/status";

fn job(name: &str, annotations: &[&str], script: &str) -> String {
    let pod = format!(
        "restartPolicy: Never, containers: [{{name: run, image: 'localhost/busybox:1', command: [sh, -c, '{script}']}}]"
    );
    let spec = format!("backoffLimit: 0, template: {{spec: {{{pod}}}}}");
    format!("---\n{{apiVersion: batch/v1, kind: Job, {}, spec: {{{spec}}}}}\n", metadata(name, annotations))
}

/// Without a node it stays Progressing until a test gives it an address.
fn ingress(annotations: &[&str]) -> String {
    let spec = "{defaultBackend: {service: {name: web, port: {number: 80}}}}";
    format!(
        "---\n{{apiVersion: networking.k8s.io/v1, kind: Ingress, {}, spec: {spec}}}\n",
        metadata("gate", annotations)
    )
}

const OPEN_GATE: &str = r#"kubectl patch ingress gate --subresource status --type merge -p '{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}'"#;

fn deployment(extra: &str, env: &str) -> String {
    let pod =
        format!("{{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{{name: c, image: one, env: [{env}]}}]}}}}");
    format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{{extra} selector: {{matchLabels: {{a: b}}}}, template: {pod}}}}}"
    )
}

#[test]
fn only_what_git_says_is_compared_and_what_it_drops_is_removed() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: hunter2}}";
    let files = [("web.yaml", &*deployment("", "{name: A, value: a}, {name: B, value: b}")), ("key.yaml", secret)];
    let app = App::new(Cluster::without_node(), &files, json!({}));
    app.syncs(json!({}));
    assert_eq!(app.get(APP)["status"]["sync"]["status"], "Synced");

    app.run("kubectl scale deployment web --replicas 4 && kubectl set env deployment/web C=c");
    assert_eq!(app.refresh()["sync"]["status"], "Synced");
    app.run(r#"kubectl patch secret key -p '{"stringData": {"password": "other"}}'"#);
    app.shows(SYNC, "OutOfSync");

    app.git.commit(&[("web.yaml", &deployment("strategy: {type: Recreate},", "{name: B, value: b}"))]);
    app.syncs(json!({}));
    let spec = app.get("deployment/web")["spec"].take();
    assert_eq!((&spec["replicas"], &spec["strategy"]), (&json!(4), &json!({"type": "Recreate"})));
    assert_eq!(
        spec["template"]["spec"]["containers"][0]["env"],
        json!([{"name": "B", "value": "b"}, {"name": "C", "value": "c"}])
    );
    assert_eq!(app.get(APP)["status"]["sync"]["status"], "Synced");
}

#[test]
fn ignored_differences_are_no_drift_and_can_survive_a_sync() {
    let rules = json!([
        {"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"], "managedFieldsManagers": ["tuner"]},
        {"group": "*", "kind": "*", "jqPathExpressions": [r#".spec.template.spec.containers[].env[] | select(.name == "A")"#]},
    ]);
    let web = deployment("replicas: 1, minReadySeconds: 1,", "{name: A, value: a}, {name: B, value: b}");
    let app = App::new(Cluster::without_node(), &[("web.yaml", &web)], json!({"ignoreDifferences": rules}));
    app.syncs(json!({}));
    app.run("kubectl scale deployment web --replicas 4 && kubectl set env deployment/web A=mine");
    app.run(r#"kubectl patch deployment web --field-manager tuner -p '{"spec": {"minReadySeconds": 9}}'"#);
    assert_eq!(app.refresh()["sync"]["status"], "Synced");
    app.run("kubectl set env deployment/web B=mine");
    app.shows(SYNC, "OutOfSync");

    let state = "kubectl get deployment web -o jsonpath='{.spec.replicas} {.spec.minReadySeconds} {..env[*].value}'";
    app.syncs(json!({"syncOptions": ["RespectIgnoreDifferences=true"]}));
    assert_eq!(app.run(state), "4 9 mine b");
    app.syncs(json!({}));
    assert_eq!(app.run(state), "1 1 a b");
}

#[test]
fn pruning_happens_on_request_and_spares_what_is_protected() {
    let old = [
        config_map("old", &[]),
        config_map("protected", &["sync-options: Prune=false", "compare-options: IgnoreExtraneous"]),
        config_map("confirmed", &["sync-options: Prune=confirm", "sync-wave: '-1'"]),
    ];
    let files = [("kept.yaml", &*config_map("kept", &[])), ("old.yaml", &old.concat())];
    let app = App::new(Cluster::without_node(), &files, json!({}));
    app.syncs(json!({}));
    app.run("kubectl get configmap old -o yaml | sed 's/^  name: old/  name: copy/' | kubectl create -f -");
    app.git.remove("old.yaml");
    app.syncs(json!({}));
    assert_eq!(app.config_maps(), "confirmed copy kept old protected");
    assert_eq!(app.get(APP)["status"]["sync"]["status"], "OutOfSync");

    app.start_sync(json!({"prune": true}));
    app.shows(MESSAGE, "waiting for pruning confirmation of /ConfigMap/default/confirmed");
    assert_eq!(app.config_maps(), "confirmed copy kept protected");
    app.run(&format!("kubectl annotate {APP} argocd.argoproj.io/deletion-approved=$(date -u +%FT%TZ)"));
    assert_contains!(app.outcome(), "Succeeded");
    app.shows(SYNC, "Synced");
    assert_eq!(app.config_maps(), "copy kept protected");
}

#[test]
fn a_wave_waits_for_health_even_across_a_restart() {
    let all = [config_map("late", &["sync-wave: '1'"]), ingress(&[]), config_map("early", &["sync-wave: '-1'"])];
    let mut app = App::new(Cluster::without_node(), &[("all.yaml", &all.concat())], json!({}));
    app.start_sync(json!({}));
    app.shows(MESSAGE, "waiting for healthy state of networking.k8s.io/Ingress/default/gate");
    assert_eq!(app.config_maps(), "early");

    app.git.commit(&[("new.yaml", &config_map("unasked", &[]))]);
    app.cluster.server.stop("KILL");
    app.cluster.start_again();
    app.run(OPEN_GATE);
    assert_contains!(app.outcome(), "Succeeded");
    assert_eq!(app.config_maps(), "early late");
}

#[test]
fn hooks_run_in_their_phases_and_a_failure_stops_the_sync() {
    let hooks = |script| {
        let short_lived = job("after-", &["hook: PostSync"], "true").replace("{name: after-", "{generateName: after-");
        [
            job("before", &["hook: PreSync"], script),
            job("beside", &["hook: Sync", "hook-delete-policy: HookSucceeded"], "true"),
            short_lived.replace("backoffLimit", "ttlSecondsAfterFinished: 0, backoffLimit"),
            config_map("alarm", &["hook: SyncFail"]),
            config_map("skipped", &["hook: Skip"]),
        ]
        .concat()
    };
    let files = [("hooks.yaml", &*hooks("exit 3")), ("web.yaml", &config_map("web", &[]))];
    let app = App::new(Cluster::start(), &files, json!({}));
    assert_contains!(app.sync(json!({})), "Failed", "Job/default/before", "backoff limit");
    assert_eq!(app.config_maps(), "alarm");

    app.git.commit(&[("hooks.yaml", &hooks("echo migrated"))]);
    app.syncs(json!({}));
    let status = app.get(APP)["status"].take();
    let results = status["operationState"]["syncResult"]["resources"].as_array().unwrap().iter();
    let ran: Vec<_> = results
        .map(|one| format!("{} {} {}", one["syncPhase"], one["kind"], one["hookPhase"]).replace('"', ""))
        .collect();
    assert_eq!(
        ran,
        ["PreSync Job Succeeded", "Sync ConfigMap Succeeded", "Sync Job Succeeded", "PostSync Job Succeeded"]
    );
    assert_eq!((&status["sync"]["status"], &status["health"]["status"]), (&json!("Synced"), &json!("Healthy")));
    app.run_until("kubectl get jobs -o name", |names| names == "job.batch/before");
    assert_eq!(app.run("kubectl logs job/before"), "migrated");
}

#[test]
fn a_definition_and_its_objects_arrive_together() {
    let manifests = "
{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, spec: {size: 3}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]";
    let policy = json!({"syncPolicy": {"automated": {"selfHeal": true}, "syncOptions": ["ServerSideApply=true"]}});
    let app = App::new(Cluster::without_node(), &[("all.yaml", manifests)], policy);
    app.shows(SYNC, "Synced");
    app.run(r#"kubectl patch widget one --type merge -p '{"spec": {"size": 4}}'"#);
    app.wait_for("widget/one", |widget| widget["spec"]["size"] == 3);

    app.run(&format!("kubectl delete {APP}"));
    assert_eq!(app.run("kubectl get widgets -o name"), "");
}

#[test]
fn automation_polls_retries_and_never_empties_an_application() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl -n argocd create configmap argocd-cm --from-literal timeout.reconciliation=1s");
    let policy =
        json!({"automated": {"prune": true}, "retry": {"limit": -1, "backoff": {"duration": "1s", "factor": 1}}});
    let spec = json!({"syncPolicy": policy, "destination": {"name": "in-cluster", "namespace": "later"}});
    let app = App::new(cluster, &[("one.yaml", &config_map("one", &[])), ("README", "")], spec);
    app.wait_for(APP, |app| app["status"]["operationState"]["retryCount"].as_i64() > Some(1));
    app.run("kubectl create namespace later && kubectl config set-context --current --namespace later");
    app.shows(SYNC, "Synced");

    app.git.git(&["rm", "one.yaml"]);
    app.git.commit(&[("two.yaml", &config_map("two", &[]))]);
    app.run_until("kubectl get configmaps -l test -o name", |names| names == "configmap/two");
    app.git.remove("two.yaml");
    app.has_condition("SyncError", &["wipe out all resources"]);
    assert_eq!(app.config_maps(), "two");
}

#[test]
fn an_immutable_change_needs_force_and_a_managed_namespace_follows_its_spec() {
    let frozen = |colour| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: frozen}}, immutable: true, data: {{colour: {colour}}}}}"
        )
    };
    let labelled =
        |team| json!({"syncOptions": ["CreateNamespace=true"], "managedNamespaceMetadata": {"labels": {"team": team}}});
    let app = App::new(Cluster::without_node(), &[("a.yaml", &frozen("red"))], json!({"syncPolicy": labelled("a")}));
    app.syncs(json!({}));
    app.patch(json!({"spec": {"syncPolicy": labelled("b")}}));
    app.shows(SYNC, "OutOfSync");

    app.git.commit(&[("a.yaml", &frozen("blue"))]);
    assert_contains!(app.sync(json!({})), "Failed", "a.yaml", "immutable");
    assert_eq!(app.get("namespace/default")["metadata"]["labels"]["team"], "a");
    app.syncs(json!({"syncStrategy": {"hook": {"force": true}}}));
    assert_eq!(app.get("configmap/frozen")["data"]["colour"], "blue");
    assert_eq!(app.get("namespace/default")["metadata"]["labels"]["team"], "b");
}

#[test]
fn deletion_runs_its_hooks_and_goes_from_the_highest_wave_down() {
    let all = [
        ingress(&["hook: PreDelete"]),
        config_map("base", &[]),
        config_map("top", &["sync-wave: '1'"]).replace("labels:", "finalizers: [example.com/hold], labels:"),
        config_map("kept", &["sync-options: Delete=false"]),
        config_map("farewell", &["hook: PostDelete"]),
    ];
    let app = App::new(Cluster::without_node(), &[("all.yaml", &all.concat())], json!({}));
    app.syncs(json!({}));
    app.run(&format!("kubectl delete {APP} --wait=false"));
    app.wait_for("ingress/gate", Value::is_object);
    assert_eq!(app.config_maps(), "base kept top");

    app.run(OPEN_GATE);
    app.wait_for("configmap/top", |top| top["metadata"]["deletionTimestamp"].is_string());
    assert_eq!(app.config_maps(), "base kept top");
    app.run(r#"kubectl patch configmap top --type merge -p '{"metadata": {"finalizers": null}}'"#);
    app.wait_until_gone(APP);
    assert_eq!(app.config_maps(), "farewell kept");
}

#[test]
fn bad_health_fails_a_sync_only_where_a_later_wave_waits() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: once}, spec: {containers: [{name: main, image: none}]}}";
    let app = App::new(Cluster::without_node(), &[("pod.yaml", pod)], json!({}));
    app.syncs(json!({}));
    app.run(r#"kubectl patch pod once --subresource status --type merge -p '{"status": {"phase": "Failed"}}'"#);
    app.shows("/health/status", "Degraded");
    app.syncs(json!({}));
    app.git.commit(&[("later.yaml", &config_map("later", &["sync-wave: '1'"]))]);
    assert_contains!(app.sync(json!({})), "Failed", "once");
}

#[test]
fn an_application_that_delivers_itself_becomes_healthy() {
    let app = App::new(Cluster::without_node(), &[("gate.yaml", &ingress(&[]))], json!({}));
    let mut own = app.get(APP);
    own["metadata"] = json!({"name": "web", "namespace": "argocd"});
    app.git.commit(&[("own.yaml", &own.to_string())]);
    app.syncs(json!({}));
    app.shows("/health/status", "Progressing");
    app.run(OPEN_GATE);
    app.shows("/health/status", "Healthy");
    app.shows(SYNC, "Synced");
}
