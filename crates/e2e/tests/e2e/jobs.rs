//! The Job and CronJob controllers.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{condition, names, phase, text};
use crate::stand_ins::set_phase;

/// A Job's spec whose pods run `script` once. `spec` adds fields.
fn running(script: &str, mut spec: Value) -> Value {
    let container = json!({"name": "main", "image": "localhost/busybox:1", "command": ["sh", "-c", script]});
    let pod = json!({"restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "containers": [container]});
    spec["template"] = json!({"spec": pod});
    spec
}

fn start(cluster: &Cluster, name: &str, spec: Value) {
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec});
    assert_eq!(cluster.apply(&job.to_string()), format!("job.batch/{name} created"));
}

/// Waits for Complete or Failed, and returns the status.
#[track_caller]
fn ends(cluster: &Cluster, name: &str, end: &str, reason: &str) -> Value {
    let mut job = cluster.wait_for(&format!("job/{name}"), |job| condition(job, end)["status"] == "True");
    assert_eq!(condition(&job, end)["reason"], reason);
    job["status"].take()
}

#[test]
fn jobs_run_to_completion_and_expire() {
    let cluster = Cluster::start();
    start(&cluster, "many", running("true", json!({"completions": 3, "parallelism": 2})));
    let indexed = json!({"completionMode": "Indexed", "completions": 3, "parallelism": 3});
    start(&cluster, "shards", running("echo $JOB_COMPLETION_INDEX $(hostname)", indexed.clone()));
    let mut led = running("[ $JOB_COMPLETION_INDEX = 0 ] || sleep 600", indexed);
    led["successPolicy"] = json!({"rules": [{"succeededIndexes": "0"}]});
    start(&cluster, "led", led);

    assert_eq!(ends(&cluster, "many", "Complete", "CompletionsReached")["succeeded"], 3);
    cluster.wait_for_description("job/many", &["Created pod: many-", "Job completed"]);
    let pods = cluster.list("pods -l job-name=many");
    assert!(pods.len() == 3 && pods.iter().all(|pod| pod["metadata"]["finalizers"].is_null()), "{pods:#?}");
    assert_eq!(ends(&cluster, "shards", "Complete", "CompletionsReached")["completedIndexes"], "0-2");
    assert_eq!(cluster.run("kubectl logs -l job-name=shards | sort"), "0 shards-0\n1 shards-1\n2 shards-2");
    let led = ends(&cluster, "led", "Complete", "SuccessPolicy");
    assert_eq!((&led["completedIndexes"], &led["failed"]), (&json!("0"), &Value::Null));

    cluster.run(r#"kubectl patch job/many -p '{"spec": {"ttlSecondsAfterFinished": 1}}'"#);
    cluster.wait_until_gone("job/many");
    assert!(cluster.list("pods -l job-name=many").is_empty());
}

#[test]
fn jobs_fail_for_each_of_their_limits() {
    let cluster = Cluster::start();
    start(&cluster, "retried", running("exit 1", json!({"backoffLimit": 1})));
    let mut restarted = running("exit 1", json!({"backoffLimit": 1}));
    restarted["template"]["spec"]["restartPolicy"] = json!("OnFailure");
    start(&cluster, "restarted", restarted);
    start(&cluster, "late", running("sleep 600", json!({"activeDeadlineSeconds": 2})));
    let rule = json!({"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}});
    start(&cluster, "fatal", running("exit 42", json!({"podFailurePolicy": {"rules": [rule]}})));
    let per_index = json!({"completionMode": "Indexed", "completions": 2, "backoffLimitPerIndex": 0});
    start(&cluster, "partial", running("[ $JOB_COMPLETION_INDEX = 1 ]", per_index));

    ends(&cluster, "fatal", "Failed", "PodFailurePolicy");
    cluster.wait_for_description("job/fatal", &["failed with exit code 42 matching FailJob rule at index 0"]);
    let partial = ends(&cluster, "partial", "Failed", "FailedIndexes");
    assert_eq!((&partial["failedIndexes"], &partial["completedIndexes"]), (&json!("0"), &json!("1")));
    ends(&cluster, "late", "Failed", "DeadlineExceeded");
    ends(&cluster, "restarted", "Failed", "BackoffLimitExceeded");
    assert_eq!(ends(&cluster, "retried", "Failed", "BackoffLimitExceeded")["failed"], 2);
    assert!(cluster.list("pods").iter().all(|pod| ["Failed", "Succeeded"].contains(&phase(pod))));
}

#[test]
fn a_job_is_suspended_survives_a_restart_and_lets_its_pods_go() {
    let mut cluster = Cluster::without_node();
    start(&cluster, "foreign", running("true", json!({"managedBy": "example.com/queue"})));
    start(&cluster, "work", running("true", json!({"completions": 3, "parallelism": 2})));
    cluster.wait_for("job/work", |job| job["status"]["active"] == 2);
    cluster.run(r#"kubectl patch job/work -p '{"spec": {"suspend": true}}'"#);
    cluster.wait_until_gone("pods");
    let long_ago = r#"'{"status": {"startTime": "2020-01-01T00:00:00Z"}}'"#;
    cluster.run(&format!("kubectl patch job/work --subresource status -p {long_ago}"));
    cluster.run(r#"kubectl patch job/work -p '{"spec": {"suspend": false, "activeDeadlineSeconds": 600}}'"#);
    let first = format!("pod/{}", names(&cluster.wait_for_list("pods", |pods| pods.len() == 2))[0]);

    set_phase(&cluster, &first, "Succeeded");
    cluster.server.stop("KILL");
    cluster.start_again();
    cluster.run(&format!("kubectl delete {first}"));
    let job = cluster.wait_for("job/work", |job| job["status"]["succeeded"] == 1 && job["status"]["active"] == 2);
    assert!(job["status"]["failed"].is_null(), "{job:#}");
    assert_eq!(cluster.get("job/foreign")["status"], json!({}));

    cluster.run("kubectl delete job/work --cascade=orphan");
    cluster.wait_for_list("pods", |pods| {
        pods.len() == 2 && pods.iter().all(|pod| pod["metadata"]["finalizers"].is_null())
    });
    for cascade in ["background", "foreground"] {
        start(&cluster, cascade, running("true", json!({})));
        cluster.wait_for(&format!("job/{cascade}"), |job| job["status"]["active"] == 1);
        cluster.run(&format!("kubectl delete job/{cascade} --cascade={cascade}"));
        cluster.wait_until_gone(&format!("pods -l job-name={cascade}"));
    }
}

#[test]
fn cron_jobs_start_replace_and_forget_jobs() {
    let cluster = Cluster::start();
    let create = |version: &str, name: &str, script: &str, mut spec: Value| {
        spec["jobTemplate"] = json!({"spec": running(script, json!({}))});
        let cron_job = json!({"metadata": {"name": name}, "spec": spec});
        cluster.request("POST", &format!("/apis/batch/{version}/namespaces/default/cronjobs"), &cron_job).expect(201);
    };
    let miss_starts = |name: &str| {
        let patch = json!({"status": {"lastScheduleTime": "2001-01-01T00:00:00Z"}});
        cluster.run(&format!("kubectl patch cronjob/{name} --subresource status -p '{patch}'"));
    };

    create("v1beta1", "timed", "true", json!({"schedule": "@every 2s"}));
    create("v1", "zoned", "echo hi", json!({"schedule": "0 0 29 2 *", "timeZone": "Asia/Kolkata"}));
    miss_starts("zoned");
    let status = &cluster.wait_for("cronjob/zoned", |cron| cron["status"]["lastSuccessfulTime"].is_string())["status"];
    assert_contains!(text(&status["lastScheduleTime"]), "-02-28T18:30:00Z");
    cluster.wait_for("cronjob/timed", |cron| cron["status"]["lastSuccessfulTime"].is_string());
    cluster.run("kubectl delete cronjob/timed; kubectl create job manual --from cronjob/zoned");
    ends(&cluster, "manual", "Complete", "CompletionsReached");
    assert_eq!(cluster.run("kubectl logs job/manual"), "hi");
    cluster.run(r#"kubectl patch cronjob/zoned -p '{"spec": {"successfulJobsHistoryLimit": 1}}'"#);
    cluster.wait_for_list("jobs", |jobs| names(jobs) == ["manual"]);

    create("v1", "slow", "sleep 600", json!({"schedule": "0 0 29 2 *", "concurrencyPolicy": "Forbid"}));
    miss_starts("slow");
    let active = |cron: &Value| cron["status"]["active"][0]["name"].as_str().map(str::to_owned);
    let first = active(&cluster.wait_for("cronjob/slow", |cron| active(cron).is_some())).unwrap();
    cluster.run(r#"kubectl patch cronjob/slow -p '{"spec": {"schedule": "@every 24h1m"}}'"#);
    miss_starts("slow");
    cluster.wait_for_description("cronjob/slow", &["JobAlreadyActive"]);
    cluster.run(r#"kubectl patch cronjob/slow -p '{"spec": {"concurrencyPolicy": "Replace"}}'"#);
    cluster.wait_for("cronjob/slow", |cron| active(cron).is_some_and(|name| name != first));
    cluster.wait_until_gone(&format!("job/{first}"));
}
