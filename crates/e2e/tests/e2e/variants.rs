//! A manifest reads the same however it was saved, and as upstream reads it.

use serde_json::json;

use crate::http::{APPLY_PATCH, Api, CONFIGMAPS, JSON, YAML};

const CLEAN: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  word: Grüße 世界\n  text: |\n    one\n    two\n";

#[test]
fn saved_forms_of_a_manifest_give_one_object() {
    let api = Api::start();
    let data = json!({"word": "Grüße 世界", "text": "one\ntwo\n"});
    let variants = [
        CLEAN.to_owned(),
        CLEAN.replace('\n', "\r\n"),
        format!("\u{feff}{CLEAN}"),
        format!("# A comment\n---\n{CLEAN}...\n"),
        format!("{CLEAN}---\n"),
        CLEAN.replace("word: Grüße 世界", "'word': \"Gr\\u00fc\\xdfe 世界\"  # quoted"),
        CLEAN.replace("word: Grüße 世界", "<<: {word: Grüße 世界}"),
    ];
    for variant in variants {
        let created = api.call("POST", &format!("{CONFIGMAPS}?dryRun=All")).body(YAML, variant.clone());
        assert_eq!(created.expect(201)["data"], data, "{variant:?}");
        let applied = api.call("PATCH", &format!("{CONFIGMAPS}/a?dryRun=All&fieldManager=m"));
        assert_eq!(applied.body(APPLY_PATCH, variant.clone()).expect(201)["data"], data, "{variant:?}");
    }
    let escaped =
        r#"{"metadata": {"name": "a"},NEWLINE"data": {"word": "Gr\u00fc\u00dfe \u4e16\u754c", "text": "one\ntwo\n"}}"#;
    assert_eq!(api.call("POST", CONFIGMAPS).body(JSON, escaped.replace("NEWLINE", "\r\n\t")).expect(201)["data"], data);
}

#[test]
fn yaml_is_version_1_1() {
    let api = Api::start();
    let send = |data| api.call("POST", CONFIGMAPS).body(YAML, format!("metadata: {{name: a}}\ndata: {data}"));
    send("{a: yes}").expect(400);
    assert_eq!(send("{on: 2001-02-03, 0644: 'no'}").expect(201)["data"], json!({"true": "2001-02-03", "420": "no"}));
}
