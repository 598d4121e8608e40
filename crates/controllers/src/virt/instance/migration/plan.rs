use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{
    Event, Patch, Projection,
    kinds::{
        PodSummary,
        migration::{MIGRATION, Order, Stage, Step},
    },
};

use super::object::{Migration, Phase, State, Status, Transition};
use crate::{
    action::{Action, Verb, Write},
    condition::whole_seconds,
    virt::instance::{self, Instance, pod},
};

const SCHEDULING_LIMIT: Duration = Duration::from_secs(5 * 60);
/// Until the target listens, which includes pulling images.
const PREPARATION_LIMIT: Duration = Duration::from_secs(15 * 60);
/// How long a guest that has been sent stands still for a target that says nothing.
const ARRIVAL_LIMIT: Duration = Duration::from_secs(10);
/// How many ended migrations of an instance are kept.
const HISTORY: usize = 5;

/// `migrations` are the instance's, oldest first.
pub fn plan(
    instance: Option<&Instance>,
    pods: &[Arc<PodSummary>],
    migrations: &[Arc<Migration>],
    now: Timestamp,
) -> Vec<Action> {
    let open = || migrations.iter().map(|it| &**it).filter(|migration| !migration.has_ended());
    if let Some(instance) = instance
        && let Some(state) = instance.status.migration_state.as_deref()
    {
        let migration = open().find(|migration| migration.metadata.uid == state.migration_uid);
        let attempt = Attempt { instance, state, migration, pods, now };
        if let Some(actions) = if state.completed { attempt.wind_up() } else { Some(attempt.advance()) } {
            return actions;
        }
    }
    if let Some(next) = open().next() {
        return begin(instance, pods, next, now);
    }
    let held = migrations.iter().filter(|migration| migration.metadata.has_finalizer(Migration::FINALIZER));
    let releases = held.map(|it| Write::remove_finalizer(Migration::RESOURCE, &it.metadata, Migration::FINALIZER));
    let old = migrations.iter().rev().filter(|migration| !migration.metadata.is_deleting()).skip(HISTORY);
    releases.chain(old.map(|old| Write::delete(Migration::RESOURCE, &old.metadata))).map(Action::from).collect()
}

/// Ends a migration whose pod the server refuses.
pub fn plan_failure(instance: Option<&Instance>, failed: &Write, cause: &str, now: Timestamp) -> Vec<Action> {
    match (instance, instance.and_then(|instance| instance.status.migration_state.as_deref()), &failed.verb) {
        (Some(instance), Some(state), Verb::Create(_)) => {
            vec![record(instance, &ended(state, Some(format!("cannot create the target pod: {cause}")), now))]
        }
        _ => Vec::new(),
    }
}

fn begin(instance: Option<&Instance>, pods: &[Arc<PodSummary>], migration: &Migration, now: Timestamp) -> Vec<Action> {
    let running = instance.filter(|it| it.status.phase == instance::Phase::Running && !it.metadata.is_deleting());
    let source = running.and_then(|instance| pods.iter().find(|pod| *pod.metadata.name == instance.pod_name()));
    let mut state = State { migration_uid: migration.metadata.uid.clone(), ..State::default() };
    let (Some(instance), Some(source)) = (running, source) else {
        return report(migration, Phase::Failed, &ended(&state, Some("the instance is not running".into()), now), now);
    };
    (state.source_pod, state.source_node) = (source.metadata.name.to_string(), source.node_name.clone());
    state.target_pod = pod::name_for(&instance.metadata, &migration.metadata.uid);
    (state.mode, state.start_timestamp) = (Some("PreCopy".into()), Some(whole_seconds(now)));
    vec![record(instance, &state)]
}

/// The migration that the instance's state is about.
struct Attempt<'a> {
    instance: &'a Instance,
    state: &'a State,
    /// `None` once it has ended or gone.
    migration: Option<&'a Migration>,
    pods: &'a [Arc<PodSummary>],
    now: Timestamp,
}

impl Attempt<'_> {
    fn pod(&self, name: &str) -> Option<&PodSummary> {
        self.pods.iter().map(|pod| &**pod).find(|pod| &*pod.metadata.name == name)
    }

    fn stage(&self, pod: &PodSummary) -> Option<Stage> {
        let condition = pod.launch.as_ref()?.condition(MIGRATION)?;
        Stage::parse(&self.state.migration_uid, &condition.reason, &condition.message)
    }

    fn order(&self, step: Step) -> String {
        json!(Order { id: self.state.migration_uid.clone(), step }).to_string()
    }

    fn tell(&self, pod: &PodSummary, step: Option<Step>) -> Action {
        let patch = json!({"metadata": {"annotations": {MIGRATION: step.map(|step| self.order(step))}}});
        Write::merge(PodSummary::RESOURCE, &pod.metadata, patch).into()
    }

    fn advance(&self) -> Vec<Action> {
        self.try_advance()
            .unwrap_or_else(|cause| vec![record(self.instance, &ended(self.state, Some(cause), self.now))])
    }

    fn try_advance(&self) -> Result<Vec<Action>, String> {
        let Self { instance, state, now, .. } = *self;
        let migration = self.migration.filter(|it| !it.metadata.is_deleting()).ok_or("the migration was cancelled")?;
        let source = self.pod(&state.source_pod).filter(|pod| !pod.is_finished() && !pod.metadata.is_deleting());
        let source = source.filter(|_| !instance.metadata.is_deleting()).ok_or("the instance has stopped")?;
        let Some(target) = self.pod(&state.target_pod) else {
            return match migration.status.phase < Phase::Scheduling {
                true => {
                    Ok([vec![self.create_target(migration)], report(migration, Phase::Scheduling, state, now)].concat())
                }
                false => Err("the target pod was deleted".into()),
            };
        };
        let (sending, receiving) = (self.stage(source), self.stage(target));
        if let (Some(Stage::Failed(cause)), _) | (_, Some(Stage::Failed(cause))) = (&sending, &receiving) {
            return Err(cause.clone());
        }
        if target.is_finished() || target.metadata.is_deleting() {
            let last_words = target.launch.as_ref().and_then(|launch| launch.terminated.as_ref());
            return Err(format!("the target pod has ended. {}", last_words.map_or("", |it| &it.message)).trim().into());
        }
        if target.node_name != state.target_node {
            return Ok(vec![record(instance, &State { target_node: target.node_name.clone(), ..state.clone() })]);
        }
        let Some(node) = target.node_name.clone() else {
            return Ok(vec![
                self.time_left(state.start_timestamp, SCHEDULING_LIMIT).ok_or("no other node can take the instance")?,
            ]);
        };
        Ok(match (Order::of(&source.metadata), sending, receiving) {
            (_, Some(Stage::Sent), Some(Stage::Received)) => vec![record(instance, &ended(state, None, now))],
            (_, Some(Stage::Sent), _) => {
                let sent = source.launch.as_ref().and_then(|launch| launch.condition(MIGRATION)?.last_transition_time);
                vec![self.time_left(sent, ARRIVAL_LIMIT).ok_or("the target has not confirmed the guest's arrival")?]
            }
            (Some(_), ..) => report(migration, Phase::Running, state, now),
            (None, _, Some(Stage::Listening(address))) => vec![self.tell(source, Some(Step::Send { node, address }))],
            (None, ..) => {
                let waiting = self
                    .time_left(state.start_timestamp, PREPARATION_LIMIT)
                    .ok_or("the target pod has not become ready to receive")?;
                [vec![waiting], report(migration, Phase::PreparingTarget, state, now)].concat()
            }
        })
    }

    fn create_target(&self, Migration { spec, .. }: &Migration) -> Action {
        let (meta, State { target_pod, source_node, .. }) = (&self.instance.metadata, self.state);
        let mut target = pod::render_target(meta, &self.instance.spec(), target_pod, &spec.added_node_selector);
        let order = self.order(Step::Receive { node: source_node.clone().unwrap_or_default() });
        target["metadata"]["annotations"][MIGRATION] = order.into();
        let event = Event::normal("SuccessfulCreate", format!("Created migration target pod {target_pod}"));
        Write::create(PodSummary::RESOURCE, &meta.namespace, target).announcing(event).into()
    }

    fn time_left(&self, since: Option<Timestamp>, limit: Duration) -> Option<Action> {
        let passed = self.now.duration_since(since?).try_into().unwrap_or_default();
        limit.checked_sub(passed).map(Action::RecheckAfter)
    }

    /// Makes the pod that has the guest run it, and removes the other. `None` when all that is done.
    fn wind_up(&self) -> Option<Vec<Action>> {
        let State { source_pod, target_pod, failed, .. } = self.state;
        let (winner, loser, step) = match failed {
            true => (self.pod(source_pod), self.pod(target_pod), Step::Keep),
            false => (self.pod(target_pod), self.pod(source_pod), Step::Take),
        };
        let mut actions = Vec::new();
        let unsettled = winner.filter(|pod| !pod.is_finished()).and_then(|pod| Some((pod, Order::of(&pod.metadata)?)));
        match &unsettled {
            Some((pod, order)) if order.step != step => actions.push(self.tell(pod, Some(step))),
            Some((pod, _)) if self.stage(pod) == Some(Stage::Settled) => actions.push(self.tell(pod, None)),
            _ => {}
        }
        let loser = loser.filter(|pod| !pod.metadata.is_deleting());
        actions.extend(loser.map(|pod| Write::delete(PodSummary::RESOURCE, &pod.metadata).into()));
        if let (None, Some(migration)) = (&unsettled, self.migration) {
            actions.extend(report(
                migration,
                if *failed { Phase::Failed } else { Phase::Succeeded },
                self.state,
                self.now,
            ));
        }
        (unsettled.is_some() || !actions.is_empty()).then_some(actions)
    }
}

fn ended(state: &State, failure_reason: Option<String>, now: Timestamp) -> State {
    let end_timestamp = Some(whole_seconds(now));
    State { completed: true, failed: failure_reason.is_some(), failure_reason, end_timestamp, ..state.clone() }
}

/// Only on the revision that was observed, so that a decision is never made twice.
fn record(Instance { metadata, .. }: &Instance, state: &State) -> Action {
    let version = metadata.resource_version.to_string();
    let patch = json!({"metadata": {"resourceVersion": version}, "status": {"migrationState": state}});
    Write::new(Instance::RESOURCE, metadata.key(), Verb::Patch(Patch::Merge(patch))).into()
}

/// Shows the migration's progress in its own status.
fn report(migration: &Migration, reached: Phase, state: &State, now: Timestamp) -> Vec<Action> {
    use Phase::*;
    let mut status = Status { migration_state: Some(state.clone()), ..migration.status.clone() };
    for phase in [Pending, Scheduling, Scheduled, PreparingTarget, TargetReady, Running, Succeeded, Failed] {
        if status.phase < phase && (phase == reached || (phase < reached && reached != Failed)) {
            status.phase = phase;
            status
                .phase_transition_timestamps
                .push(Transition { phase, phase_transition_timestamp: whole_seconds(now) });
        }
    }
    if status == migration.status {
        return Vec::new();
    }
    let (name, node) = (&migration.metadata.name, state.target_node.as_deref().unwrap_or_default());
    let mut write = Write::merge_status(Migration::RESOURCE, &migration.metadata, json!({"status": status}));
    write.event = match (reached, &state.failure_reason) {
        (Succeeded, _) => {
            Some(Event::normal("Migrated", format!("The VirtualMachineInstance migrated to node {node}.")))
        }
        (_, Some(cause)) => Some(Event::warning("FailedMigration", format!("Migration {name} failed: {cause}"))),
        _ => None,
    };
    vec![write.into()]
}
