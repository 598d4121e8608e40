//! What the load is made of: a service as people deploy one, of about 1.6 KB as sent and 5 KB as stored.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::api::{Api, WIDTH, repeat};

/// Names no scheduler, so its pods stay as they are. It occurs once in each.
pub const HELD: &str = "held-for-the-benchmark";
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";

fn pod_spec(scheduler: &str) -> Value {
    let from_secret = |key: &str| json!({"secretKeyRef": {"name": "ledger", "key": key}});
    let check = |path: &str| json!({"httpGet": {"path": path, "port": "api"}, "periodSeconds": 15});
    json!({
        "schedulerName": scheduler,
        "terminationGracePeriodSeconds": 0,
        "securityContext": {"runAsUser": 1000, "runAsGroup": 1000, "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{
            "name": "ledger",
            "image": "registry.example.com/billing/ledger:7.3.1",
            "command": ["/usr/bin/ledger", "serve", "--settings", "/settings/ledger.toml", "--port", "8443"],
            "ports": [{"name": "api", "containerPort": 8443}, {"name": "admin", "containerPort": 8444}],
            "env": [
                {"name": "REGION", "value": "eu-north"},
                {"name": "QUEUE_URL", "value": "amqp://queue.billing.svc.cluster.local"},
                {"name": "QUEUE_KEY", "valueFrom": from_secret("queue")},
                {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
            ],
            "resources": {"requests": {"cpu": "50m", "memory": "96Mi"}, "limits": {"cpu": "1", "memory": "192Mi"}},
            "livenessProbe": check("/alive"),
            "readinessProbe": check("/serving"),
            "securityContext": {"readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
            "volumeMounts": [{"name": "settings", "mountPath": "/settings", "readOnly": true}, {"name": "spool", "mountPath": "/spool"}],
        }, {
            "name": "exporter",
            "image": "registry.example.com/billing/exporter:2.0.4",
            "args": ["--spool", "/spool"],
            "resources": {"requests": {"cpu": "5m", "memory": "16Mi"}, "limits": {"memory": "48Mi"}},
            "volumeMounts": [{"name": "spool", "mountPath": "/spool", "readOnly": true}],
        }],
        "volumes": [{"name": "settings", "configMap": {"name": "ledger"}}, {"name": "spool", "emptyDir": {}}],
    })
}

/// Gives the JSON of a held pod for a number, without building it anew.
pub fn pods() -> impl Fn(usize) -> String {
    let labels = json!({"app.kubernetes.io/name": "ledger", "app.kubernetes.io/instance": "ledger-eu", "team": "billing", "tier": "api"});
    let annotations = json!({"example.com/owner": "billing", "example.com/build": "7.3.1+20318", "example.com/settings": "0".repeat(64)});
    let metadata = json!({"name": "pod-#", "labels": labels, "annotations": annotations});
    let text = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(HELD)}).to_string();
    move |number| text.replace('#', &number.to_string())
}

pub fn deployment(name: &str, replicas: usize, spec: Option<Value>) -> Value {
    let (labels, spec) = (json!({"app": name}), spec.unwrap_or_else(|| pod_spec("default-scheduler")));
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": spec},
    }})
}

/// Makes a namespace that takes pods, and returns the paths of its pods and its Deployments.
pub async fn namespace(api: &Api, name: &str) -> Result<(String, String)> {
    api.call("POST", "/api/v1/namespaces", json!({"metadata": {"name": name}})).await?;
    let account = format!("/api/v1/namespaces/{name}/serviceaccounts/default");
    crate::cluster::eventually(async || api.call("GET", &account, "").await).await?;
    Ok((format!("/api/v1/namespaces/{name}/pods"), format!("/apis/apps/v1/namespaces/{name}/deployments")))
}

/// Nodes that no machine stands behind. They stay Ready while [`renew_leases`] is called every few seconds.
pub async fn add_nodes(api: &Api, count: usize) -> Result<()> {
    let room = json!({"cpu": "16", "memory": "64Gi", "pods": "110"});
    let status = json!({"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]});
    let add = async |number| {
        let name = format!("node-{number}");
        let node = json!({"metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}}, "status": status});
        api.call("POST", "/api/v1/nodes", node).await?;
        // Upstream taints a new node, until its controller comes round.
        api.call("PATCH", &format!("/api/v1/nodes/{name}"), json!({"spec": {"taints": null}})).await?;
        api.call("POST", LEASES, json!({"metadata": {"name": name}, "spec": {"leaseDurationSeconds": 40}}))
            .await
            .map(drop)
    };
    repeat(count, WIDTH, add).await.map(drop)
}

/// Renews each node's Lease every ten seconds, evenly spread, until that fails.
pub async fn renew_leases(api: &Api, count: usize) -> Result<std::convert::Infallible> {
    const SLICES: usize = 100;
    let mut ticks = tokio::time::interval(std::time::Duration::from_millis(100));
    loop {
        for slice in 0..SLICES {
            ticks.tick().await;
            let renewal = json!({"spec": {"renewTime": format!("{:.6}", Timestamp::now())}}).to_string();
            let renew = async |number| {
                api.call("PATCH", &format!("{LEASES}/node-{}", number * SLICES + slice), &renewal).await.map(drop)
            };
            repeat(count / SLICES, usize::MAX, renew).await?;
        }
    }
}
