//! The real `argocd` CLI, over gRPC and gRPC-web.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, GitServer, assert_contains};

pub fn config_map(value: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings}}, data: {{colour: {value}}}}}")
}

/// A logged-in CLI, and a repository whose folder `web` holds a ConfigMap.
pub fn with_repository(cluster: Cluster) -> (Cluster, GitServer) {
    cluster.argocd_login();
    let git = GitServer::start(&cluster);
    git.commit(&[("web/settings.yaml", &config_map("red"))]);
    (cluster, git)
}

pub fn create(git: &GitServer, name: &str) -> String {
    let destination = "--dest-server https://kubernetes.default.svc --dest-namespace default";
    format!("app create {name} --repo {} --path web {destination}", git.url())
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).expect("JSON")
}

fn life_of_an_application(transport: &str) {
    let (cluster, git) = with_repository(Cluster::without_node());
    let argocd = |arguments: &str| cluster.run(&format!("argocd {transport} {arguments}"));
    let fails = |arguments: &str| cluster.fails(&format!("argocd {transport} {arguments} >&2"));
    let colour = || cluster.get("configmap/settings")["data"]["colour"].clone();

    let create = create(&git, "web");
    assert_contains!(fails(&format!("{create} --path nowhere")), "InvalidArgument", "nowhere");
    assert_contains!(argocd(&create), "created");
    assert_contains!(argocd(&create), "unchanged");
    assert_contains!(fails(&format!("{create} -l team=red")), "upsert");
    assert_contains!(argocd(&format!("{create} -l team=red --upsert")), "updated");
    assert_contains!(argocd("app get web --refresh"), "OutOfSync", "Missing", "settings");
    assert_eq!(argocd("app list -o name -l team=red"), "argocd/web");
    assert_eq!(argocd("app list -o name -l team=blue"), "");
    assert_contains!(argocd("app manifests web"), "colour: red");

    let first = git.git(&["rev-parse", "HEAD"]);
    assert_contains!(argocd("app sync web --info why=test"), "Succeeded", &first);
    let operation = &cluster.get("-n argocd application/web")["status"]["operationState"]["operation"];
    assert_eq!(operation["initiatedBy"]["username"], parse(&argocd("account get-user-info -o json"))["username"]);
    assert_eq!(operation["info"], json!([{"name": "why", "value": "test"}]));
    assert_contains!(argocd("app wait web --sync --health"), "Synced");
    assert_contains!(argocd("app resources web --output tree"), "ConfigMap", "settings");
    assert_contains!(argocd("app get web --output tree"), "ConfigMap/settings");
    assert_eq!(argocd("app diff web"), "");

    git.commit(&[("web/settings.yaml", &config_map("blue"))]);
    assert_contains!(fails("app diff web --hard-refresh"), "<   colour: red", ">   colour: blue");
    assert_contains!(argocd(&format!("app manifests web --revision {first}")), "colour: red");
    argocd("app sync web --dry-run");
    assert_eq!(colour(), "red");
    argocd("app sync web --resource :ConfigMap:settings");
    assert_eq!(colour(), "blue");
    argocd("app sync web");
    assert_eq!(argocd("app history web -o id"), "0\n1");
    assert_contains!(argocd("app rollback web 0"), "Succeeded");
    assert_eq!(colour(), "red");

    argocd(r#"app patch-resource web --kind ConfigMap --patch '{"data": {"colour": "green"}}'"#);
    assert_contains!(argocd("app get-resource web --kind ConfigMap -o yaml"), "colour: green");
    argocd("app delete-resource web --kind ConfigMap");
    cluster.wait_until_gone("configmap/settings");

    argocd("app set web --sync-policy automated --self-heal");
    cluster.wait_for("configmap/settings", |_| true);
    assert_contains!(fails("app rollback web 0"), "FailedPrecondition", "auto-sync");
    assert_contains!(fails(&format!("app sync web --revision {first}")), "auto-sync is set to HEAD");
    assert_contains!(argocd("app delete web --yes --wait"), "deleted");
    assert_contains!(cluster.fails("kubectl get configmap/settings"), "NotFound");
    assert_contains!(fails("app get web"), "PermissionDenied", "permission denied");
}

#[test]
fn an_application_lives_over_grpc() {
    life_of_an_application("");
}

#[test]
fn an_application_lives_over_grpc_web() {
    life_of_an_application("--grpc-web");
}

#[test]
fn admin_logs_in_and_out() {
    let cluster = Cluster::without_node();
    cluster.argocd_login();
    let (server, password) = (cluster.argocd_server(), cluster.argocd_password());
    let login = format!("argocd login {server} --username admin --password='{password}'");
    let outcome = cluster.attempt("argocd version").unwrap();
    assert_contains!(outcome.stdout, "argocd-server: v3.4.3+skerry.");
    assert_eq!(outcome.stderr, "", "the CLI warns when it falls back to gRPC-web");
    assert_contains!(cluster.run("argocd account get-user-info"), "Logged In: true", "system:masters");
    assert_contains!(cluster.fails("argocd gpg list"), "Unimplemented");
    assert_contains!(cluster.fails(&format!("{login}x --insecure")), "Invalid username or password");

    cluster.run(&format!("argocd logout {server} --insecure"));
    assert_contains!(cluster.fails("argocd app list"), "no session information");
    for transport in ["", "--grpc-web"] {
        assert_contains!(cluster.run(&format!("SSL_CERT_FILE=ca.pem {login} {transport}")), "logged in successfully");
        assert_contains!(cluster.fails("argocd app list"), "certificate");
        cluster.run("argocd app list --server-crt ca.pem");
    }
}

#[test]
fn a_spec_is_set_unset_and_patched() {
    let (cluster, git) = with_repository(Cluster::without_node());
    let app = || cluster.get("-n argocd application/web");
    cluster.run(&format!("argocd {} --path nowhere --validate=false", create(&git, "web")));
    assert_contains!(cluster.run("argocd app get web --refresh"), "ComparisonError", "nowhere");
    cluster.run(r#"argocd app patch web --patch '[{"op": "replace", "path": "/spec/source/path", "value": "web"}]'"#);
    cluster.run("argocd app set web --nameprefix a- --validate=false");
    assert_eq!(app()["spec"]["source"]["kustomize"], json!({"namePrefix": "a-"}));
    cluster.run("argocd app unset web --nameprefix");
    assert_eq!(app()["spec"]["source"]["kustomize"], Value::Null);

    let patch = json!({"metadata": {"labels": {"team": "red"}}, "operation": {"sync": {}}});
    cluster.run(&format!("argocd app patch web --type merge --patch '{patch}'"));
    let patched = app();
    assert_eq!([&patched["spec"]["source"]["path"], &patched["metadata"]["labels"]["team"]], ["web", "red"]);
    assert!(patched["operation"].is_null() && patched["status"]["operationState"].is_null(), "{patched:#}");
    assert_contains!(cluster.fails("argocd app set web --project none"), "none");
}

#[test]
fn several_sources_sync_at_chosen_revisions_and_roll_back() {
    let (cluster, git) = with_repository(Cluster::without_node());
    let first = git.commit(&[("more/account.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}")]);
    let second = git.commit(&[("web/settings.yaml", &config_map("blue"))]);
    let sources = ["more", "web"].map(|path| json!({"repoURL": git.url(), "path": path}));
    let spec = json!({"sources": sources, "destination": {"name": "in-cluster", "namespace": "default"}});
    cluster.write("web.json", json!({"metadata": {"name": "web"}, "spec": spec}).to_string());
    cluster
        .run(&format!("argocd app create -f web.json; argocd app sync web --revisions {first} --source-positions 2"));
    assert_eq!(cluster.get("-n argocd application/web")["status"]["history"][0]["revisions"], json!([second, first]));
    assert_contains!(cluster.fails("argocd app sync web --revisions main --source-positions 3"), "position");
    cluster.run("argocd app sync web; argocd app rollback web 0");
    assert_eq!(cluster.get("configmap/settings")["data"]["colour"], "red");
}

#[test]
fn an_operation_is_alone_and_can_be_terminated() {
    let (cluster, git) = with_repository(Cluster::without_node());
    let hook = "{apiVersion: v1, kind: Pod, metadata: {name: never, annotations: {argocd.argoproj.io/hook: PreSync}},
        spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}";
    git.commit(&[("web/hook.yaml", hook)]);
    cluster.run(&format!("argocd {}", create(&git, "web")));
    assert_contains!(cluster.fails("argocd app terminate-op web"), "no operation is in progress");
    cluster.run("argocd app sync web --async");
    cluster.wait_for("-n argocd application/web", |app| app["status"]["operationState"]["phase"] == "Running");
    assert_contains!(cluster.fails("argocd app sync web"), "another operation is already in progress");
    cluster.run("argocd app terminate-op web");
    assert_contains!(cluster.run("argocd app wait web --operation"), "Failed");
}

#[test]
fn deletion_cascades_as_asked() {
    let (cluster, git) = with_repository(Cluster::without_node());
    let deliver = format!("argocd {} --set-finalizer; argocd app sync web", create(&git, "web"));
    cluster.run(&deliver);
    assert_contains!(cluster.fails("argocd app delete web -y -p sideways"), "invalid propagation policy");
    cluster.run("argocd app delete web -y --cascade=false --propagation-policy '' --wait");
    cluster.get("configmap/settings");
    cluster.run(&deliver);
    cluster.run("argocd app delete web -y --propagation-policy background --wait");
    cluster.wait_until_gone("configmap/settings");
}

#[test]
fn projects_are_made_changed_and_enforced() {
    let (cluster, git) = with_repository(Cluster::without_node());
    let create = format!("argocd {} --project team", create(&git, "web"));
    cluster.run("argocd proj create team -d https://kubernetes.default.svc,default");
    cluster.run("argocd proj create team -d https://kubernetes.default.svc,default");
    assert_contains!(cluster.fails("argocd proj create team --description other"), "upsert");
    assert_eq!(cluster.run("argocd proj list -o name"), "default\nteam");
    assert_contains!(cluster.fails(&create), "not permitted in project");
    cluster.run(&format!("argocd proj add-source team {}; argocd proj set team --description Ours", git.url()));
    assert_contains!(cluster.run("argocd proj get team --grpc-web"), "Ours", git.url());
    cluster.run(&create);

    cluster.run("argocd proj windows add team -k deny --schedule '* * * * *' --duration 1h --applications 'w*'");
    cluster.run("argocd proj windows add team -k allow --schedule '* * * * *' --duration 1h --applications db");
    assert_contains!(cluster.fails("argocd app sync web"), "sync window");
    let windows = cluster.request("GET", "/api/v1/applications/web/syncwindows", &Value::Null).expect(200);
    assert_eq!((&windows["canSync"], &windows["activeWindows"][0]["kind"]), (&json!(false), &json!("deny")));
    assert_eq!(windows["assignedWindows"].as_array().map(Vec::len), Some(1));
    let open = cluster.request("GET", "/api/v1/projects/team/syncwindows", &Value::Null).expect(200);
    assert_eq!(open["windows"].as_array().map(Vec::len), Some(2));

    assert_contains!(cluster.fails("argocd proj delete team"), "referenced by 1 applications");
    assert_contains!(cluster.fails("argocd proj delete default"), "cannot be deleted");
    cluster.run("argocd app delete web -y --wait; argocd proj delete team");
    assert_contains!(cluster.fails("argocd proj get team"), "NotFound");
}

#[test]
fn repositories_are_checked_and_kept_in_secrets() {
    let (cluster, git) = with_repository(Cluster::without_node());
    let (url, secrets) = (git.url(), "-n argocd secrets -l argocd.argoproj.io/secret-type=repository");
    assert_contains!(cluster.fails(&format!("argocd repo add {url}/nothing")), "InvalidArgument", "nothing");
    cluster.run(&format!("argocd repo add {url} --name apps; argocd repo add {url} --name apps --grpc-web"));
    assert_contains!(cluster.fails(&format!("argocd repo add {url} --name other")), "upsert");
    cluster.run(&format!("argocd repo add {url} --name other --upsert"));
    assert_eq!(cluster.list(secrets).len(), 1);
    assert_contains!(cluster.run("argocd repo list"), "other", &url, "Successful");

    std::fs::remove_dir_all(git.dir()).unwrap();
    assert_contains!(cluster.run(&format!("argocd repo get {url} --refresh hard")), "Failed");
    cluster.run(&format!("argocd repo rm {url}"));
    assert_eq!(cluster.list(secrets).len(), 0);
}

#[test]
fn logs_are_merged_filtered_and_followed() {
    let (cluster, git) = with_repository(Cluster::start());
    let manifest = |name: &str| {
        let script =
            format!("echo {name} one; echo {name} TWO; until [ -e /tmp/go ]; do sleep 0.1; done; echo late; sleep 999");
        let container = json!({"name": name, "image": "localhost/busybox:1", "command": ["sh", "-c", script]});
        let template = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}});
        let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}).to_string()
    };
    git.commit(&[("web/front.json", &manifest("front")), ("web/back.json", &manifest("back"))]);
    cluster.run(&format!("argocd {}; argocd app sync web; argocd app wait web --health", create(&git, "web")));
    assert_contains!(cluster.run("argocd app get web --output tree"), "ReplicaSet/front-", "Pod/back-");
    cluster.run_until("argocd app logs web | sort", |logs| logs == "back TWO\nback one\nfront TWO\nfront one");
    for (flags, expected) in [
        ("--group apps --kind Deployment --name back", "back one\nback TWO"),
        ("--name front --tail 1 --grpc-web", "front TWO"),
        ("--name front --container front --filter two", "front TWO"),
        ("--name front --filter '!two'", "front one"),
        ("--filter two --match-case", ""),
        ("--until-time 2020-01-01T00:00:00Z", ""),
    ] {
        assert_eq!(cluster.run(&format!("argocd app logs web {flags}")), expected, "{flags}");
    }
    assert_contains!(cluster.run("argocd app logs web --name front --container back"), "back", "not valid");

    let mut followers = ["", "--grpc-web"].map(|flag| cluster.spawn(&format!("argocd app logs web --follow {flag}")));
    followers.iter_mut().for_each(|follower| follower.wait_for("front TWO"));
    cluster.run("kubectl exec deployment/front -- touch /tmp/go");
    followers.iter_mut().for_each(|follower| follower.wait_for("late"));
}

#[test]
fn a_local_folder_is_compared_and_synced() {
    let (cluster, git) = with_repository(Cluster::without_node());
    assert_contains!(cluster.run("argocd cluster list"), "in-cluster", "Successful", "1.34");
    assert_contains!(cluster.fails("argocd cluster get other"), "NotFound");
    cluster.run(&format!("argocd {} && argocd app sync web && mkdir local", create(&git, "web")));
    cluster.write("local/settings.yaml", config_map("blue"));
    assert_contains!(cluster.fails("argocd app diff web --local local >&2"), "colour: red", "colour: blue");
    cluster.run("argocd app sync web --local local");
    assert_eq!(cluster.get("configmap/settings")["data"]["colour"], "blue");
}

#[test]
fn old_and_untidy_manifests_show_no_difference_once_synced() {
    let (cluster, git) = with_repository(Cluster::without_node());
    let old = "{apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: old}, spec: {template: \
        {metadata: {labels: {app: old}}, spec: {containers: [{name: main, image: none}]}}}}";
    git.commit(&[("web/old.yaml", old)]);
    cluster.run(&format!("argocd {} && argocd app sync web", create(&git, "web")));
    assert_eq!(cluster.run("argocd app diff web --revision HEAD"), "");

    let untidy = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: '', unknown: 1, \
        ports: [{port: 80}]}}";
    git.commit(&[("web/service.yaml", untidy)]);
    assert_eq!(cluster.run("argocd app sync web >/dev/null && argocd app diff web"), "");
    git.commit(&[("web/service.yaml", &untidy.replace("80", "81"))]);
    assert_contains!(cluster.fails("argocd app diff web --refresh >&2"), "port: 81");

    cluster.run(r#"argocd app patch-resource web --kind Deployment --patch '{"spec": {"replicas": 3}}'"#);
    assert_eq!(cluster.get("deployment/old")["spec"]["replicas"], 3);
}
