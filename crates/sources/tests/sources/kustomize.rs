use serde_json::json;
use skerry_e2e::assert_contains;
use skerry_e2e::git::GitRepository;

use crate::support::{BASIC, Fixture, config_map};

const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: a, image: 'web:1'}, {name: b, image: 'localhost:5000/side:1'}]
";

fn fixture() -> Fixture {
    let fixture = Fixture::new();
    fixture.commit(&[
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("base/web.yaml", DEPLOYMENT),
        ("extra/kustomization.yaml", "kind: Component\nresources: [extra.yaml]"),
        ("extra/extra.yaml", &config_map("extra")),
        ("app/kustomization.yaml", "resources: [../base]\nnamePrefix: old-\ncommonAnnotations: {owner: old}"),
    ]);
    fixture
}

#[tokio::test]
async fn options_change_the_kustomization_for_their_application_alone() {
    let fixture = fixture();
    let options = json!({
        "namePrefix": "new-", "nameSuffix": "-1", "namespace": "there",
        "images": ["web=mirror/web:2", "localhost:5000/side:3"],
        "replicas": [{"name": "web", "count": "4"}],
        "commonLabels": {"app-name": "$ARGOCD_APP_NAME"},
        "commonAnnotations": {"owner": "new"}, "forceCommonAnnotations": true,
        "patches": [{"target": {"kind": "Deployment"}, "patch": "- {op: add, path: /spec/paused, value: true}"}],
        "components": ["../extra", "../absent"], "ignoreMissingComponents": true,
    });
    let objects = fixture.objects(json!({"path": "app", "kustomize": options})).await;
    assert_eq!(objects[0]["metadata"]["name"], "new-extra-1");
    let metadata = json!({"name": "new-web-1", "namespace": "there", "labels": {"app-name": "shop"}, "annotations": {"owner": "new"}});
    assert_eq!(objects[1]["metadata"], metadata);
    let spec = &objects[1]["spec"];
    assert_eq!(
        json!([spec["replicas"], spec["paused"], spec["selector"]["matchLabels"]["app-name"]]),
        json!([4, true, "shop"])
    );
    let containers = json!([{"name": "a", "image": "mirror/web:2"}, {"name": "b", "image": "localhost:5000/side:3"}]);
    assert_eq!(spec["template"]["spec"]["containers"], containers);

    let unselected = json!({"commonLabels": {"tier": "a"}, "labelWithoutSelector": true});
    let web = &fixture.objects(json!({"path": "app", "kustomize": unselected})).await[0];
    assert_eq!(
        json!([web["metadata"]["labels"], web["spec"]["selector"]["matchLabels"]]),
        json!([{"tier": "a"}, {"app": "web"}])
    );
    let unforced = json!({"path": "app", "kustomize": {"commonAnnotations": {"owner": "new"}}});
    assert_contains!(fixture.failure(unforced).await, "owner in commonAnnotations");
    assert_eq!(fixture.names(json!({"path": "app"})).await, ["old-web"]);

    fixture.commit(&[("app/.argocd-source-shop.yaml", "kustomize: {namePrefix: filed-}")]);
    assert_eq!(fixture.names(json!({"path": "app", "kustomize": {"nameSuffix": "-1"}})).await, ["filed-web-1"]);
}

#[tokio::test]
async fn a_remote_base_is_fetched_with_the_credentials_for_its_host() {
    let mut fixture = fixture();
    let server = fixture.serve(json!({"authorization": BASIC}));
    let url = format!("{}/apps", server.url);
    fixture.commit(&[("far/kustomization.yaml", &format!("resources: ['{url}//app?ref=main']"))]);
    fixture.register(json!({"repo": url, "username": "ada", "password": "hunter2"}));
    assert_eq!(fixture.names(json!({"repoURL": url, "path": "far"})).await, ["old-web"]);
}

#[tokio::test]
async fn nothing_outside_the_repository_is_read_or_run() {
    let fixture = fixture();
    let outside = GitRepository::create(fixture.path("outside"));
    outside.commit(&[("kustomization.yaml", "resources: [a.yaml]"), ("a.yaml", &config_map("outside"))]);
    let path = outside.dir().display();
    let relay = GitRepository::create(fixture.path("served/relay"));
    relay.commit(&[
        ("file/kustomization.yaml", &format!("resources: ['file://{path}']")),
        ("path/kustomization.yaml", &format!("resources: [../../../../../../../../../..{path}]")),
    ]);
    let server = fixture.serve(json!({}));
    fixture.link("base/door", outside.dir());
    let exec = "generators:\n- |\n  apiVersion: a/v1\n  kind: A\n  metadata:\n    name: a\n    annotations:\n      \
        config.kubernetes.io/function: 'exec: {path: /bin/true}'";
    let cases = [
        ("resources: [../../../../outside]".to_owned(), "outside the repository"),
        ("Resources: [../../../../outside]".to_owned(), "outside the repository"),
        ("resources: [door]".to_owned(), "outside the repository"),
        (format!("components: [{path}]"), "outside the repository"),
        (format!("resources: ['file://{path}']"), "outside the repository"),
        (format!("resources: ['{}/relay//file?ref=main']", server.url), "transport 'file' not allowed"),
        (format!("resources: ['{}/relay//path?ref=main']", server.url), "security"),
        (format!("configMapGenerator: [{{name: a, files: [{path}/a.yaml]}}]"), "security"),
        (exec.to_owned(), "plugins disabled"),
    ];
    for (base, cause) in cases {
        fixture.commit(&[("base/kustomization.yaml", &base)]);
        assert_contains!(fixture.failure(json!({"path": "app"})).await, "kustomization.yaml", cause);
    }
}

#[tokio::test]
async fn a_failure_names_the_file_and_quotes_no_secret() {
    let fixture = fixture();
    let cases = [
        ("resources: [absent.yaml]", "absent.yaml"),
        ("resources: [secret.yaml]", "secret.yaml"),
        ("secretGenerator: [{name: s, literals: [hunter2]}]", "literal"),
        ("patches: [{patch: 'stringData: {password: hunter2}'}]", "patch"),
    ];
    for (kustomization, cause) in cases {
        fixture.commit(&[
            ("app/kustomization.yaml", kustomization),
            ("app/secret.yaml", "kind: Secret\ndata: {a: *hunter2}"),
        ]);
        assert_contains!(
            fixture.failure(json!({"path": "app"})).await,
            "app/kustomization.yaml: kustomize failed",
            cause
        );
    }
}
