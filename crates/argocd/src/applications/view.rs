//! An application as clients get it.

use serde_json::Value;
use skerry_gitops::{Application, hide_secret};

use crate::call::Call;
use crate::message::parse_json;

/// Where a local sync leaves its manifests, which may be Secrets.
const MANIFESTS: [&str; 2] = ["/operation/sync/manifests", "/status/operationState/operation/sync/manifests"];
const LAST_APPLIED: &str = "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";

pub fn of(call: &Call, app: &Application) -> Value {
    let mut object = call.server.delivery.present(app);
    hide_secrets(&mut object);
    object
}

pub fn hide_secrets(app: &mut Value) {
    hide_manifests(app);
    if let Some(applied) = app.pointer_mut(LAST_APPLIED) {
        rewrite(applied, hide_manifests);
    }
}

fn hide_manifests(app: &mut Value) {
    for pointer in MANIFESTS {
        for manifest in app.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten() {
            rewrite(manifest, hide_object);
        }
    }
}

fn hide_object(object: &mut Value) {
    hide_secret(object);
    object.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten().for_each(hide_object);
}

/// Changes the JSON inside a string. Text that is not JSON could hold anything, so none of it is kept.
pub fn rewrite(text: &mut Value, hide: fn(&mut Value)) {
    let Ok(original) = parse_json(text.as_str().unwrap_or_default()) else { return *text = "".into() };
    let mut hidden = original.clone();
    hide(&mut hidden);
    if hidden != original {
        *text = hidden.to_string().into();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn manifests_of_a_local_sync_lose_their_secrets() {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"key": "hunter2"}});
        let list = json!({"apiVersion": "v1", "kind": "List", "items": [secret]});
        let plain = r#"{"kind": "ConfigMap", "data": {"key": "shown"}}"#;
        let operation = json!({"sync": {"manifests": [plain, secret.to_string(), list.to_string(), "key: hunter2"]}});
        let applied = json!({"operation": operation}).to_string();
        let mut app = json!({
            "metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": applied}},
            "operation": operation,
            "status": {"operationState": {"operation": operation}},
        });
        hide_secrets(&mut app);
        assert!(!app.to_string().contains("hunter2"), "{app:#}");
        assert_eq!(app["operation"]["sync"]["manifests"][0], plain);
    }
}
