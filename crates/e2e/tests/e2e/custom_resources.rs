//! A definition makes a kind that kubectl manages like any other.

use serde_json::json;
use skerry_e2e::{Cluster, assert_contains};

const DEFINITION: &str = r#"
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {plural: widgets, kind: Widget, shortNames: [wd]}
      versions:
      - name: v1
        served: true
        storage: true
        subresources:
          status: {}
          scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}
        selectableFields: [{jsonPath: .spec.color}]
        additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties:
                  size: {type: integer, maximum: 9}
                  color:
                    type: string
                    default: red
                    x-kubernetes-validations: [{rule: self == oldSelf, message: paint is for good}]
              status: {type: object, x-kubernetes-preserve-unknown-fields: true}
      - name: v1beta1
        served: true
        storage: false
        deprecated: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec: {type: object, properties: {size: {type: integer}}}"#;

fn widget(spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: one}}\nspec: {spec}")
}

fn cluster_with_a_widget() -> Cluster {
    let cluster = Cluster::without_node();
    cluster.apply(DEFINITION);
    cluster.run("kubectl wait --for condition=Established crd/widgets.example.com");
    cluster.apply(&widget("{size: 1}"));
    cluster
}

#[test]
fn objects_follow_their_schema() {
    let cluster = cluster_with_a_widget();
    assert_eq!(cluster.get("wd/one")["spec"], json!({"size": 1, "color": "red"}));
    assert_contains!(cluster.refuses(&widget("{size: 10}")), "spec.size", "less than or equal to 9");
    assert_contains!(cluster.refuses(&widget("{size: big}")), "spec.size", "must be of type integer");
    assert_contains!(cluster.refuses(&widget("{size: 1, color: blue}")), "paint is for good");
    assert_contains!(cluster.refuses(&widget("{size: 1, shape: round}")), "unknown field", "spec.shape");

    assert_eq!(cluster.get("widgets.v1beta1.example.com/one")["spec"], json!({"size": 1}));
    assert_contains!(cluster.run("kubectl get widgets.v1beta1.example.com 2>&1"), "v1beta1 Widget is deprecated");
}

#[test]
fn subresources_columns_and_selectors_work() {
    let cluster = cluster_with_a_widget();
    cluster.run("kubectl scale widget/one --replicas 3");
    let patch = json!({"spec": {"size": 5}, "status": {"conditions": [{"type": "Ready", "status": "Quite"}]}});
    cluster.run(&format!("kubectl patch widget/one --subresource status --type merge -p '{patch}'"));
    let stored = cluster.get("widget/one");
    assert_eq!((&stored["spec"]["size"], &stored["metadata"]["generation"]), (&json!(3), &json!(2)));
    assert_contains!(cluster.run("kubectl get widgets --field-selector spec.color=red"), "READY", "Quite");
    assert_eq!(cluster.run("kubectl get widgets --field-selector spec.color=blue -o name"), "");
}

#[test]
fn objects_go_with_their_definition() {
    let cluster = cluster_with_a_widget();
    cluster.run("kubectl delete crd/widgets.example.com");
    cluster.apply(DEFINITION);
    cluster.run("kubectl wait --for condition=Established crd/widgets.example.com");
    assert!(cluster.list("widgets").is_empty());
}
