use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{
    ContainerState as State, ContainerStateRunning, ContainerStateTerminated, ContainerStateWaiting, ContainerStatus,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use skerry_runtime::{Exit, TaskId};

use super::super::image::PULL_FAILED;
use super::super::lifecycle::Lifecycle;
use super::super::spec::Role;
use super::super::state::{HookState, Memo, Note, Problem, Run, Setback, back_off};
use super::whole_seconds;

const ID_PREFIX: &str = "skerry://";
const UNKNOWN: &str = "ContainerStatusUnknown";
const NOT_STARTED: &str = "StartError";
const OOM_KILLED: &str = "OOMKilled";
/// The containers of a pod share this for their termination messages.
const MESSAGES_LIMIT: usize = 12 * 1024;

/// By index.
pub fn statuses(life: Lifecycle<'_>, now: Timestamp) -> Vec<ContainerStatus> {
    let abandoned = life.is_cancelled() && life.phase().is_final();
    (0..life.state.containers.len()).map(|index| status(life, index, abandoned, now)).collect()
}

fn status(life: Lifecycle<'_>, index: usize, abandoned: bool, now: Timestamp) -> ContainerStatus {
    let (spec, container) = (life.pod.container(index), &life.state.containers[index]);
    let latest = container.latest.as_ref();
    let state_of = |run| state_of(run, MESSAGES_LIMIT / life.state.containers.len());
    let (state, last) = match latest {
        _ if life.awaits_post_start(index) => (waiting(life, index, now), container.previous.as_ref()),
        Some(run) if !life.wants_run(index) => (state_of(run), container.previous.as_ref()),
        None if abandoned => (terminated(ended(None, None, None)), None),
        _ => (waiting(life, index, now), latest),
    };
    let started = container.running().is_some_and(|run| run.started);
    ContainerStatus {
        name: spec.name.clone(),
        image: latest.filter(|_| state.waiting.is_none()).map_or(&spec.image, |run| &run.note.image).clone(),
        image_id: latest.map(|run| run.note.image_id.clone()).unwrap_or_default(),
        container_id: latest.map(|run| container_id(&run.id)),
        restart_count: latest.map_or(0, |run| run.note.attempt.try_into().unwrap_or(i32::MAX)),
        started: Some(started),
        ready: match life.pod.role(index) {
            Role::Init => life.has_initialised(index),
            Role::Sidecar | Role::Main => started && latest.is_some_and(|run| run.ready),
            Role::Ephemeral => false,
        },
        state: Some(state),
        last_state: Some(last.map(state_of).unwrap_or_default()),
        ..ContainerStatus::default()
    }
}

pub fn container_id(id: &TaskId) -> String {
    format!("{ID_PREFIX}{id}")
}

fn time(moment: Timestamp) -> Time {
    Time(whole_seconds(moment))
}

fn state_of(run: &Run, message_limit: usize) -> State {
    let running = || ContainerStateRunning { started_at: run.started_at.map(time) };
    let Some(exit) = &run.exit else { return State { running: Some(running()), ..State::default() } };
    let mut end = ended(Some(&run.id), run.started_at, Some(exit));
    if let Some(message) = run.memo.message.as_ref().filter(|message| !message.is_empty()) {
        end.message = Some(message[..message.floor_char_boundary(message_limit)].to_owned());
    }
    terminated(end)
}

fn terminated(terminated: ContainerStateTerminated) -> State {
    State { terminated: Some(terminated), ..State::default() }
}

fn ended(id: Option<&TaskId>, started_at: Option<Timestamp>, exit: Option<&Exit>) -> ContainerStateTerminated {
    let (exit_code, reason, message) = match exit {
        Some(Exit { launch_error: Some(error), .. }) => (128, NOT_STARTED, Some(error.as_str())),
        Some(Exit { oom_killed: true, code, .. }) => (code.unwrap_or(137), OOM_KILLED, None),
        Some(Exit { code: Some(0), .. }) => (0, "Completed", None),
        Some(Exit { code: Some(code), .. }) => (*code, "Error", None),
        Some(_) => (137, UNKNOWN, Some("The exit code was lost in a restart of the machine or its supervisor")),
        None => (137, UNKNOWN, Some("The pod was ended before the container started")),
    };
    ContainerStateTerminated {
        container_id: id.map(container_id),
        exit_code,
        reason: Some(reason.into()),
        message: message.map(String::from),
        started_at: started_at.map(time),
        finished_at: exit.map(|exit| time(exit.at)),
        signal: None,
    }
}

fn waiting(life: Lifecycle<'_>, index: usize, now: Timestamp) -> State {
    let (spec, container) = (life.pod.container(index), &life.state.containers[index]);
    let setback = container.setback.as_ref().filter(|setback| setback.image == spec.image);
    let problem = match (setback, &container.latest) {
        (Some(setback), _) if setback.problem.reason == PULL_FAILED && now >= back_off_shows_at(setback) => {
            let image = setback.problem.image.as_ref().map_or(&spec.image, |request| &request.name);
            let message = format!("Back-off pulling image {image:?}: {PULL_FAILED}: {}", setback.problem.message);
            Problem::new("ImagePullBackOff", message)
        }
        (Some(setback), _) => setback.problem.clone(),
        (None, Some(Run { exit: None, memo: Memo { post_start: HookState::Failed(why), .. }, .. })) => {
            Problem::new("PostStartHookError", why)
        }
        (None, Some(run)) if life.restart_at(index).is_some() => {
            let (delay, pod) = (go_duration(back_off(run.streak())), life.pod.label());
            Problem::new(
                "CrashLoopBackOff",
                format!("back-off {delay} restarting failed container={} pod={pod}", spec.name),
            )
        }
        _ if life.pod.spec.init_containers.is_empty() => Problem::new("ContainerCreating", ""),
        _ => Problem::new("PodInitializing", ""),
    };
    let message = Some(problem.message).filter(|message| !message.is_empty());
    State { waiting: Some(ContainerStateWaiting { reason: Some(problem.reason.into()), message }), ..State::default() }
}

/// A failed pull shows as such for a moment, and then as the wait that follows it.
pub fn back_off_shows_at(setback: &Setback) -> Timestamp {
    setback.at + SignedDuration::from_secs(2)
}

fn go_duration(duration: SignedDuration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m{}s", seconds / 60, seconds % 60),
    }
}

/// The latest run that a status tells of, for when the node's own record is lost. It must not be run as if for the
/// first time.
pub fn remembered_run(status: &ContainerStatus, now: Timestamp) -> Option<Run> {
    let id = TaskId::from(status.container_id.as_ref()?.trim_start_matches(ID_PREFIX).to_owned());
    let state = status.state.as_ref().filter(|state| state.waiting.is_none()).or(status.last_state.as_ref())?;
    let end = state.terminated.as_ref();
    let start = end.map_or(state.running.as_ref().and_then(|r| r.started_at.as_ref()), |end| end.started_at.as_ref());
    let because = |reason| end.filter(|end| end.reason.as_deref() == Some(reason));
    let exit = Exit {
        at: end.and_then(|end| end.finished_at.as_ref()).map_or(now, |time| time.0),
        code: end.filter(|_| because(UNKNOWN).is_none()).map(|end| end.exit_code),
        oom_killed: because(OOM_KILLED).is_some(),
        launch_error: because(NOT_STARTED).and_then(|end| end.message.clone()),
    };
    let note = Note {
        attempt: status.restart_count.try_into().unwrap_or(0),
        image: status.image.clone(),
        image_id: status.image_id.clone(),
        ..Note::default()
    };
    let memo = Memo { message: end.and_then(|end| end.message.clone()), ..Memo::default() };
    Some(Run { exit: Some(exit), memo, ..Run::new(id, note, start.map(|time| time.0)) })
}
