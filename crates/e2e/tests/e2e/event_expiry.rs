//! Events go some time after their last write.

use serde_json::json;
use skerry_e2e::{Cluster, assert_contains};

fn record(cluster: &Cluster, name: &str, last_timestamp: &str) {
    let about = json!({"kind": "Pod", "namespace": "default", "name": "web"});
    let event = json!({"metadata": {"name": name}, "involvedObject": about, "lastTimestamp": last_timestamp});
    cluster.request("POST", "/api/v1/namespaces/default/events", &event).expect(201);
}

#[test]
fn events_expire_whatever_they_say_and_across_a_restart() {
    let mut cluster = Cluster::with_flags("--event-ttl 2s");
    record(&cluster, "future", "2999-01-01T00:00:00Z");
    cluster.wait_until_gone("event future");

    record(&cluster, "leftover", "2999-01-01T00:00:00Z");
    cluster.server.stop("KILL");
    cluster.start_again();
    cluster.wait_until_gone("event leftover");
    assert_contains!(cluster.fails("skerry server --event-ttl 0s"), "--event-ttl", "from 1s to 8760h");
}
