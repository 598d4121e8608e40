//! The requests that virtctl sends. Targets are `virtualmachines/NAME` or `virtualmachineinstances/NAME`.

use serde_json::{Value, json};
use skerry_e2e::guest::Socket;
use skerry_e2e::{Cluster, Response};

fn path(subresource: &str) -> String {
    format!("/apis/subresources.kubevirt.io/v1/namespaces/default/{subresource}")
}

/// virtctl names no type for its body.
#[track_caller]
pub fn put(cluster: &Cluster, subresource: &str, code: u16) -> Response {
    let response = cluster.curl(&path(subresource), "--cert admin.pem -X PUT -H Content-Type: --data {}");
    assert_eq!(response.code, code, "{subresource}: {}", response.text);
    response
}

#[track_caller]
pub fn open(cluster: &Cluster, subresource: &str) -> Socket {
    Socket::open(cluster, &path(subresource))
}

/// The answer to a WebSocket request that is not granted.
#[track_caller]
pub fn refused(cluster: &Cluster, subresource: &str) -> Response {
    let upgrade = "-H 'Connection: Upgrade' -H 'Upgrade: websocket' -H 'Sec-WebSocket-Version: 13' \
        -H 'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==' -H 'Sec-WebSocket-Protocol: plain.kubevirt.io'";
    cluster.curl(&path(subresource), &format!("--cert admin.pem --http1.1 {upgrade}"))
}

#[track_caller]
pub fn screenshot(cluster: &Cluster, instance: &str) -> Vec<u8> {
    let path = path(&format!("{instance}/vnc/screenshot?moveCursor=false"));
    assert_eq!(cluster.curl(&path, "--cert admin.pem --output screenshot").code, 200);
    std::fs::read(cluster.path("screenshot")).unwrap()
}

/// Makes a Service for a port of a VirtualMachine, and returns its address.
#[track_caller]
pub fn expose(cluster: &Cluster, machine: &Value, port: u16) -> String {
    let (name, uid) = (&machine["metadata"]["name"], &machine["metadata"]["uid"]);
    let owner = json!({"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachine", "name": name, "uid": uid});
    let service = json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "ownerReferences": [owner]},
        "spec": {
            "type": "ClusterIP", "selector": {"vmi.kubevirt.io/id": name},
            "ports": [{"protocol": "TCP", "port": port, "targetPort": ""}],
        },
    });
    let created = cluster.request("POST", "/api/v1/namespaces/default/services", &service).expect(201);
    created["spec"]["clusterIP"].as_str().unwrap().to_owned()
}
