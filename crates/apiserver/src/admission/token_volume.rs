//! Gives a new pod's containers what they need to call the API as its service account.

use serde_json::{Value, json};

use crate::pipeline::generate_name;
use crate::value::ValueExt;

const NAME_PREFIX: &str = "kube-api-access-";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// The odd figure marks a token that was not asked for by the pod's author.
const TOKEN_SECONDS: u32 = 3607;

/// The pod's own choice wins over its account's.
pub fn add(spec: &mut Value, account_automounts: Option<bool>) {
    if spec["automountServiceAccountToken"].as_bool().or(account_automounts) == Some(false) {
        return;
    }
    // A copy of a pod has the volume already.
    let mut names = spec["volumes"].items().iter().map(|volume| volume["name"].text());
    let existing = names.find(|name| name.starts_with(NAME_PREFIX)).map(String::from);
    let name = existing.clone().unwrap_or_else(|| generate_name(NAME_PREFIX));
    let mut is_used = false;
    for list in ["initContainers", "containers"] {
        for container in spec.get_mut(list).into_iter().flat_map(Value::items_mut) {
            if !container["volumeMounts"].items().iter().any(|mount| mount["mountPath"] == MOUNT_PATH) {
                container["volumeMounts"].push(json!({"name": name, "readOnly": true, "mountPath": MOUNT_PATH}));
                is_used = true;
            }
        }
    }
    if is_used && existing.is_none() {
        spec["volumes"].push(volume(&name));
    }
}

fn volume(name: &str) -> Value {
    let namespace = json!({"apiVersion": "v1", "fieldPath": "metadata.namespace"});
    let sources = json!([
        {"serviceAccountToken": {"expirationSeconds": TOKEN_SECONDS, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
    ]);
    json!({"name": name, "projected": {"defaultMode": 0o644, "sources": sources}})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pod_decides_and_then_its_account() {
        for (own, account, volumes) in
            [(None, None, 1), (None, Some(false), 0), (Some(true), Some(false), 1), (Some(false), Some(true), 0)]
        {
            let mut spec = json!({"automountServiceAccountToken": own, "containers": [{}]});
            add(&mut spec, account);
            assert_eq!(spec["volumes"].items().len(), volumes, "{own:?} and {account:?}");
        }
    }

    #[test]
    fn only_what_is_missing_is_added() {
        let own = json!([{"volumeMounts": [{"name": "own", "mountPath": MOUNT_PATH}]}]);
        let mut spec = json!({"containers": own});
        add(&mut spec, None);
        assert_eq!(spec, json!({"containers": own}));

        for _ in 0..2 {
            spec["initContainers"] = json!([{}]);
            add(&mut spec, None);
            assert_eq!((&spec["containers"], spec["volumes"].items().len()), (&own, 1));
            assert_eq!(spec["initContainers"][0]["volumeMounts"][0]["name"], spec["volumes"][0]["name"]);
        }
    }
}
