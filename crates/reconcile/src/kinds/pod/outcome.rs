//! How a Job's pod has fared.

use jiff::Timestamp;
use serde::Deserialize;

/// What the Job controller reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// Of all containers together, init containers included.
    pub restarts: u32,
    /// When the last container ended, if all have.
    pub finished_at: Option<Timestamp>,
    /// The containers that have failed, by name. Init containers come last.
    pub exit_codes: Box<[(Box<str>, i32)]>,
    /// Types and statuses, once the pod has failed.
    pub conditions: Box<[(Box<str>, Box<str>)]>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ContainerStatus {
    name: Box<str>,
    pub restart_count: i32,
    state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    terminated: Option<Terminated>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Terminated {
    exit_code: i32,
    finished_at: Option<Timestamp>,
}

impl Outcome {
    pub(super) fn new<'a>(
        containers: &[ContainerStatus],
        init_containers: &[ContainerStatus],
        conditions: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let all = || containers.iter().chain(init_containers);
        let ends: Option<Vec<_>> = all().map(|container| container.state.terminated?.finished_at).collect();
        let exit_codes = all().filter_map(|status| Some((status.name.clone(), status.state.terminated?.exit_code)));
        Self {
            restarts: all().filter_map(|status| status.restart_count.try_into().ok()).fold(0, u32::saturating_add),
            finished_at: ends.into_iter().flatten().max(),
            exit_codes: exit_codes.filter(|(_, code)| *code != 0).collect(),
            conditions: conditions.map(|(r#type, status)| (r#type.into(), status.into())).collect(),
        }
    }
}
