use serde_json::json;
use skerry_schema::codec::yaml;

use super::*;

/// Each line is `FIELDS => STATUS[ PART OF THE MESSAGE]`, with the fields in YAML's flow style.
#[track_caller]
fn check(api_version: &str, kind: &str, table: &str) {
    for line in table.trim().lines() {
        let (fields, expected) = line.split_once(" => ").unwrap();
        let mut object = yaml::decode(format!("{{{fields}}}").as_bytes()).unwrap().value;
        object.set("apiVersion", api_version);
        object.set("kind", kind);
        let (status, message) = expected.split_once(' ').unwrap_or((expected, ""));
        let found = health(&object).unwrap();
        assert!(found.status.to_string() == status && found.message.contains(message), "{line}: {found:?}");
    }
}

#[test]
fn workloads_are_healthy_once_rolled_out() {
    let deployments = "
        spec: {paused: true}, metadata: {generation: 2} => Suspended paused
        metadata: {generation: 2}, status: {observedGeneration: 1} => Progressing observed deployment generation
        status: {conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]} => Degraded progress deadline
        spec: {replicas: 3}, status: {updatedReplicas: 1} => Progressing 1 out of 3 new replicas
        status: {replicas: 3, updatedReplicas: 1} => Progressing 2 old replicas
        status: {replicas: 2, updatedReplicas: 2, availableReplicas: 1} => Progressing 1 of 2 updated
        spec: {replicas: 1}, status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1} => Healthy";
    check("apps/v1", "Deployment", deployments);
    check("extensions/v1beta1", "Deployment", deployments);
    let replica_sets = "
        metadata: {generation: 1} => Progressing observed replica set generation
        status: {conditions: [{type: ReplicaFailure, status: 'True', message: quota}]} => Degraded quota
        spec: {replicas: 2}, status: {availableReplicas: 1} => Progressing 1 out of 2
        spec: {replicas: 0} => Healthy";
    check("apps/v1", "ReplicaSet", replica_sets);
    let daemon_sets = "
        spec: {updateStrategy: {type: OnDelete}}, status: {desiredNumberScheduled: 2} => Healthy 0 out of 2
        status: {desiredNumberScheduled: 2, updatedNumberScheduled: 1} => Progressing 1 out of 2 new pods
        status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2} => Progressing 0 of 2 updated pods
        status: {desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1} => Healthy";
    check("apps/v1", "DaemonSet", daemon_sets);
    let partitioned = "spec: {replicas: 3, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}}";
    let stateful_sets = format!(
        "spec: {{}} => Progressing to be observed
        spec: {{replicas: 3}}, status: {{observedGeneration: 1, readyReplicas: 1}} => Progressing 2 pods to be ready
        {partitioned}, status: {{observedGeneration: 1, readyReplicas: 3, updatedReplicas: 1}} => Progressing 1 out of 2
        {partitioned}, status: {{observedGeneration: 1, readyReplicas: 3, updatedReplicas: 2}} => Healthy partitioned
        spec: {{updateStrategy: {{type: OnDelete}}}}, status: {{observedGeneration: 1, updateRevision: b}} => Healthy
        status: {{observedGeneration: 1, currentRevision: a, updateRevision: b}} => Progressing revision b"
    );
    check("apps/v1", "StatefulSet", &stateful_sets);
}

#[test]
fn a_pod_is_judged_as_a_service_or_as_a_task() {
    let pods = "
        ALWAYS, status: {phase: Pending, containerStatuses: [{state: {waiting: {reason: ErrImagePull, message: m}}}]} => Degraded m
        status: {phase: Pending, containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]} => Progressing
        ALWAYS, status: {phase: Running, conditions: [{type: Ready, status: 'True'}]} => Healthy
        status: {phase: Running, conditions: [{type: Ready, status: 'True'}]} => Progressing
        ALWAYS, status: {phase: Running, containerStatuses: [{lastState: {terminated: {}}}]} => Degraded
        ALWAYS, status: {phase: Running} => Progressing
        status: {phase: Failed, message: evicted} => Degraded evicted
        status: {phase: Failed, containerStatuses: [{}, {name: b, state: {terminated: {exitCode: 3}}}]} => Degraded \"b\" failed with exit code 3
        status: {phase: Succeeded} => Healthy
        status: {} => Unknown";
    check("v1", "Pod", &pods.replace("ALWAYS", "spec: {restartPolicy: Always}"));
}

#[test]
fn jobs_are_healthy_once_they_succeed() {
    let jobs = "
        status: {conditions: [{type: Failed, status: 'True', message: limit}]} => Degraded limit
        status: {conditions: [{type: Suspended, status: 'True'}]} => Suspended
        status: {conditions: [{type: Suspended, status: 'False'}]} => Progressing
        status: {conditions: [{type: Complete, status: 'True'}]} => Healthy
        metadata: {deletionTimestamp: now} => Progressing Pending deletion
        metadata: {deletionTimestamp: now, finalizers: [argocd.argoproj.io/hook-finalizer]}, status: {conditions: [{type: Complete, status: 'True'}]} => Healthy";
    check("batch/v1", "Job", jobs);
    let cron_jobs = "
        status: {lastScheduleTime: b, lastSuccessfulTime: a} => Degraded
        status: {lastScheduleTime: b, lastSuccessfulTime: a, active: [{}]} => Healthy is running
        status: {lastScheduleTime: b, lastSuccessfulTime: a}, spec: {suspend: true} => Healthy Suspended
        status: {lastScheduleTime: b, lastSuccessfulTime: c} => Healthy has completed
        status: {lastScheduleTime: b} => Healthy never completed";
    check("batch/v1", "CronJob", cron_jobs);
}

#[test]
fn machines_follow_their_conditions() {
    let machines = "
        status: {conditions: [{type: Ready, status: 'True'}, {type: Paused, status: 'True'}]} => Suspended Paused
        status: {conditions: [{type: Ready, status: 'False'}]} => Suspended Stopped
        status: {created: true, printableStatus: ErrImagePull, conditions: [{type: Ready}]} => Progressing ErrImagePull
        status: {conditions: [{type: Ready, status: 'True'}]} => Healthy Running";
    check("kubevirt.io/v1", "VirtualMachine", machines);
    let instances = "
        status: {phase: Failed} => Degraded Failed
        status: {phase: Scheduling, conditions: [{type: Ready, status: 'False'}]} => Progressing Scheduling
        status: {phase: Running, conditions: [{type: Ready, status: 'False', message: probe}]} => Degraded probe";
    check("kubevirt.io/v1", "VirtualMachineInstance", instances);
    let volumes = "
        status: {phase: Succeeded} => Healthy
        status: {phase: Importing, conditions: [{type: Running, status: 'False', reason: Error, message: m}]} => Degraded m";
    check("cdi.kubevirt.io/v1beta1", "DataVolume", volumes);
}

#[test]
fn other_kinds_have_a_rule_or_no_health() {
    check("v1", "Service", "spec: {} => Healthy\nspec: {type: LoadBalancer} => Progressing");
    check("extensions/v1beta1", "Ingress", "status: {loadBalancer: {ingress: [{}]}} => Healthy\n => Progressing");
    check("v1", "PersistentVolumeClaim", "status: {phase: Lost} => Degraded\nstatus: {phase: Pending} => Progressing");
    let autoscalers = "
        status: {conditions: [{type: AbleToScale, status: 'True'}, {type: ScalingActive, reason: FailedGetPodsMetric}]} => Degraded
        status: {conditions: [{type: AbleToScale, status: 'True', message: fine}]} => Healthy fine
        status: {} => Progressing";
    check("autoscaling/v2", "HorizontalPodAutoscaler", autoscalers);
    let budgets = "
        status: {conditions: [{status: 'False', reason: InsufficientPods}]} => Healthy InsufficientPods
        status: {conditions: [{status: 'False', reason: SyncFailed}]} => Degraded SyncFailed
        status: {} => Progressing";
    check("policy/v1", "PodDisruptionBudget", budgets);
    let definitions = "
        status: {conditions: [{type: Established, status: 'True'}]} => Healthy
        status: {conditions: [{type: Established, status: 'False', reason: Installing}]} => Progressing
        status: {conditions: [{type: NamesAccepted, status: 'False', message: taken}]} => Degraded taken";
    check("apiextensions.k8s.io/v1", "CustomResourceDefinition", definitions);
    assert_eq!(health(&json!({"apiVersion": "example.com/v1", "kind": "Deployment"})), None);
}
