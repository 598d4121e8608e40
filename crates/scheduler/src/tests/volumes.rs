use skerry_reconcile::kinds::Claim;

use super::*;

const NO_VOLUME: &str = "0/2 nodes are available: 2 node(s) didn't find available persistent volumes to bind.";

fn mounting(claims: &[&str]) -> Value {
    let volumes: Vec<_> = claims.iter().map(|claim| json!({"persistentVolumeClaim": {"claimName": claim}})).collect();
    json!({"spec": {"volumes": volumes}})
}

fn bound_to(volume: &str) -> Value {
    json!({"metadata": {"annotations": {Claim::BIND_COMPLETED: "yes"}}, "spec": {"volumeName": volume}})
}

impl Planner {
    fn with_class(changes: Value) -> Self {
        let mut planner = Self::with_nodes(&["a1", "b1"]);
        let class = json!({"metadata": {"name": "late"}, "volumeBindingMode": "WaitForFirstConsumer"});
        planner.observe(Self::observe_class, merged(class, changes));
        planner
    }

    fn claim(&mut self, name: &str, changes: Value) {
        let spec = json!({"storageClassName": "late", "resources": {"requests": {"storage": "1Gi"}}});
        let claim = json!({"metadata": {"namespace": "default", "name": name}, "spec": spec});
        self.observe(Self::observe_claim, merged(claim, changes));
    }

    fn volume(&mut self, name: &str, size: &str, node: &str) {
        let term = json!({"matchExpressions": [{"key": HOST, "operator": "In", "values": [node]}]});
        let spec = json!({
            "storageClassName": "late", "capacity": {"storage": size},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        });
        let volume = json!({"metadata": {"name": name}, "spec": spec, "status": {"phase": "Available"}});
        self.observe(Self::observe_volume, volume);
    }
}

#[test]
fn a_pod_waits_until_its_claim_is_usable_and_follows_the_volume() {
    let mut planner = Planner::with_class(json!({}));
    planner.pod("p", mounting(&["data"]));
    let missing = "0/2 nodes are available: persistentvolumeclaim \"data\" not found. \
                   preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.";
    assert_eq!(planner.why(), missing);
    let states = [
        (terminating(), "persistentvolumeclaim \"data\" is being deleted"),
        (json!({"spec": {"storageClassName": "absent"}}), "pod has unbound immediate PersistentVolumeClaims"),
        (json!({"spec": {"volumeName": "disk"}}), "pod has unbound immediate PersistentVolumeClaims"),
        (
            merged(bound_to("disk"), json!({"status": {"phase": "Lost"}})),
            "persistentvolumeclaim \"data\" bound to non-existent persistentvolume \"disk\"",
        ),
        (bound_to("disk"), "2 node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"),
    ];
    for (claim, why) in states {
        planner.claim("data", claim);
        assert_eq!(planner.drain(), [format!("p>0/2 nodes are available: {why}.")]);
    }
    planner.volume("disk", "1Gi", "elsewhere");
    assert!(planner.why().contains("2 node(s) didn't match PersistentVolume's node affinity"));
    planner.volume("disk", "1Gi", "a1");
    assert_eq!(planner.drain(), ["p>a1"]);
}

#[test]
fn an_ephemeral_volume_needs_a_claim_that_its_pod_owns() {
    let mut planner = Planner::with_class(json!({"provisioner": "any"}));
    planner.pod("p", json!({"spec": {"nodeSelector": {"zone": "a"}, "volumes": [{"name": "tmp", "ephemeral": {}}]}}));
    assert!(planner.why().contains("ephemeral volume controller to create the persistentvolumeclaim \"p-tmp\""));
    planner.claim("p-tmp", json!({}));
    assert!(planner.why().contains("PVC default/p-tmp was not created for pod default/p (pod is not owner)"));
    planner.claim("p-tmp", json!({"metadata": {"ownerReferences": [{"uid": "p", "controller": true}]}}));
    assert_eq!(planner.drain(), ["p>a1"]);
}

#[test]
fn a_volume_is_provisioned_only_in_the_allowed_topologies() {
    let allowed = json!([{"matchLabelExpressions": [{"key": "zone", "values": ["a"]}]}]);
    let mut planner = Planner::with_class(json!({"provisioner": "any", "allowedTopologies": allowed}));
    planner.pod("load", on("a1"));
    planner.claim("data", json!({}));
    planner.pod("p", mounting(&["data", "data"]));
    let Verdict::Bind { node, claims } = planner.next().unwrap().verdict else { panic!("the pod waits") };
    let names: Vec<_> = claims.iter().map(|claim| &*claim.metadata.name).collect();
    assert_eq!((&*node, &names[..]), ("a1", &["data"][..]));
}

#[test]
fn pods_that_share_a_new_claim_go_to_one_node() {
    let mut planner = Planner::with_class(json!({"provisioner": "any"}));
    planner.claim("data", json!({}));
    let nodes = planner.spread_out(2, &mounting(&["data"]));
    assert!(nodes[0].len() == 2 && nodes[0] == nodes[1], "{nodes:?}");

    planner.claim("data", json!({"metadata": {"annotations": {Claim::SELECTED_NODE: "gone"}}}));
    planner.pod("late", mounting(&["data"]));
    assert_eq!(planner.drain(), [format!("late>{NO_VOLUME}")]);
}

#[test]
fn a_hand_made_volume_is_promised_to_one_claim_only() {
    let mut planner = Planner::with_class(json!({"provisioner": "kubernetes.io/no-provisioner"}));
    planner.volume("small", "1Mi", "b1");
    planner.volume("disk", "1Gi", "a1");
    ["x", "y"].into_iter().for_each(|claim| planner.claim(claim, json!({})));
    planner.pod("both", mounting(&["x", "y"]));
    assert_eq!(planner.drain(), [format!("both>{NO_VOLUME}")]);
    planner.delete("both");

    planner.pod("p", mounting(&["x"]));
    planner.pod("q", mounting(&["y"]));
    let binding = planner.next().unwrap();
    assert_eq!((outcome(&binding), planner.drain()), ("a1".into(), vec![format!("q>{NO_VOLUME}")]));
    planner.write_failed(&binding);
    assert_eq!(planner.drain(), ["q>a1"]);
    planner.retry(&binding.pod);
    assert_eq!(planner.drain(), [format!("p>{NO_VOLUME}")]);
    planner.volume("another", "2Gi", "b1");
    assert_eq!(planner.drain(), ["p>b1"]);
}

#[test]
fn a_read_write_once_pod_claim_serves_one_pod_at_a_time() {
    let mut planner = Planner::with_class(json!({}));
    planner.volume("disk", "1Gi", "a1");
    planner.claim("data", merged(bound_to("disk"), json!({"spec": {"accessModes": ["ReadWriteOncePod"]}})));
    planner.pod("first", merged(mounting(&["data"]), on("a1")));
    planner.pod("second", mounting(&["data"]));
    assert!(planner.why().contains("2 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod"));
    planner.delete("first");
    assert_eq!(planner.drain(), ["second>a1"]);
    planner.pod("urgent", merged(mounting(&["data"]), json!({"spec": {"priority": 1}})));
    assert_eq!(planner.drain(), ["urgent>a1-second"]);
}
