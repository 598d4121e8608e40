//! Pods and their states for tests.

use jiff::Timestamp;
use serde_json::{Value, json};
use skerry_runtime::Exit;

use super::lifecycle::Lifecycle;
use super::spec::{Hooks, Pod, RestartPolicy};
use super::state::{ContainerState, Note, PodState, Problem, Run, SandboxState, Setback, Step, VolumeState};

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

pub fn pod_with(spec: Value) -> Pod {
    let pod = json!({"metadata": {"name": "web", "namespace": "shop", "uid": "u"}, "spec": spec});
    serde_json::from_str(&pod.to_string()).unwrap()
}

pub struct Case {
    pub pod: Pod,
    pub state: PodState,
}

/// A pod with a ready sandbox, whose containers are named `c0`, `c1` and so on.
pub fn case(policy: RestartPolicy, inits: &[ContainerState], mains: &[ContainerState]) -> Case {
    let specs =
        |range: std::ops::Range<usize>| Vec::from_iter(range.map(|n| json!({"name": format!("c{n}"), "image": "app"})));
    let mut pod = pod_with(json!({
        "terminationGracePeriodSeconds": 30,
        "initContainers": specs(0..inits.len()),
        "containers": specs(inits.len()..inits.len() + mains.len()),
    }));
    pod.spec.restart_policy = policy;
    let sandbox = SandboxState::Ready { id: "s".into() };
    let (volumes, containers) = (VolumeState::READY, [inits, mains].concat());
    Case { pod, state: PodState { sandbox, volumes, containers, ..PodState::default() } }
}

impl Case {
    pub fn life(&self) -> Lifecycle<'_> {
        Lifecycle { pod: &self.pod, state: &self.state }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn sandbox(self, sandbox: SandboxState) -> Self {
        self.with(|case| case.state.sandbox = sandbox)
    }

    pub fn volumes(self, volumes: VolumeState) -> Self {
        self.with(|case| case.state.volumes = volumes)
    }

    pub fn deleted(mut self, grace: i64) -> Self {
        self.pod.meta.deletion_timestamp = Some(at(0));
        self.pod.meta.deletion_grace_period_seconds = Some(grace);
        self
    }

    /// Makes an init container a sidecar.
    pub fn sidecar(self, index: usize) -> Self {
        self.with(|case| case.pod.spec.init_containers[index].restart_policy = Some(RestartPolicy::Always))
    }

    /// Gives a main container both hooks.
    pub fn hooked(self, index: usize) -> Self {
        let hooks = Hooks { post_start: Some(Box::default()), pre_stop: Some(Box::default()) };
        self.with(|case| case.pod.spec.containers[index].lifecycle = hooks)
    }

    pub fn each_run(self, change: impl Fn(&mut Run)) -> Self {
        self.with(|case| case.state.containers.iter_mut().flat_map(|container| &mut container.latest).for_each(change))
    }

    /// Changes the latest run of the first container.
    pub fn run(self, change: impl FnOnce(&mut Run)) -> Self {
        self.with(|case| change(case.state.containers[0].latest.as_mut().unwrap()))
    }
}

pub fn new() -> ContainerState {
    ContainerState::default()
}

pub fn at_step(step: Step) -> ContainerState {
    ContainerState { step, ..new() }
}

/// Running and ready since second 990.
pub fn running() -> ContainerState {
    let note = Note { sandbox: "s".into(), image: "app".into(), ..Note::default() };
    let run = Run { started: true, ready: true, ..Run::new("t".to_owned().into(), note, Some(at(990))) };
    ContainerState { latest: Some(run), ..new() }
}

/// Ended at second 995, after this many restarts in a row.
pub fn exited(code: i32, streak: u32) -> ContainerState {
    let mut container = running();
    let run = container.latest.as_mut().unwrap();
    run.exit = Some(Exit { at: at(995), code: Some(code), oom_killed: false, launch_error: None });
    (run.note.streak, run.note.attempt) = (streak, streak);
    container
}

pub fn pull_failed(image: &str, second: i64) -> ContainerState {
    let problem = Problem::new("ErrImagePull", "refused");
    ContainerState { setback: Some(Setback { problem, image: image.into(), at: at(second), count: 1 }), ..new() }
}
