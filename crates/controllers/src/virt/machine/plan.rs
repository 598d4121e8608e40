use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{Event, Projection};

use super::{
    object::Machine,
    status::{self, Outcome},
    strategy::{Decision, Step, decide},
    template,
};
use crate::{
    action::{Action, Verb, Write},
    virt::{
        backoff,
        instance::Instance,
        profile::{self, Choice, Lookup, Pin, Role},
    },
};

/// Keeps a machine until its instance is gone.
const FINALIZER: &str = "kubevirt.io/virtualMachineControllerFinalize";

pub struct Observed<'a> {
    pub machine: &'a Machine,
    /// The instance with the machine's name, whoever controls it.
    namesake: Option<&'a Instance>,
    /// The revisions that name it as an owner.
    pins: Vec<Arc<Pin>>,
    pub profiles: [(Role, Choice); 2],
}

impl<'a> Observed<'a> {
    pub fn new(machine: &'a Machine, namesake: Option<&'a Instance>, pins: Vec<Arc<Pin>>, lookup: &dyn Lookup) -> Self {
        let Machine { metadata, spec, status } = machine;
        let owner = (&*metadata.namespace, &Machine::RESOURCE.controller_reference(metadata));
        let named = [
            (Role::Instancetype, &spec.instancetype, &status.instancetype_ref),
            (Role::Preference, &spec.preference, &status.preference_ref),
        ];
        let profiles = named.map(|(role, matcher, recorded)| {
            let choice = matcher.as_ref().map(|it| profile::choose(role, it, recorded.as_ref(), owner, lookup));
            (role, choice.unwrap_or_default())
        });
        Self { machine, namesake, pins, profiles }
    }

    pub fn instance(&self) -> Option<&'a Instance> {
        self.namesake.filter(|instance| instance.metadata.is_controlled_by(&self.machine.metadata))
    }
}

pub fn plan(observed: &Observed<'_>, now: Timestamp) -> Vec<Action> {
    let meta = &observed.machine.metadata;
    // While it is orphaning, the garbage collector is about to release the instance.
    if meta.is_deleting() && (observed.instance().is_none() || meta.has_finalizer("orphan")) {
        let release =
            meta.has_finalizer(FINALIZER).then(|| Write::remove_finalizer(Machine::RESOURCE, meta, FINALIZER));
        return Vec::from_iter(release.map(Action::from));
    }
    let preparations = prepare(observed);
    if !preparations.is_empty() {
        return preparations;
    }
    let decision = decide(observed.machine, observed.instance(), now);
    let report = |outcome| status::report(observed, &decision, outcome, now);
    let mut actions = match (decision.step, observed.instance(), missing_profile(observed)) {
        // The status comes first, since it remembers why the instance went.
        (Step::Stop, Some(instance), failure) => [report(failure.unwrap_or_default()), vec![stop(instance)]].concat(),
        (_, _, Some(failure)) => report(failure),
        (Step::Start, _, None) => start(observed, &decision, now),
        _ => report(Outcome::Nothing),
    };
    actions.extend(unused_pins(observed).map(|pin| Write::delete(Pin::RESOURCE, &pin.metadata).into()));
    actions
}

/// Tells users of a creation or deletion that was refused.
pub fn plan_failure(observed: &Observed<'_>, failed: &Write, cause: &str, now: Timestamp) -> Vec<Action> {
    let (reason, doing) = match failed.verb {
        Verb::Create(_) => ("FailedCreate", "creating"),
        Verb::Delete { .. } => ("FailedDelete", "deleting"),
        _ => return Vec::new(),
    };
    let failure = Outcome::Failed(reason, format!("Error {doing} {}: {cause}", failed.resource.kind));
    status::report(observed, &decide(observed.machine, observed.instance(), now), failure, now)
}

/// What must be so before anything is decided. These writes wake the controller again.
fn prepare(observed: &Observed<'_>) -> Vec<Action> {
    let meta = &observed.machine.metadata;
    if meta.is_deleting() {
        return Vec::new();
    }
    if !meta.has_finalizer(FINALIZER) {
        return vec![Write::add_finalizer(Machine::RESOURCE, meta, FINALIZER).into()];
    }
    if let Some(orphan) = observed.namesake.map(|instance| &instance.metadata)
        && orphan.controller().is_none()
        && !orphan.is_deleting()
    {
        let owners = [&orphan.owner_references[..], &[Machine::RESOURCE.controller_reference(meta)]].concat();
        let adopt = Write::set_metadata(Instance::RESOURCE, orphan, "ownerReferences", owners);
        return vec![Action::ConfirmAlive, adopt.into()];
    }
    let pins = observed.profiles.iter().filter_map(|(_, choice)| match choice {
        Choice::Unpinned(create) => Some(create.clone().into()),
        _ => None,
    });
    pins.collect()
}

fn missing_profile(observed: &Observed<'_>) -> Option<Outcome> {
    observed.profiles.iter().find_map(|profile| match profile {
        (Role::Instancetype, Choice::Missing(why)) => Some(Outcome::Failed("FailedFindInstancetype", why.clone())),
        (Role::Preference, Choice::Missing(why)) => Some(Outcome::Failed("FailedFindPreference", why.clone())),
        _ => None,
    })
}

fn unused_pins<'a>(Observed { machine, pins, profiles, .. }: &'a Observed<'_>) -> impl Iterator<Item = &'a Arc<Pin>> {
    let may_need = |pin: &Pin| {
        profiles.iter().any(|(_, choice)| match choice {
            Choice::None => false,
            Choice::Pinned(reference, _) => *reference.controller_revision_ref.name == *pin.metadata.name,
            Choice::Unpinned(_) | Choice::Missing(_) => true,
        })
    };
    let own = pins.iter().filter(|pin| pin.profile.is_some() && pin.metadata.is_controlled_by(&machine.metadata));
    own.filter(move |pin| !may_need(pin))
}

fn start(observed: &Observed<'_>, decision: &Decision, now: Timestamp) -> Vec<Action> {
    let report = |outcome| status::report(observed, decision, outcome, now);
    let retry_after = decision.start_failure.as_ref().map(|failure| failure.retry_after_timestamp);
    if let Some(wait) = retry_after.and_then(|moment| backoff::until(moment, now)) {
        return [report(Outcome::Nothing), vec![Action::RecheckAfter(wait)]].concat();
    }
    if observed.namesake.is_some() {
        return report(Outcome::Failed("FailedCreate", "Another VirtualMachineInstance has this name".into()));
    }
    let meta = &observed.machine.metadata;
    let paused = decision.requests.iter().any(|request| request.data.get("paused") == Some("true"));
    match template::render(observed, paused) {
        Ok(instance) => {
            let message = format!("Started the virtual machine by creating the instance {}", meta.name);
            let create = Write::create(Instance::RESOURCE, &meta.namespace, instance);
            let create = create.announcing(Event::normal("SuccessfulCreate", message));
            [vec![create.into()], report(Outcome::Started)].concat()
        }
        Err(conflict) => report(Outcome::Failed("FailedCreate", conflict)),
    }
}

fn stop(Instance { metadata, .. }: &Instance) -> Action {
    let message = format!("Stopped the virtual machine by deleting the instance {}", metadata.name);
    // Not if it has been released from its machine meanwhile.
    let options = json!({"preconditions": {"resourceVersion": metadata.resource_version.to_string()}});
    Write::delete_with(Instance::RESOURCE, metadata, options)
        .announcing(Event::normal("SuccessfulDelete", message))
        .into()
}
