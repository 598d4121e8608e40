use super::super::fixture::*;
use super::super::spec::RestartPolicy::{Always, Never, OnFailure};
use super::super::state::SandboxState::{Absent, Broken, Changing, Ready};
use super::super::state::VolumeState::{Kept, Removed, Removing, Unknown};
use super::super::state::{Failure, HookState, Run, StopCause};
use super::Action::*;
use super::{Action, SandboxState, Step, plan};
use crate::probe::HookKind::{PostStart, PreStop};
use crate::probe::ProbeKind::Liveness;

/// Each row is a name, a pod at second 1000, its actions, and the second at which to plan again.
fn check<const N: usize>(rows: [(&str, Case, &[Action], Option<i64>); N]) {
    for (name, case, actions, wake_at) in rows {
        let plan = plan(case.life(), at(1000));
        assert_eq!((plan.actions.as_slice(), plan.wake_at), (actions, wake_at.map(at)), "{name}");
    }
}

fn stop(cause: StopCause, second: i64) -> super::Stop {
    super::Stop { cause, kill_at: Some(at(second)) }
}

#[test]
fn starting() {
    let fetched = || at_step(Step::Fetched("app".into()));
    let one = |container| case(Always, &[], &[container]);
    check([
        ("network and images at once", one(new()).sandbox(Absent), &[CreateSandbox, FetchImage(0)], None),
        ("no start without a sandbox", one(fetched()).sandbox(Changing), &[], None),
        ("start", one(fetched()), &[Start(0)], None),
        ("only once", one(at_step(Step::Starting)), &[], None),
        ("nothing to do", one(running()), &[], None),
        ("a failed pull backs off", one(pull_failed("app", 995)), &[], Some(1005)),
        ("and is retried", one(pull_failed("app", 990)), &[FetchImage(0)], None),
        ("at once for a corrected name", one(pull_failed("typo", 999)), &[FetchImage(0)], None),
        ("a pull of the old name stops", one(at_step(Step::Fetching("old".into()))), &[DropImage(0)], None),
        ("a broken sandbox waits", one(fetched()).sandbox(Broken { retry_at: at(1001) }), &[], Some(1001)),
        ("and is cleared", one(fetched()).sandbox(Broken { retry_at: at(1000) }), &[DestroySandbox], None),
    ]);
}

#[test]
fn volumes() {
    let one = |container| case(Always, &[], &[container]);
    let ended = || one(exited(0, 0)).deleted(1).sandbox(Absent);
    check([
        (
            "beside the rest",
            one(new()).sandbox(Absent).volumes(Unknown),
            &[CreateSandbox, PrepareVolumes, FetchImage(0)],
            None,
        ),
        ("no start without them", one(at_step(Step::Fetched("app".into()))).volumes(Kept { unready: 1 }), &[], None),
        ("taken over while it runs", one(running()).volumes(Unknown), &[PrepareVolumes], None),
        ("removed last", ended(), &[RemoveVolumes], None),
        ("also those of an earlier server", ended().volumes(Unknown), &[RemoveVolumes], None),
        ("not while a process may be left", ended().with(|case| case.state.cleanups = 1), &[], None),
        ("once", ended().volumes(Removing), &[], None),
    ]);
}

#[test]
fn init_containers() {
    let rebooted = || -> SandboxState { Ready { id: "next".into() } };
    check([
        ("one at a time", case(Always, &[new(), new()], &[new()]), &[FetchImage(0)], None),
        ("in order", case(Always, &[exited(0, 0), new()], &[new()]), &[FetchImage(1)], None),
        ("then the rest", case(Always, &[exited(0, 0)], &[new(), new()]), &[FetchImage(1), FetchImage(2)], None),
        ("retried", case(OnFailure, &[exited(1, 0)], &[new()]), &[FetchImage(0)], None),
        ("or fatal", case(Never, &[exited(1, 0)], &[new()]), &[DestroySandbox], None),
        ("not for a restart", case(Always, &[exited(0, 0)], &[exited(1, 0)]), &[FetchImage(1)], None),
        (
            "but in a new sandbox",
            case(Always, &[exited(0, 0)], &[exited(1, 0)]).sandbox(rebooted()),
            &[FetchImage(0)],
            None,
        ),
    ]);
}

#[test]
fn restarting() {
    let one = |policy, container| case(policy, &[], &[container]);
    let killed = |cause| move |run: &mut Run| run.memo.stop = Some(stop(cause, 999));
    check([
        ("the first restart is immediate", one(Always, exited(0, 0)), &[FetchImage(0)], None),
        ("the second waits", one(Always, exited(1, 1)), &[AnnounceBackOff(0)], Some(1005)),
        ("quietly", one(Always, exited(1, 3)).run(|run| run.back_off_announced = true), &[], Some(1035)),
        ("five minutes at most", one(Always, exited(1, 99)), &[AnnounceBackOff(0)], Some(1295)),
        (
            "a long run is forgiven",
            one(Always, exited(1, 9)).run(|run| run.started_at = Some(at(0))),
            &[FetchImage(0)],
            None,
        ),
        (
            "so is a new image",
            one(Always, exited(1, 9)).run(|run| run.note.image = "old".into()),
            &[FetchImage(0)],
            None,
        ),
        ("on failure", one(OnFailure, exited(1, 0)), &[FetchImage(0)], None),
        ("not on success", one(OnFailure, exited(0, 0)), &[DestroySandbox], None),
        (
            "unless it was unhealthy",
            one(OnFailure, exited(0, 0)).run(killed(StopCause::Probe(Liveness))),
            &[FetchImage(0)],
            None,
        ),
        ("never", one(Never, exited(1, 0)), &[DestroySandbox], None),
        (
            "except for a new image",
            one(Never, exited(143, 0)).run(killed(StopCause::ImageChanged)),
            &[FetchImage(0)],
            None,
        ),
        ("the sandbox stays for the others", case(Never, &[], &[exited(1, 0), running()]), &[], None),
    ]);
}

#[test]
fn stopping() {
    use StopCause::*;
    let one = || case(Always, &[], &[running()]);
    let stopping =
        |second| one().run(|run| (run.memo.stop, run.memo.signalled) = (Some(stop(PodEnding, second)), true));
    check([
        ("deleted", one().deleted(10), &[Stop(0, stop(PodEnding, 1010))], None),
        ("within its grace", stopping(1005).deleted(10), &[], Some(1005)),
        ("with less grace", stopping(1030).deleted(5), &[Stop(0, stop(PodEnding, 1005))], None),
        ("past it", stopping(1000).deleted(10), &[Kill(0)], None),
        ("with any grace", one().deleted(i64::MAX), &[Stop(0, stop(PodEnding, 1000 + i64::from(i32::MAX)))], None),
        ("gone", one().with(|case| case.state.gone = true), &[Stop(0, stop(PodEnding, 1002))], None),
        (
            "unhealthy",
            one().run(|run| run.failed_probe = Some(Liveness)),
            &[Stop(0, stop(Probe(Liveness), 1030))],
            None,
        ),
        ("outdated", one().run(|run| run.note.image = "old".into()), &[Stop(0, stop(ImageChanged, 1030))], None),
        ("stranded", one().sandbox(Broken { retry_at: at(0) }), &[Stop(0, stop(SandboxLost, 1030))], None),
        ("a start is seen through", case(Always, &[], &[at_step(Step::Starting)]).deleted(1), &[], None),
        (
            "a pull is not",
            case(Always, &[], &[at_step(Step::Fetching("app".into()))]).deleted(1),
            &[DestroySandbox, DropImage(0)],
            None,
        ),
    ]);
}

#[test]
fn a_pod_is_finished_only_when_nothing_is_left() {
    let deleted = || case(Always, &[], &[exited(0, 0)]).deleted(1).volumes(Removed);
    assert!(!plan(deleted().sandbox(Absent).volumes(Removing).life(), at(1000)).finished);
    assert!(plan(deleted().sandbox(Absent).life(), at(1000)).finished);
    for case in [deleted(), deleted().sandbox(Changing), deleted().sandbox(Absent).with(|case| case.state.cleanups = 1)]
    {
        assert!(!plan(case.life(), at(1000)).finished);
    }
}

#[test]
fn sidecars() {
    let pod = |policy, inits: &[_], main| case(policy, inits, &[main]).sidecar(0);
    let ending = |second| move |run: &mut Run| run.memo.stop = Some(stop(StopCause::PodEnding, second));
    check([
        ("it must have started", pod(Never, &[running()], new()).run(|run| run.started = false), &[], None),
        ("and no more", pod(Never, &[running(), new()], new()), &[FetchImage(1)], None),
        ("an exit is no start", pod(Never, &[exited(0, 0)], new()), &[FetchImage(0)], None),
        ("it restarts beside an init container", pod(Never, &[exited(1, 0), running()], new()), &[FetchImage(0)], None),
        ("and beside the rest", pod(Never, &[exited(0, 0)], running()), &[FetchImage(0)], None),
        ("but not after them", pod(Never, &[exited(1, 0)], exited(0, 0)), &[DestroySandbox], None),
        ("they end it", pod(Never, &[running()], exited(0, 0)), &[Stop(0, stop(StopCause::PodEnding, 1030))], None),
        (
            "so does a failed init",
            pod(Never, &[running(), exited(1, 0)], new()).run(ending(1030)),
            &[Signal(0)],
            Some(1030),
        ),
    ]);
    let deleted = |inits: &[_], main, second| pod(Always, inits, main).sidecar(1).deleted(30).each_run(ending(second));
    let late = |index| Stop(index, stop(StopCause::PodEnding, 1002));
    check([
        ("main containers first", deleted(&[running(), running()], running(), 1030), &[Signal(2)], Some(1030)),
        ("then in reverse", deleted(&[running(), running()], exited(0, 0), 1030), &[Signal(1)], Some(1030)),
        (
            "until time is up",
            deleted(&[running(), running()], exited(0, 0), 1000),
            &[late(0), Signal(0), late(1), Signal(1)],
            None,
        ),
    ]);
}

#[test]
fn hooks() {
    let busy = || HookState::Running { since: at(999) };
    let pair = |first| case(Always, &[], &[first, at_step(Step::Fetched("app".into()))]).hooked(0);
    let started = |state| pair(running()).run(|run| run.memo.post_start = state);
    let failed = Stop(0, stop(StopCause::PostStartFailed, 1030));
    check([
        ("the next container waits for the start", pair(at_step(Step::Starting)), &[], None),
        ("unless that is stuck", pair(pull_failed("app", 995)), &[Start(1)], Some(1005)),
        ("postStart runs", started(HookState::NotBegun), &[RunHook(0, PostStart)], None),
        ("once", started(busy()), &[], None),
        ("and passes", started(HookState::Passed), &[Start(1)], None),
        ("or fails", started(HookState::Failed(String::new())), &[failed, Start(1)], None),
    ]);
    let stopping = |state, second| {
        let stop = Some(stop(StopCause::PodEnding, second));
        case(Always, &[], &[running()])
            .hooked(0)
            .deleted(30)
            .run(|run| (run.memo.stop, run.memo.pre_stop) = (stop, state))
    };
    check([
        ("preStop runs", stopping(HookState::NotBegun, 1030), &[RunHook(0, PreStop)], Some(1030)),
        ("before the signal", stopping(busy(), 1030), &[], Some(1030)),
        ("which follows anyway", stopping(HookState::Failed(String::new()), 1030), &[Signal(0)], Some(1030)),
        ("in time to react", stopping(busy(), 1000), &[Stop(0, stop(StopCause::PodEnding, 1002)), Signal(0)], None),
    ]);
}

#[test]
fn ephemeral_containers() {
    let debugged = |main, guest| {
        case(OnFailure, &[], &[main, guest])
            .with(|case| case.pod.spec.ephemeral_containers = case.pod.spec.containers.split_off(1))
    };
    check([
        ("it starts", debugged(running(), new()), &[FetchImage(1)], None),
        ("only once", debugged(running(), exited(1, 0)), &[], None),
        (
            "and ends with the pod",
            debugged(exited(0, 0), running()),
            &[Stop(1, stop(StopCause::PodEnding, 1030))],
            None,
        ),
    ]);
}

#[test]
fn deadlines_and_evictions() {
    let limited = |seconds| {
        case(Always, &[], &[running()]).with(|case| {
            (case.pod.status.start_time, case.pod.spec.active_deadline_seconds) = (Some(at(990)), Some(seconds))
        })
    };
    let failed = |is_eviction| {
        limited(10).with(|case| case.state.failure = Some(Failure { reason: "", message: String::new(), is_eviction }))
    };
    check([
        ("in time", limited(11), &[], Some(1001)),
        ("too late", limited(10), &[Expire], None),
        ("with grace", failed(false), &[Stop(0, stop(StopCause::PodEnding, 1030))], None),
        ("evicted without", failed(true), &[Stop(0, stop(StopCause::PodEnding, 1002))], None),
    ]);
}
