//! Gathers what a guest is made of, while its pod's sandbox and volumes are being made.

use futures::future::try_join_all;
use skerry_images::Image;
use skerry_qemu::spec::Instance;
use skerry_qemu::{Accelerator, Host};
use skerry_reconcile::{Event, Key};

use super::INSTANCES;
use crate::context::Context;
use crate::pod::container::{BAD_CONFIG, CREATE_FAILED};
use crate::pod::spec::PullPolicy;
use crate::pod::{Pod, Problem, image};

pub struct Materials {
    pub(super) host: Host,
    pub(super) accelerator: Accelerator,
    pub(super) instance: Instance,
    /// By the name that the instance uses.
    pub(super) images: Vec<(String, Image)>,
}

impl Materials {
    pub async fn gather(
        context: &Context,
        pod: &Pod,
        key: &Key,
        report: &(dyn Fn(Event) + Sync),
    ) -> Result<Self, Problem> {
        let announce = |problem: &Problem| report(Event::warning("Failed", problem.message.clone()));
        let host = Host::find().map_err(|error| Problem::new(CREATE_FAILED, error)).inspect_err(announce)?;
        let contents = async {
            let instance = read_instance(context, pod, key).await.inspect_err(announce)?;
            let fetches = image_requests(&instance).into_iter().map(|request| async move {
                image::fetch(context, pod, &request, report).await.map(|image| (request.name, image))
            });
            Ok::<_, Problem>((try_join_all(fetches).await?, instance))
        };
        let (accelerator, contents) = tokio::join!(skerry_qemu::accelerator(&host), contents);
        let (images, instance) = contents?;
        Ok(Self { accelerator: accelerator.clone(), host, instance, images })
    }
}

async fn read_instance(context: &Context, pod: &Pod, key: &Key) -> Result<Instance, Problem> {
    let problem = |why: &str| Problem::new(BAD_CONFIG, format!("cannot read VirtualMachineInstance {key}: {why}"));
    let reply = context.api.get(&INSTANCES, key).await;
    let instance: Instance = reply.and_then(|reply| reply.parse()).map_err(|error| problem(&error.message()))?;
    match pod.meta.controller().is_some_and(|owner| *owner.uid == instance.metadata.uid) {
        true => Ok(instance),
        false => Err(problem("the pod belongs to an earlier one of that name")),
    }
}

/// One for each image, however often the instance names it.
fn image_requests(instance: &Instance) -> Vec<image::Request> {
    let disks = instance.spec.volumes.iter().flat_map(|volume| &volume.container_disk);
    let kernel = instance.spec.domain.firmware.kernel_boot.iter().flat_map(|boot| &boot.container);
    let named = disks.map(|disk| (&disk.image, &disk.image_pull_policy));
    let mut requests: Vec<image::Request> = Vec::new();
    for (name, policy) in named.chain(kernel.map(|kernel| (&kernel.image, &kernel.image_pull_policy))) {
        let policy = match policy.as_deref() {
            Some("Always") => PullPolicy::Always,
            Some("Never") => PullPolicy::Never,
            _ => PullPolicy::IfNotPresent,
        };
        match requests.iter_mut().find(|request| request.name == *name) {
            Some(request) if policy == PullPolicy::Always => request.policy = policy,
            Some(_) => {}
            None => requests.push(image::Request { name: name.clone(), policy }),
        }
    }
    requests
}
