use std::sync::Arc;

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::{Value, json};

use super::{
    object::CronJob,
    plan::{Observed, plan},
    timetable::Timetable,
};
use crate::{action::Action, batch::job::Job, fixtures::*};

/// The tests plan ten seconds after 08:00 UTC, which is minute 30000000. `tick` is hourly and last ran at 07:00.
fn planned(changes: Value, jobs: &[Value]) -> Vec<Action> {
    let base = json!({
        "spec": {"schedule": "0 * * * *", "jobTemplate": {"metadata": {"labels": {"a": "b"}}, "spec": {"parallelism": 2}}},
        "status": {"lastScheduleTime": at(-3600)},
    });
    let cron_job: Arc<CronJob> = parse(&merged(object("tick", base), &changes));
    let all: Vec<Arc<Job>> = jobs.iter().map(parse).collect();
    let job_named = |name: &str| all.iter().find(|job| *job.metadata.name == *name).cloned();
    let jobs = all.iter().filter(|job| job.metadata.is_controlled_by(&cron_job.metadata)).cloned().collect();
    plan(&Observed { cron_job: &cron_job, jobs, job_named: &job_named, local_zone: TimeZone::UTC }, at(10))
}

fn job(name: &str, status: Value) -> Value {
    object(name, json!({"metadata": {"ownerReferences": controlled_by("CronJob", "tick")}, "status": status}))
}

fn ended(name: &str, end: &str, started: i64) -> Value {
    let completion = (end == "Complete").then(|| at(started + 1));
    job(
        name,
        json!({"conditions": [{"type": end, "status": "True"}], "startTime": at(started), "completionTime": completion}),
    )
}

const START: &str = "create Job tick-30000000, status CronJob tick";

#[test]
fn only_the_latest_start_is_made_and_only_in_time() {
    let since = |seconds| json!({"lastScheduleTime": at(seconds)});
    for (changes, want) in [
        (json!({}), format!("recheck 3590s, {START}")),
        (json!({"status": since(0)}), "recheck 3590s".into()),
        (json!({"status": since(7200)}), "recheck 10790s".into()),
        (json!({"status": null, "metadata": {"creationTimestamp": at(1)}}), "recheck 3590s".into()),
        (json!({"status": since(-100 * 3600)}), format!("recheck 3590s, {START}")),
        (json!({"status": since(-1_800_000_000)}), format!("recheck 3590s, event TooManyMissedTimes, {START}")),
        (
            json!({"status": since(-900_000), "spec": {"startingDeadlineSeconds": 10}}),
            format!("recheck 3590s, {START}"),
        ),
        (json!({"spec": {"startingDeadlineSeconds": i64::MAX}}), format!("recheck 3590s, {START}")),
        (json!({"spec": {"startingDeadlineSeconds": 9}}), "recheck 3590s, event MissSchedule".into()),
        (json!({"spec": {"schedule": "@every 20m"}}), format!("recheck 1190s, {START}")),
        (json!({"spec": {"suspend": true}}), String::new()),
        (json!({"metadata": {"deletionTimestamp": at(0)}}), String::new()),
        (json!({"spec": {"schedule": "0 0 30 2 *"}}), "event InvalidSchedule".into()),
        (json!({"spec": {"timeZone": "Mars/Olympus"}}), "event UnknownTimeZone".into()),
    ] {
        assert_eq!(summary(&planned(changes.clone(), &[])).join(", "), want, "{changes}");
    }
}

#[test]
fn a_job_is_made_from_the_template_on_the_zones_clock() {
    let actions = planned(json!({"spec": {"schedule": "30 13 * * *", "timeZone": "Asia/Kolkata"}}), &[]);
    let (job, status) = (body(writes(&actions)[0]), body(writes(&actions)[1]));
    let annotations = json!({"batch.kubernetes.io/cronjob-scheduled-timestamp": "2027-01-15T13:30:00+05:30"});
    assert_eq!((&job["metadata"]["annotations"], &job["metadata"]["labels"]), (&annotations, &json!({"a": "b"})));
    assert_eq!((&job["spec"], &status["status"]["lastScheduleTime"]), (&json!({"parallelism": 2}), &json!(at(0))));
}

#[test]
fn a_running_job_meets_the_concurrency_policy() {
    for (policy, want) in [
        ("Allow", START.into()),
        ("Forbid", "event JobAlreadyActive".into()),
        ("Replace", format!("delete Job old, {START}")),
    ] {
        let changes =
            json!({"spec": {"concurrencyPolicy": policy}, "status": {"active": [{"name": "old", "uid": "old"}]}});
        assert_eq!(summary(&planned(changes, &[job("old", json!({}))]))[1..].join(", "), want);
    }
}

#[test]
fn a_start_that_was_cut_off_is_recorded_and_not_repeated() {
    let annotations = json!({"batch.kubernetes.io/cronjob-scheduled-timestamp": at(0)});
    let own = merged(job("tick-30000000", json!({})), &json!({"metadata": {"annotations": annotations}}));
    let actions = planned(json!({"spec": {"concurrencyPolicy": "Replace"}}), &[own]);
    assert_eq!(summary(&actions), ["status CronJob tick", "recheck 3590s", "status CronJob tick"]);
    assert_eq!(body(writes(&actions)[0])["status"]["active"][0]["name"], "tick-30000000");
    let stranger = object("tick-30000000", json!({}));
    assert_eq!(summary(&planned(json!({}), &[stranger])), ["recheck 3590s", "event FailedCreate"]);
}

#[test]
fn ended_jobs_leave_the_status_and_then_the_history() {
    let changes = json!({
        "spec": {"suspend": true, "successfulJobsHistoryLimit": 1, "failedJobsHistoryLimit": 0},
        "status": {"active": [{"name": "a", "uid": "a"}, {"name": "gone", "uid": "gone"}]},
    });
    let jobs =
        [ended("a", "Complete", -50), ended("b", "Complete", -90), ended("c", "Failed", -9), job("d", json!({}))];
    let actions = planned(changes, &jobs);
    let events = "event SawCompletedJob, event MissingJob, event UnexpectedJob";
    assert_eq!(summary(&actions).join(", "), format!("status CronJob tick, {events}, delete Job b, delete Job c"));
    let status = &body(writes(&actions)[0])["status"];
    assert_eq!((&status["active"], &status["lastSuccessfulTime"]), (&json!([]), &json!(at(-49))));
}

#[test]
fn the_latest_start_agrees_with_stepping_through_changes_of_clocks() {
    for schedule in ["30 2 * * *", "*/25 1-3 * * 0", "0 0,23 * * *", "@every 7h"] {
        for first in ["2024-03-29T00:00:00Z", "2024-10-25T00:00:00Z"] {
            let cron_job: Arc<CronJob> = parse(&json!({"spec": {"schedule": schedule, "timeZone": "Europe/Berlin"}}));
            let timetable = Timetable::of(&cron_job.spec, &TimeZone::UTC).unwrap();
            let first: Timestamp = first.parse().unwrap();
            for now in (0..200).map(|step| first + SignedDuration::from_mins(30 * step)) {
                let steps = std::iter::successors(timetable.next(first), |due| timetable.next(*due));
                assert_eq!(
                    timetable.latest(first, now),
                    steps.take_while(|due| *due <= now).last(),
                    "{schedule} {now}"
                );
            }
        }
    }
}
