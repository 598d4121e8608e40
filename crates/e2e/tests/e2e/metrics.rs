//! What pods and nodes use, and Skerry's own figures.

use skerry_e2e::{Cluster, assert_contains};

/// The cells of the one row that `kubectl top` prints, as numbers where they start with one.
fn numbers(row: &str) -> Vec<u64> {
    row.split_whitespace().filter_map(|cell| cell.trim_end_matches(['m', 'M', 'i', '%']).parse().ok()).collect()
}

#[test]
fn kubectl_top_shows_what_a_pod_uses() {
    let cluster = Cluster::start();
    cluster.apply(
        "apiVersion: v1
kind: Pod
metadata: {name: busy, labels: {load: high}}
spec:
  containers:
    - name: spin
      image: localhost/busybox:1
      command: [sh, -c, 'head -c 30m /dev/zero >/dev/shm/held; while :; do :; done']
      resources: {limits: {cpu: 100m}}",
    );
    cluster.run("kubectl run idle --image localhost/busybox:1 -- sleep 999");
    let uses = |selector: &str, cpu: std::ops::Range<u64>, memory: std::ops::Range<u64>| {
        cluster.run_until(&format!("kubectl top pod --no-headers {selector}"), |row| {
            matches!(numbers(row)[..], [millicores, mebibytes] if cpu.contains(&millicores) && memory.contains(&mebibytes))
        });
    };
    uses("-l load=high", 10..150, 30..40);
    uses("idle", 0..5, 0..5);
    assert_contains!(cluster.run("kubectl top pod -A --containers"), "spin", "idle");
    assert_contains!(cluster.run("kubectl get podmetrics busy"), "CPU", "WINDOW", "busy");
    assert!(numbers(&cluster.run("kubectl top node --no-headers"))[2] > 30);
    assert_contains!(cluster.fails("kubectl get podmetrics absent"), "NotFound");
    assert_contains!(cluster.fails("kubectl top pod --as ann"), "Forbidden");
}

#[test]
fn prometheus_gets_counts_of_requests_and_objects() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl create secret generic a; kubectl create secret generic b");
    cluster.fails("kubectl get --raw /api/v1/invented");
    let page = cluster.run("kubectl get --raw /metrics --as prometheus --as-group system:monitoring");
    assert_contains!(
        page,
        r#"apiserver_request_total{code="201",verb="POST",group="",resource="secrets",subresource=""} 2"#,
        // The third is the password of `admin`.
        r#"apiserver_storage_objects{resource="secrets"} 3"#,
        "apiserver_request_duration_seconds_bucket{",
        "\nprocess_resident_memory_bytes ",
        "\nprocess_cpu_seconds_total ",
    );
    assert!(!page.contains("invented"), "{page}");
    assert_eq!(cluster.curl("/metrics", "").code, 401);
    assert_contains!(cluster.fails("kubectl get --raw /metrics --as ann"), "Forbidden");
}
