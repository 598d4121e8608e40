//! Writes to an application's objects.

use serde_json::{Value, json};
use skerry_kinds::toolkit::Json;
use skerry_reconcile::{Api, ApiError, Key, Patch, Reply, Resource};
use skerry_schema::{Schema, model::Type};
use skerry_tree::{Live, LiveObject};

use crate::desired::Desired;
use crate::diff::{Ignored, LAST_APPLIED, three_way};
use crate::secrets::without_values;

/// Holds a running hook, so that a short time to live cannot remove it before its outcome is read.
pub const HOOK_FINALIZER: &str = "argocd.argoproj.io/hook-finalizer";
/// How often a write starts again because another came between its read and itself.
const ATTEMPTS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    ThreeWay,
    ServerSide,
    Replace,
}

pub struct Write<'a> {
    pub resource: &'a Resource,
    pub desired: &'a Desired,
    pub method: Method,
    /// The parts of the live object that stay as they are.
    pub kept: &'a Ignored<'a>,
    pub is_dry_run: bool,
}

pub struct Attempt {
    /// Null if there was no object.
    pub before: Value,
    pub proposed: Value,
    pub answer: Result<Written, ApiError>,
}

pub struct Written {
    pub object: Value,
    pub warnings: Vec<String>,
}

pub struct Objects {
    pub api: Api,
    pub live: Live,
}

impl Objects {
    /// Null for an object that is absent.
    pub async fn read(&self, resource: &Resource, key: &Key, with_managed_fields: bool) -> Result<Value, ApiError> {
        let query = if with_managed_fields { "?showManagedFields=true" } else { "" };
        match self.api.get_path(&format!("{}{query}", resource.object_path(key)), "application/json").await {
            Err(error) if error.is_not_found() => Ok(Value::Null),
            reply => reply?.parse(),
        }
    }

    /// Creates or changes an object. The cache holds the result when this returns.
    pub async fn write(&self, write: &Write<'_>) -> Result<Attempt, ApiError> {
        let mut attempt = self.attempt(write).await?;
        for _ in 1..ATTEMPTS {
            if !attempt.answer.as_ref().is_err_and(|error| error.code() == Some(409)) {
                break;
            }
            attempt = self.attempt(write).await?;
        }
        if let (Ok(written), false) = (&attempt.answer, write.is_dry_run) {
            self.live.reached(&write.desired.id, resource_version(&written.object)).await;
        }
        Ok(attempt)
    }

    async fn attempt(&self, write: &Write<'_>) -> Result<Attempt, ApiError> {
        let (resource, key) = (write.resource, write.desired.id.key());
        let api = if write.is_dry_run { self.api.dry_run() } else { self.api.clone() };
        let before = self.read(resource, &key, write.kept.needs_managed_fields()).await?;
        let proposed = propose(write, &before);
        let reply = match write.method {
            Method::ServerSide => api.patch(resource, &key, &Patch::Apply(proposed.clone())).await,
            _ if before.is_null() => api.create(resource, &key.namespace, &proposed).await,
            _ if proposed == before => {
                let answer = Ok(Written { object: before.clone(), warnings: Vec::new() });
                return Ok(Attempt { before, proposed, answer });
            }
            _ => api.replace(resource, &key, "", &proposed).await,
        };
        let written = |reply: Reply| Ok(Written { object: reply.parse()?, warnings: reply.warnings });
        Ok(Attempt { before, proposed, answer: reply.and_then(written) })
    }

    /// Deletes this very object, and waits until the cache knows.
    pub async fn delete(&self, object: &LiveObject, propagation: &str) -> Result<(), ApiError> {
        self.release(object).await?;
        let options = json!({"propagationPolicy": propagation, "preconditions": {"uid": object.meta.uid}});
        match self.api.delete(&object.resource, &object.meta.key(), &options).await {
            Err(error) if !error.is_not_found() && !error.is_conflict() => return Err(error),
            _ => self.live.saw_deletion(&object.id, &object.meta.uid).await,
        }
        Ok(())
    }

    /// Takes [`HOOK_FINALIZER`] off an object that has it.
    pub async fn release(&self, object: &LiveObject) -> Result<(), ApiError> {
        if !object.meta.has_finalizer(HOOK_FINALIZER) {
            return Ok(());
        }
        let patch = Patch::Strategic(json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [HOOK_FINALIZER]}}));
        match self.api.patch(&object.resource, &object.meta.key(), &patch).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn release_hooks(&self, instance: &str) -> Result<(), ApiError> {
        for object in self.live.tracked(instance) {
            self.release(&object).await?;
        }
        Ok(())
    }
}

pub fn resource_version(object: &Value) -> u64 {
    object.text("metadata.resourceVersion").parse().unwrap_or_default()
}

fn propose(write: &Write<'_>, live: &Value) -> Value {
    let desired = write.desired;
    let mut object = desired.to_value();
    if write.method == Method::ThreeWay {
        let applied = format!("{}\n", without_values(object.clone()));
        object["metadata"]["annotations"][LAST_APPLIED] = applied.into();
    }
    if live.is_null() {
        let finishes = matches!((&*desired.id.group, &*desired.id.kind), ("batch", "Job") | ("", "Pod"));
        if finishes && desired.annotations().is_hook() {
            let own = object.list("metadata.finalizers").iter().cloned();
            object.set("metadata.finalizers", own.chain([HOOK_FINALIZER.into()]).collect::<Value>());
        }
        return object;
    }
    match write.method {
        Method::ThreeWay => object = merged(desired, &object, live),
        Method::Replace => object.set("metadata.resourceVersion", live.at("metadata.resourceVersion").clone()),
        Method::ServerSide => {}
    }
    write.kept.keep_live(live, &mut object);
    object
}

fn merged(desired: &Desired, object: &Value, live: &Value) -> Value {
    let last = live.at("metadata.annotations")[LAST_APPLIED].as_str().and_then(|text| serde_json::from_str(text).ok());
    let mut last: Value = last.unwrap_or_default();
    // These are the server's, whatever an earlier manifest said.
    ["status", "metadata.resourceVersion", "metadata.uid"].iter().for_each(|path| drop(last.unset(path)));
    let (group, version) = desired.manifest.group_version();
    let schema = Schema::builtin(group, version, &desired.id.kind);
    let mut merged = live.clone();
    three_way(schema.as_ref().map_or(&Type::Raw, Schema::root), &last, object, &mut merged);
    merged
}
