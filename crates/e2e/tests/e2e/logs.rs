//! The options of `kubectl logs`, and rotation.

use serde_json::json;
use skerry_e2e::{BUSYBOX, Cluster, assert_contains};

use crate::manifests::{IDLE, container, is_ready, phase, pod};

#[test]
fn options_choose_runs_containers_and_lines() {
    let cluster = Cluster::start();
    let init = json!({"initContainers": [{"name": "init", "image": BUSYBOX, "command": ["echo", "prepared"]}]});
    let script = format!("echo old; until [ -e /tmp/go ]; do sleep 0.05; done; echo new; {IDLE}");
    cluster.apply(&pod("talker", &script, init, json!({})));
    let state = json!({"volumes": [{"name": "state", "emptyDir": {}}]});
    let mounts = json!({"volumeMounts": [{"name": "state", "mountPath": "/state"}]});
    cluster.apply(&pod(
        "twice",
        &format!("mkdir /state/ran 2>&- && echo first && exit; echo second; {IDLE}"),
        state,
        mounts,
    ));

    cluster.run_until("kubectl logs talker", |log| log == "old");
    let mut follower = cluster.spawn("kubectl logs talker -c main --follow --timestamps");
    follower.wait_for("Z old\n");
    assert_eq!(cluster.run("kubectl logs talker --since 1h"), "old");
    cluster.run_until("kubectl logs talker --since 1s", str::is_empty);
    let moment = cluster.run("date -u +%FT%TZ; kubectl exec talker -- touch /tmp/go");
    follower.wait_for("Z new\n");
    assert_eq!(cluster.run(&format!("kubectl logs talker --since-time {moment}")), "new");
    assert_eq!(cluster.run("kubectl logs talker --tail 0"), "");
    assert_eq!(cluster.run("kubectl logs talker --follow --limit-bytes 5"), "old\nn");

    assert_eq!(cluster.run("kubectl logs talker -c init"), "prepared");
    let all = cluster.run("kubectl logs talker --all-containers --prefix | sort");
    assert_eq!(all, "[pod/talker/init] prepared\n[pod/talker/main] new\n[pod/talker/main] old");

    cluster.wait_for("pod/twice", |pod| is_ready(pod) && container(pod)["restartCount"] == 1);
    assert_eq!(cluster.run("kubectl logs twice --previous"), "first");
    assert_contains!(cluster.fails("kubectl logs talker --previous"), "previous terminated container");
    cluster.run_until("kubectl logs -l app --tail 1 | sort", |lines| lines == "new\nsecond");

    cluster.run("kubectl delete pod talker");
    assert!(follower.wait_for_exit().success());
}

#[test]
fn a_long_log_is_rotated_under_its_readers() {
    let cluster = Cluster::start();
    // Numbered lines of 1,000 bytes, of which some 10,000 fill a file.
    let step = "step() { awk -v from=$1 -v to=$2 'BEGIN { for (n = from; n < to; n++) printf \"%0999d\\n\", n }'; }";
    let script = format!("{step}; step 0 41000; until [ -e /tmp/go ]; do sleep 0.05; done; step 41000 52000");
    cluster.apply(&pod("loud", &script, json!({"restartPolicy": "Never"}), json!({})));
    cluster.wait_for("pod/loud", is_ready);
    let summary = "awk 'NR > 1 && $1 != last + 1 { print \"gap\" } { last = $1 + 0 } END { print NR, last }'";
    cluster.run_until(&format!("kubectl logs loud --tail 1 | {summary}"), |last| last == "1 40999");

    let mut follower = cluster.spawn("kubectl logs loud --follow --tail 2000 >followed");
    cluster.run_until("wc -l <followed", |lines| lines == "2000");
    cluster.run("kubectl exec loud -- touch /tmp/go");
    assert!(follower.wait_for_exit().success());
    assert_eq!(cluster.run(&format!("{summary} followed")), "13000 51999");

    cluster.wait_for("pod/loud", |pod| phase(pod) == "Succeeded");
    assert_eq!(cluster.run("find data/node/tasks -name 'output.log*' -size -12M | wc -l"), "5");
    let oldest: u32 = cluster.run("kubectl logs loud --limit-bytes 999").parse().unwrap();
    assert!((10_000..10_200).contains(&oldest), "{oldest}");
}
