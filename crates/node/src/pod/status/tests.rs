use super::super::fixture::*;
use super::super::spec::ReadinessGate;
use super::super::spec::RestartPolicy::{Always, Never, OnFailure};
use super::super::state::GuestState;
use super::*;
use crate::vm::Halt;

fn status_at(case: &Case, second: i64) -> Status {
    Status::of(case.life(), Ipv4Addr::LOCALHOST, at(0), at(second))
}

/// The phase, the readiness, and the state of each container.
fn summary(case: &Case) -> String {
    let status = status_at(case, 1000);
    let states = status.containers().map(|container| match container.state.clone().unwrap() {
        k8s_openapi::api::core::v1::ContainerState { waiting: Some(waiting), .. } => waiting.reason.unwrap(),
        state => state.terminated.map_or("running".into(), |end| format!("{}:{}", end.reason.unwrap(), end.exit_code)),
    });
    format!("{:?} {} {}", status.phase, status.is_ready(), Vec::from_iter(states).join(" "))
}

#[test]
fn phases_and_reasons() {
    let one = |policy, container| case(policy, &[], &[container]);
    let failed =
        |change: fn(&mut skerry_runtime::Exit)| one(Never, exited(137, 0)).run(|r| change(r.exit.as_mut().unwrap()));
    let gate = |case: &mut Case| case.pod.spec.readiness_gates.push(ReadinessGate { condition_type: "a/b".into() });
    for (case, expected) in [
        (one(Always, new()), "Pending false ContainerCreating"),
        (one(Always, pull_failed("app", 999)), "Pending false ErrImagePull"),
        (one(Always, pull_failed("app", 995)), "Pending false ImagePullBackOff"),
        (one(Always, running()), "Running true running"),
        (one(Always, running()).run(|run| run.ready = false), "Running false running"),
        (one(Always, running()).run(|run| run.started = false), "Running false running"),
        (one(Always, running()).with(gate), "Running false running"),
        (one(Always, exited(0, 1)), "Running false CrashLoopBackOff"),
        (one(OnFailure, exited(0, 1)), "Succeeded false Completed:0"),
        (failed(|_| {}), "Failed false Error:137"),
        (failed(|exit| exit.oom_killed = true), "Failed false OOMKilled:137"),
        (failed(|exit| exit.code = None), "Failed false ContainerStatusUnknown:137"),
        (failed(|exit| exit.launch_error = Some("no such file".into())), "Failed false StartError:128"),
        (case(Always, &[], &[running(), new()]), "Pending false running ContainerCreating"),
        (case(Always, &[running()], &[new()]), "Pending false running PodInitializing"),
        (case(Always, &[exited(0, 0)], &[running()]), "Running true Completed:0 running"),
        (case(Never, &[exited(2, 0)], &[new()]), "Failed false Error:2 PodInitializing"),
        (case(Never, &[running()], &[running()]).sidecar(0), "Running true running running"),
        (case(Never, &[exited(1, 1)], &[running()]).sidecar(0), "Running false CrashLoopBackOff running"),
        (case(Never, &[running()], &[exited(0, 0)]).sidecar(0), "Running false running Completed:0"),
        (case(Never, &[exited(143, 0)], &[exited(0, 0)]).sidecar(0), "Succeeded false Error:143 Completed:0"),
        (one(Always, running()).run(|run| run.started = false).hooked(0), "Pending false ContainerCreating"),
        (one(Always, running()).deleted(1), "Running true running"),
        (one(Always, exited(0, 0)).deleted(1), "Succeeded false Completed:0"),
        (one(Always, new()).deleted(1), "Failed false ContainerStatusUnknown:137"),
    ] {
        assert_eq!(summary(&case), expected);

        let mut written = case;
        written.pod.status = status_at(&written, 1000);
        assert_eq!(status_at(&written, 1000), written.pod.status, "a second write for {expected}");
    }
}

#[test]
fn a_back_off_names_its_length_and_keeps_the_last_exit() {
    let status = status_at(&case(Always, &[], &[exited(3, 4)]), 1000).container_statuses.remove(0);
    let message = status.state.unwrap().waiting.unwrap().message.unwrap();
    assert_eq!(message, "back-off 1m20s restarting failed container=c0 pod=web_shop(u)");
    assert_eq!((status.restart_count, status.last_state.unwrap().terminated.unwrap().exit_code), (4, 3));
}

#[test]
fn only_a_changed_condition_gets_a_new_time() {
    let mut case = case(Always, &[], &[new()]);
    case.pod.status = status_at(&case, 1000);
    case.state.containers[0] = running();
    let changed = status_at(&case, 1001).conditions.into_iter().filter(|c| c.last_transition_time == Some(at(1001)));
    assert_eq!(Vec::from_iter(changed.map(|condition| condition.r#type)), ["Ready", "ContainersReady"]);
}

#[test]
fn an_eviction_outlasts_the_server_and_fails_even_a_clean_exit() {
    let eviction = Failure { reason: "Evicted", message: "low on memory".into(), is_eviction: true };
    let mut case = case(Always, &[], &[running()]).with(|case| case.state.failure = Some(eviction.clone()));
    let during = status_at(&case, 1000);
    assert_eq!((during.phase, during.eviction()), (Phase::Running, Some(eviction)));
    case.state.containers[0] = exited(0, 0);
    let after = status_at(&case, 1001);
    assert_eq!((after.phase, after.reason.as_deref()), (Phase::Failed, Some("Evicted")));
}

#[test]
fn containers_share_the_room_for_messages() {
    let case = case(Never, &[], &vec![exited(1, 0); 5]).each_run(|run| run.memo.message = Some("ä".repeat(2048)));
    let end = status_at(&case, 1000).container_statuses.remove(0).state.unwrap().terminated.unwrap();
    assert_eq!(end.message.unwrap().len(), 2456);
}

#[test]
fn a_run_whose_record_was_lost_is_not_repeated() {
    let mut case = case(Never, &[], &[running()]);
    case.state.containers[0].latest =
        containers::remembered_run(&status_at(&case, 1000).container_statuses[0], at(1000));
    assert_eq!(summary(&case), "Failed false ContainerStatusUnknown:137");
}

#[test]
fn a_pause_closes_its_gate_at_once_and_stands_while_qemu_is_unheard() {
    let gate = ReadinessGate { condition_type: "kubevirt.io/virtual-machine-unpaused".into() };
    let mut case = case(Never, &[], &[running()]).with(|case| case.pod.spec.readiness_gates.push(gate));
    let guest = |halt| Some(GuestState { halt, emulation: None });
    for (known, ready, reason) in [
        (guest(None), true, None),
        (None, true, None),
        (guest(Some(Halt::Paused)), false, Some("PausedByUser")),
        (None, false, Some("PausedByUser")),
        (guest(Some(Halt::DiskError)), false, Some("PausedIOError")),
    ] {
        case.state.guest = known;
        case.pod.status = status_at(&case, 1000);
        assert_eq!((case.pod.status.is_ready(), case.pod.status.conditions[0].reason.as_deref()), (ready, reason));
    }
}
