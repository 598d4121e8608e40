//! Gets a container's image, as its pull policy says.

use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Secret;
use skerry_images::{Credential, Image, Reference};
use skerry_reconcile::{Event, Key, Resource};

use super::spec::{Pod, PullPolicy};
use super::state::Problem;
use crate::context::Context;
use crate::vm;

pub const PULL_FAILED: &str = "ErrImagePull";
const NEVER_PULL: &str = "ErrImageNeverPull";

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub name: String,
    pub policy: PullPolicy,
}

/// What a run is made from.
pub enum Fetched {
    Image(Box<Image>),
    Guest(Box<vm::Materials>),
}

pub async fn fetch_for(
    context: &Context,
    pod: &Pod,
    index: usize,
    report: &(dyn Fn(Event) + Sync),
) -> Result<Fetched, Problem> {
    let container = pod.container(index);
    let request = Request { name: container.image.clone(), policy: container.image_pull_policy };
    Ok(match vm::instance_of(pod, index) {
        Some(instance) => Fetched::Guest(Box::new(vm::Materials::gather(context, pod, &instance, report).await?)),
        None => Fetched::Image(Box::new(fetch(context, pod, &request, report).await?)),
    })
}

pub async fn fetch(
    context: &Context,
    pod: &Pod,
    request: &Request,
    report: &(dyn Fn(Event) + Sync),
) -> Result<Image, Problem> {
    let found = find(context, pod, request, report).await;
    found.map_err(|problem| Problem { image: Some(request.clone()), ..problem })
}

async fn find(
    context: &Context,
    pod: &Pod,
    Request { name, policy }: &Request,
    report: &(dyn Fn(Event) + Sync),
) -> Result<Image, Problem> {
    let refuse = |event, reason, message: String| {
        report(Event::warning(event, message.clone()));
        Problem::new(reason, message)
    };
    let reference: Reference = name.parse().map_err(|error| {
        refuse("InspectFailed", "InvalidImageName", format!("Failed to parse the image name {name:?}: {error}"))
    })?;
    let present = context.images.get(&reference).map_err(|error| {
        refuse("InspectFailed", "ImageInspectError", format!("Failed to inspect image {name:?}: {error}"))
    })?;
    match (policy, present) {
        (PullPolicy::IfNotPresent | PullPolicy::Never, Some(image)) => {
            report(Event::normal("Pulled", format!("Container image {name:?} already present on machine")));
            Ok(image)
        }
        (PullPolicy::Never, None) => Err(refuse(
            NEVER_PULL,
            NEVER_PULL,
            format!("Container image {name:?} is not present with pull policy of Never"),
        )),
        _ => pull(context, pod, name, &reference, report).await,
    }
}

async fn pull(
    context: &Context,
    pod: &Pod,
    name: &str,
    reference: &Reference,
    report: &(dyn Fn(Event) + Sync),
) -> Result<Image, Problem> {
    let mut credentials = Vec::new();
    for secret in pod.spec.image_pull_secrets.iter().filter(|secret| !secret.name.is_empty()) {
        match read_credentials(context, &Key::new(&pod.meta.namespace, &secret.name)).await {
            Ok(found) => credentials.extend(found),
            Err(why) => {
                let message = format!("Pulling without the image pull secret {:?}: {why}", secret.name);
                report(Event::warning("FailedToRetrieveImagePullSecret", message));
            }
        }
    }
    report(Event::normal("Pulling", format!("Pulling image {name:?}")));
    let began = Instant::now();
    let image = context.images.pull(reference, &credentials).await.map_err(|error| {
        report(Event::warning("Failed", format!("Failed to pull image {name:?}: {error}")));
        Problem::new(PULL_FAILED, error)
    })?;
    let (took, size) = (Duration::from_millis(began.elapsed().as_millis() as u64), image.size);
    report(Event::normal(
        "Pulled",
        format!("Successfully pulled image {name:?} in {took:?}. Image size: {size} bytes."),
    ));
    Ok(image)
}

async fn read_credentials(context: &Context, key: &Key) -> Result<Vec<Credential>, String> {
    let reply = context.api.get(&Resource::of::<Secret>(), key).await;
    let data =
        reply.and_then(|reply| reply.parse::<Secret>()).map_err(|error| error.message())?.data.unwrap_or_default();
    Credential::from_secret(data.iter().map(|(key, value)| (key.as_str(), &*value.0))).map_err(|e| e.to_string())
}

/// Whether importing the image would solve this problem.
pub fn import_would_help(request: &Request, problem: &Problem) -> bool {
    [PULL_FAILED, NEVER_PULL].contains(&problem.reason) && request.policy != PullPolicy::Always
}

/// Waits until the image is in the store. Where that cannot be watched, the back-off finds it.
pub async fn imported(context: &Context, name: &str) {
    match name.parse() {
        Ok(reference) if context.images.wait_for(&reference).await.is_ok() => {}
        _ => std::future::pending().await,
    }
}
