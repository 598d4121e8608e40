use std::fs;

use serde_json::json;
use skerry_e2e::assert_contains;

use crate::support::{Fixture, config_map};

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\nstringData:\n  password: hunter2\n";

#[tokio::test]
async fn options_choose_the_files() {
    let fixture = Fixture::new();
    fixture.commit(&[
        ("app/a.yaml", &config_map("a")),
        ("app/b.JSON", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}"#),
        ("app/deep/er/c.yml", &config_map("c")),
        ("app/notes.txt", &config_map("text")),
        ("app/skipped.yaml", &format!("# +argocd:skip-file-rendering\n{}", config_map("skipped"))),
        ("app/values.yaml", "replicas: 3\n"),
        ("app/template.yaml", "{{ broken: ["),
    ]);
    let cases = [
        (json!({}), vec!["a", "b"]),
        (json!({"recurse": true, "jsonnet": {}}), vec!["a", "b", "c"]),
        (json!({"recurse": true, "include": "*.{yml,JSON}"}), vec!["b", "c"]),
        (json!({"recurse": true, "exclude": "{deep/*,a.yaml}"}), vec!["b"]),
    ];
    for (options, names) in cases {
        assert_eq!(fixture.names(json!({"path": "./app/", "directory": options})).await, names, "{options}");
    }
    let rendered = fixture.render_all(&[json!({"path": "app", "helm": {}})]).await.unwrap();
    assert_eq!((&*rendered.manifests[0].file, rendered.source_types), ("app/a.yaml", vec!["Directory"]));
}

#[tokio::test]
async fn files_as_people_save_them_read_as_clean_ones() {
    let fixture = Fixture::new();
    let [a, b] = ["a", "b"].map(|name| format!("{}data:\n  text: |\n    é\n    two\n", config_map(name)));
    let clean = format!("{a}---\n{b}");
    fixture.commit(&[("a.yaml", &clean)]);
    let expected = fixture.objects(json!({})).await;
    assert_eq!(expected[1]["data"]["text"], "é\ntwo\n");
    let nested = json!({"kind": "List", "items": [expected[0], {"kind": "ConfigMapList", "items": [expected[1]]}]});
    let variants: [Vec<u8>; 6] = [
        clean.replace('\n', "\r\n").into(),
        format!("\u{feff}{clean}").into(),
        format!("\u{feff}{a}---\n\u{feff}{b}").into(),
        format!("---\n# nothing\n---\n{a}...\n--- # next\n{b}---\n\n---\nkind: List\nitems:\n").into(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        nested.to_string().into(),
    ];
    for (index, variant) in variants.into_iter().enumerate() {
        fs::write(fixture.dir().join("a.yaml"), variant).unwrap();
        fixture.commit(&[]);
        assert_eq!(fixture.objects(json!({})).await, expected, "variant {index}");
    }
}

#[tokio::test]
async fn a_broken_manifest_is_named_and_not_quoted() {
    let fixture = Fixture::new();
    let cases = [
        ("s.yaml", SECRET.replace("hunter2", "\"hunter2"), "line "),
        ("s.yaml", SECRET.replace("hunter2", "*hunter2"), "line 6"),
        ("s.yaml", SECRET.replace("kind: Secret\n", ""), "line 1: the document has no kind"),
        ("s.yaml", SECRET.replace("apiVersion: v1\n", ""), "the Secret has no apiVersion"),
        ("s.yaml", SECRET.replace("name: s", "name: 7"), "metadata.name"),
        ("s.yaml", format!("{SECRET}---\nhunter2\n"), "line 8: the document has no kind"),
        ("s.yaml", "version https://git-lfs.github.com/spec/v1\n".into(), "Git LFS"),
        ("s.json", r#"{"kind": "Secret", "data": hunter2}"#.into(), "line 1"),
        ("s.jsonnet", "{}".into(), "Jsonnet is not supported"),
    ];
    for (file, content, cause) in cases {
        let file = format!("app/{file}");
        fixture.commit(&[(&file, &content)]);
        assert_contains!(fixture.failure(json!({"path": "app"})).await, format!("served/apps: {file}: "), cause);
        fixture.remove(&file);
    }
}

#[tokio::test]
async fn paths_and_links_stay_inside_the_repository() {
    let fixture = Fixture::new();
    fs::write(fixture.path("outside.yaml"), config_map("outside")).unwrap();
    fixture.commit(&[("shared/a.yaml", &config_map("a")), ("in/.keep", ""), ("out/.keep", ""), ("up/.keep", "")]);
    fixture.link("in/a.yaml", "../shared/a.yaml");
    fixture.link("alias", "shared");
    fixture.link("out/a.yaml", fixture.path("outside.yaml"));
    fixture.link("up/a.yaml", "../../../../outside.yaml");
    fixture.link("door", fixture.path(""));
    fixture.commit(&[]);
    for path in ["in", "alias", "in/../shared"] {
        assert_eq!(fixture.names(json!({"path": path})).await, ["a"]);
    }
    for path in ["out", "up", "door", "..", "in/../../.."] {
        assert_contains!(fixture.failure(json!({"path": path})).await, "outside the repository");
    }
    assert_contains!(fixture.failure(json!({"path": fixture.path("")})).await, "must be relative");
    assert_contains!(fixture.failure(json!({"path": "absent"})).await, "absent: no such file");
}

#[tokio::test]
async fn what_is_not_supported_is_refused() {
    let fixture = Fixture::new();
    let commit = fixture.commit(&[("a.yaml", &config_map("a"))]);
    fixture.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},vendor")]);
    fixture.git(&["commit", "--message=Add a submodule"]);
    let cases = [
        (json!({"path": "vendor"}), "vendor: git submodules are not supported"),
        (json!({"directory": {"recurse": true}}), "vendor: git submodules are not supported"),
        (json!({"directory": {"jsonnet": {"libs": ["lib"]}}}), "Jsonnet is not supported"),
        (json!({"plugin": {}}), "plugin is not supported"),
        (json!({"directory": {"recurse": true}, "helm": {"skipCrds": true}}), "only one of"),
    ];
    for (source, cause) in cases {
        assert_contains!(fixture.failure(source).await, cause);
    }
    assert_eq!(fixture.names(json!({"directory": {"recurse": true, "exclude": "vendor/*"}})).await, ["a"]);
}
