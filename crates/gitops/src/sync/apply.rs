//! Applying one object, and reading a hook's outcome.

use skerry_kinds::toolkit::Json;
use skerry_reconcile::ApiError;
use skerry_tree::{HealthStatus, ObjectId, health};

use crate::annotations::Options;
use crate::desired::Desired;
use crate::diff::Ignored;
use crate::model::Phase;
use crate::objects::{Attempt, Method, Write};
use crate::secrets::scrub;
use crate::{Application, Delivery, NAMESPACE};

impl Delivery {
    /// Says what happened, as kubectl would. With `force`, an object that cannot be changed is made anew.
    pub(crate) async fn apply(
        &self,
        app: &Application,
        desired: &Desired,
        options: Options<'_>,
        force: bool,
        is_dry_run: bool,
    ) -> Result<String, String> {
        let mut attempt = self.write(app, desired, options, is_dry_run).await?;
        let is_forced = force || options.for_object(desired.annotations()).is_on("Force");
        let is_immutable = attempt.answer.as_ref().is_err_and(|error| error.code() == Some(422));
        if let Some(live) = self.live().get(&desired.id).filter(|_| is_forced && is_immutable && !is_dry_run) {
            self.check_as_new(desired, desired.id.clone()).await?;
            self.0.objects.delete(&live, "Background").await.map_err(|error| complaint(desired, &error))?;
            attempt = self.write(app, desired, options, false).await?;
        }
        let written = attempt.answer.map_err(|error| complaint(desired, &error))?;
        let verb = match &attempt.before {
            before if before.is_null() => "created",
            before if is_dry_run && *before == written.object => "unchanged",
            before
                if !is_dry_run
                    && before.at("metadata.resourceVersion") == written.object.at("metadata.resourceVersion") =>
            {
                "unchanged"
            }
            _ => "configured",
        };
        let ObjectId { group, kind, name, .. } = &desired.id;
        let dot = if group.is_empty() { "" } else { "." };
        let mut message = format!("{}{dot}{group}/{name} {verb}", kind.to_lowercase());
        for warning in written.warnings {
            let text = warning.split_once(" - ").and_then(|(_, quoted)| serde_json::from_str(quoted).ok());
            message += &format!(". Warning: {}", text.unwrap_or(warning));
        }
        Ok(if is_dry_run { message + " (dry run)" } else { message })
    }

    /// Has the server judge the manifest, and changes nothing. Refusals that earlier tasks may lift do not count.
    pub(super) async fn check(
        &self,
        app: &Application,
        desired: &Desired,
        options: Options<'_>,
        force: bool,
    ) -> Result<(), String> {
        let own = options.for_object(desired.annotations());
        if desired.brings_definition || (desired.resource.is_none() && own.is_on("SkipDryRunOnMissingResource")) {
            return Ok(());
        }
        if force || own.is_on("Force") || desired.annotations().is_hook() {
            return self.check_as_new(desired, desired.id.clone()).await;
        }
        match self.write(app, desired, options, true).await?.answer {
            // The namespace is still to come, and any other serves to validate.
            Err(error) if error.is_not_found() && !desired.id.namespace.is_empty() => {
                self.check_as_new(desired, ObjectId { namespace: NAMESPACE.into(), ..desired.id.clone() }).await
            }
            Err(error) if is_about_manifest(&error) => Err(complaint(desired, &error)),
            _ => Ok(()),
        }
    }

    async fn check_as_new(&self, desired: &Desired, id: ObjectId) -> Result<(), String> {
        let (resource, placed) =
            (desired.resource.as_ref().ok_or_else(|| unknown_kind(desired))?, Desired { id, ..desired.clone() });
        match self.0.objects.api.dry_run().create(resource, &placed.id.namespace, &placed.to_value()).await {
            // The object that is to be replaced still holds its addresses and ports.
            Err(error) if is_about_manifest(&error) && !error.message().contains("already allocated") => {
                Err(complaint(desired, &error))
            }
            _ => Ok(()),
        }
    }

    async fn write(
        &self,
        app: &Application,
        desired: &Desired,
        options: Options<'_>,
        is_dry_run: bool,
    ) -> Result<Attempt, String> {
        let (resource, options) = (
            desired.resource.as_ref().ok_or_else(|| unknown_kind(desired))?,
            options.for_object(desired.annotations()),
        );
        let method = match () {
            () if options.is_on("Replace") => Method::Replace,
            () if options.is_on("ServerSideApply") => Method::ServerSide,
            () => Method::ThreeWay,
        };
        let rules = if options.is_on("RespectIgnoreDifferences") { &app.spec.ignore_differences[..] } else { &[] };
        let write = Write { resource, desired, method, kept: &Ignored::new(rules, desired), is_dry_run };
        self.0.objects.write(&write).await.map_err(|error| complaint(desired, &error))
    }

    /// A hook that finished and was then deleted still counts as finished.
    pub(crate) async fn hook_outcome(&self, hook: &Desired) -> Result<(Phase, String), ApiError> {
        let Some(resource) = &hook.resource else { return Ok((Phase::Failed, unknown_kind(hook))) };
        let mut object = self.0.objects.read(resource, &hook.id.key(), false).await?;
        let is_deleted = object.unset("metadata.deletionTimestamp").is_some() || object.is_null();
        Ok(match health(&object).map(|health| (health.status, health.message)) {
            Some((HealthStatus::Healthy, message)) => (Phase::Succeeded, message),
            Some((HealthStatus::Degraded | HealthStatus::Unknown, message)) => (Phase::Failed, message),
            _ if is_deleted => (Phase::Failed, "the hook was deleted before it finished".into()),
            Some((_, message)) => (Phase::Running, message),
            None => (Phase::Succeeded, String::new()),
        })
    }
}

fn is_about_manifest(error: &ApiError) -> bool {
    matches!(error.code(), Some(400 | 413 | 422))
}

fn unknown_kind(desired: &Desired) -> String {
    let manifest = &desired.manifest;
    format!("{}: the server does not serve {} in {}", manifest.file, manifest.kind, manifest.api_version)
}

pub fn complaint(desired: &Desired, error: &ApiError) -> String {
    format!("{}: {}", desired.manifest.file, scrub(error.message(), &desired.manifest.to_value()))
}
