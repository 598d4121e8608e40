//! How a Job's pod has fared.

use jiff::Timestamp;
use serde::Deserialize;

use super::Cause;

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
    waiting: Option<Cause>,
    terminated: Option<Terminated>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Terminated {
    reason: Box<str>,
    message: Box<str>,
    exit_code: i32,
    finished_at: Option<Timestamp>,
}

impl ContainerStatus {
    pub fn waiting(&self) -> Option<Cause> {
        self.state.waiting.clone()
    }

    pub fn terminated(&self) -> Option<Cause> {
        let Terminated { reason, message, exit_code, .. } = self.state.terminated.as_ref()?;
        Some(Cause { reason: reason.clone(), message: message.clone(), exit_code: *exit_code })
    }
}

impl Outcome {
    pub(super) fn new<'a>(
        containers: &[ContainerStatus],
        init_containers: &[ContainerStatus],
        conditions: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let all = || containers.iter().chain(init_containers);
        let ends: Option<Vec<_>> = all().map(|container| container.state.terminated.as_ref()?.finished_at).collect();
        let exit_codes =
            all().filter_map(|status| Some((status.name.clone(), status.state.terminated.as_ref()?.exit_code)));
        Self {
            restarts: all().filter_map(|status| status.restart_count.try_into().ok()).fold(0, u32::saturating_add),
            finished_at: ends.into_iter().flatten().max(),
            exit_codes: exit_codes.filter(|(_, code)| *code != 0).collect(),
            conditions: conditions.map(|(r#type, status)| (r#type.into(), status.into())).collect(),
        }
    }
}
