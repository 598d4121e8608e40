use std::fs;

use serde_json::{Value, json};
use skerry_e2e::assert_contains;

use crate::support::{Fixture, chart_file, config_map};

const FACTS: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}", namespace: "{{ .Release.Namespace }}"}
values: {{ toJson .Values }}
cluster: "{{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "kubevirt.io/v1" }}"
text: |
  last line
"#;

fn fixture() -> Fixture {
    let fixture = Fixture::new();
    fixture.commit(&[
        ("chart/Chart.yaml", &chart_file("facts", "1.0.0")),
        ("chart/values.yaml", "a: chart\nb: chart\nc: chart\nd: chart"),
        ("chart/templates/facts.yaml", FACTS),
        ("chart/odd, \"name\".yaml", "b: file\nc: file\nd: file"),
        ("env/1.yaml", "e: first\nf: first"),
        ("env/2.yaml", "f: second"),
        ("env/a,b.txt", "content"),
    ]);
    fixture
}

fn with(options: Value) -> Value {
    json!({"path": "chart", "helm": options})
}

#[tokio::test]
async fn values_apply_in_order_and_parameters_stay_text() {
    let fixture = fixture();
    let parameters = [
        ("d", "set"),
        ("commas", "a,b=c"),
        ("dash", "--debug"),
        ("slash", r"a\b\,c"),
        ("number", "1"),
        ("list", "{a,b}"),
        ("brace", "{a"),
        ("app", "${ARGOCD_APP_NAME} pa$word $$"),
    ];
    let mut parameters = parameters.map(|(name, value)| json!({"name": name, "value": value})).to_vec();
    parameters.push(json!({"name": "string", "value": "1", "forceString": true}));
    let options = json!({
        "valueFiles": ["odd, \"name\".yaml", "/env/*.yaml", "absent.yaml"], "ignoreMissingValueFiles": true,
        "values": "a: replaced", "valuesObject": {"c": "inline", "d": "inline"},
        "parameters": parameters, "fileParameters": [{"name": "file", "path": "../env/a,b.txt"}],
    });
    let facts = &fixture.objects(with(options)).await[0];
    let values = json!({"a": "chart", "b": "file", "c": "inline", "d": "set", "e": "first", "f": "second",
        "commas": "a,b=c", "dash": "--debug", "slash": r"a\b,c", "number": 1, "string": "1", "list": ["a", "b"],
        "brace": "{a", "app": "shop pa$word $", "file": "content"});
    assert_eq!(facts["values"], values);
    assert_eq!(facts["metadata"], json!({"name": "shop", "namespace": "web"}));
    assert_eq!(json!([facts["cluster"], facts["text"]]), json!(["34 true", "last line\n"]));
}

#[tokio::test]
async fn a_release_has_a_name_definitions_and_values_from_another_source() {
    let fixture = fixture();
    let before = fixture.git(&["rev-parse", "HEAD"]);
    fixture.commit(&[("chart/crds/crd.yaml", &config_map("crd")), ("env/2.yaml", "f: changed")]);
    assert_eq!(fixture.names(with(json!({"skipCrds": true, "releaseName": "own"}))).await, ["own"]);
    let sources = [with(json!({"valueFiles": ["$old/env/2.yaml"]})), json!({"ref": "old", "targetRevision": before})];
    let rendered = fixture.render_all(&sources).await.unwrap();
    assert_eq!(rendered.source_types, ["Helm", ""]);
    let files: Vec<_> = rendered.manifests.iter().map(|manifest| &*manifest.file).collect();
    assert_eq!(files, ["chart/crds/crd.yaml", "chart/templates/facts.yaml"]);
    assert_eq!(rendered.manifests[1].object["values"]["f"], "second");
}

#[tokio::test]
async fn options_reach_no_file_outside_and_are_no_flags() {
    let fixture = fixture();
    let outside = fixture.path("outside.yaml");
    fs::write(&outside, "a: hunter2").unwrap();
    let smuggled = format!("a={},b", outside.display());
    let cases = [
        (json!({"valueFiles": ["../../../../outside.yaml"]}), "outside the repository"),
        (json!({"valueFiles": [outside]}), "no such values file"),
        (json!({"valueFiles": [format!("file://{}", outside.display())]}), "no such values file"),
        (json!({"valueFiles": ["$absent/values.yaml"]}), "the ref \"absent\""),
        (json!({"fileParameters": [{"name": smuggled, "path": "values.yaml"}]}), "no name of a Helm parameter"),
        (json!({"releaseName": "--help"}), "release name"),
        (json!({"version": "v2"}), "not supported"),
    ];
    for (options, cause) in cases {
        assert_contains!(fixture.failure(with(options)).await, cause);
    }
    fixture.link("chart/templates/link.yaml", &outside);
    fixture.commit(&[]);
    assert_contains!(fixture.failure(with(json!({}))).await, "chart/templates/link.yaml");
}

#[tokio::test]
async fn a_failure_names_the_template_and_quotes_no_secret() {
    let fixture = fixture();
    for template in [
        "{{ absent }}",
        "kind: Secret\ndata:\n  a: b: hunter2",
        "kind: Secret\ndata: { {a: hunter2}: b}",
        "kind: Secret",
    ] {
        fixture.commit(&[("chart/templates/broken.yaml", template)]);
        assert_contains!(fixture.failure(with(json!({}))).await, "templates/broken.yaml");
    }
    assert_contains!(fixture.failure(with(json!({"values": "a: [hunter2"}))).await, "inline-values.yaml");
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let mut fixture = fixture();
    let (helm, kustomize) = fixture.sources.tool_versions().await;
    assert!(helm.starts_with('v') && kustomize.starts_with("v5"), "{helm} {kustomize}");
    let commit = fixture.git(&["rev-parse", "HEAD"]);
    fixture.names(with(json!({}))).await;
    fixture.sources = fixture.sources.with_search_path("".into());
    assert_contains!(
        fixture.failure(json!({"path": "chart", "targetRevision": commit})).await,
        "helm is not installed"
    );
}

#[tokio::test]
async fn a_schema_reads_no_file_of_the_server() {
    let (fixture, outside) = (fixture(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&outside, r#"{"const": "hunter2"}"#).unwrap();
    let schema = json!({"properties": {"a": {"$ref": format!("file://{}", outside.path().display())}}});
    fixture.commit(&[("chart/values.schema.json", &schema.to_string())]);
    assert_contains!(fixture.failure(with(json!({}))).await, "permission denied");
}
