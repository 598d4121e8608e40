//! Which pods a request for logs means.

use std::collections::HashSet;

use serde_json::Value;
use skerry_reconcile::Key;
use skerry_tree::Node;

use crate::message::Fields;

/// The pods that the query names, or that descend from a node that it names.
pub fn selected(nodes: &[Node], query: &Value) -> Vec<Key> {
    let live = || nodes.iter().filter(|node| !node.uid.is_empty());
    let mut chosen: HashSet<_> = live().filter(|node| is_named(node, query)).map(|node| &node.uid).collect();
    loop {
        let is_child = |node: &&Node| node.parent_refs.iter().any(|parent| chosen.contains(&parent.uid));
        let children: Vec<_> = live().filter(is_child).filter(|node| !chosen.contains(&node.uid)).collect();
        if children.is_empty() {
            break;
        }
        chosen.extend(children.iter().map(|node| &node.uid));
    }
    let pods = live().filter(|node| is_pod(node) && chosen.contains(&node.uid));
    pods.map(|pod| Key::new(&pod.namespace, &pod.name)).collect()
}

fn is_named(node: &Node, query: &Value) -> bool {
    let fields = [("group", &node.group), ("kind", &node.kind), ("resourceName", &node.name)];
    query.admits("namespace", &node.namespace)
        && match query.text("podName") {
            "" => fields.iter().all(|(field, value)| query.admits(field, value)),
            pod => is_pod(node) && node.name == pod,
        }
}

fn is_pod(node: &Node) -> bool {
    node.group.is_empty() && node.kind == "Pod"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_resource_stands_for_the_pods_below_it() {
        let node =
            |kind, name, parent| json!({"kind": kind, "name": name, "uid": name, "parentRefs": [{"uid": parent}]});
        let nodes = json!([
            node("Pod", "web-1-a", "web-1"),
            node("Pod", "job-a", "job"),
            node("ReplicaSet", "web-1", "web"),
            // Owners can form a cycle.
            node("Deployment", "web", "web-1"),
            {"kind": "Pod", "name": "missing"},
        ]);
        let nodes: Vec<Node> = serde_json::from_value(nodes).unwrap();
        for (query, expected) in [
            (json!({}), &["web-1-a", "job-a"][..]),
            (json!({"kind": "Deployment", "resourceName": "web"}), &["web-1-a"]),
            (json!({"kind": "Deployment", "podName": "job-a"}), &["job-a"]),
            (json!({"namespace": "other"}), &[]),
        ] {
            let names: Vec<_> = selected(&nodes, &query).iter().map(|pod| pod.name.to_string()).collect();
            assert_eq!(names, expected, "{query}");
        }
    }
}
