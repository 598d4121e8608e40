//! Turns a container of a pod into a task of the runtime, and back into nothing.

use std::net::Ipv4Addr;

use skerry_images::{Image, ImageConfig};
use skerry_runtime::{Capabilities, ContainerSpec, Limits, Mount, Stdio, Task, TaskId, UserSpec, files};

use super::env::{Environment, Sources};
use super::spec::{Container, Pod};
use super::state::{Note, Problem};
use super::volume::{self, PodDir};
use super::{sandbox, support};
use crate::Error;
use crate::context::Context;

pub const BAD_CONFIG: &str = "CreateContainerConfigError";
const CREATE_FAILED: &str = "CreateContainerError";

/// What a run needs beside its spec.
pub struct Ingredients {
    pub image: Image,
    pub address: Ipv4Addr,
    pub volumes: PodDir,
    pub note: Note,
}

pub async fn start(context: &Context, pod: &Pod, index: usize, with: Ingredients) -> Result<Task, Problem> {
    let (container, Ingredients { image, address, volumes, note }) = (pod.container(index), with);
    let unsupported = support::blocking(pod, container);
    if !unsupported.is_empty() {
        return Err(Problem::new(BAD_CONFIG, format!("Skerry does not support {}", unsupported.join(", "))));
    }
    let mut environment = environment(context, pod, container, address).await?;
    let mounts = mounts(context, pod, container, &volumes, &mut environment).await;
    let mounts = mounts.map_err(|error| Problem::new(BAD_CONFIG, error))?;
    let spec = describe(context, pod, container, &image, environment, mounts)?;
    let _turn = context.launches.acquire().await;
    let id = TaskId::random();
    let launch = async {
        let (images, owner) = (context.images.clone(), id.clone());
        files::blocking(move || images.pin(owner.as_str(), &image)).await?;
        Ok::<_, Error>(context.runtime.run(id.clone(), spec, serde_json::json!(note)).await?)
    };
    match launch.await {
        Ok(task) => Ok(task),
        Err(error) => Err(Problem::new(CREATE_FAILED, unpin(context, &id).await.err().unwrap_or(error))),
    }
}

/// Frees all that an ended run holds but its log.
pub async fn release(context: &Context, task: &Task) -> Result<(), Error> {
    task.release().await?;
    unpin(context, task.id()).await
}

pub async fn remove(context: &Context, task: &Task) -> Result<(), Error> {
    task.remove().await?;
    unpin(context, task.id()).await
}

async fn unpin(context: &Context, id: &TaskId) -> Result<(), Error> {
    let (images, owner) = (context.images.clone(), id.clone());
    Ok(files::blocking(move || images.unpin(owner.as_str())).await?)
}

pub fn base_environment(context: &Context) -> Environment {
    Environment::new(Ipv4Addr::from_bits(context.network.config().service_cidr.network().to_bits() + 1))
}

async fn environment(
    context: &Context,
    pod: &Pod,
    container: &Container,
    address: Ipv4Addr,
) -> Result<Environment, Problem> {
    let mut sources = Sources::new(pod, &context.capacity, context.network.node_address(), address);
    sources.fetch(&context.api, container).await.map_err(|error| Problem::new(BAD_CONFIG, error))?;
    let mut environment = base_environment(context);
    sources.fill(container, &mut environment).map_err(|error| Problem::new(BAD_CONFIG, error))?;
    Ok(environment)
}

async fn mounts(
    context: &Context,
    pod: &Pod,
    container: &Container,
    volumes: &PodDir,
    environment: &mut Environment,
) -> Result<Vec<Mount>, volume::Error> {
    let standard = sandbox::mounts(&sandbox::of(context, pod), container.security_context.read_only_root_filesystem);
    let requests = volume::requests(volumes, pod, container, environment)?;
    volumes.change(move || volume::mounts(requests, standard)).await
}

fn describe(
    context: &Context,
    pod: &Pod,
    container: &Container,
    image: &Image,
    mut environment: Environment,
    mounts: Vec<Mount>,
) -> Result<ContainerSpec, Problem> {
    let (sandbox, security) = (sandbox::of(context, pod), &container.security_context);
    let directories = [container.working_dir.as_str(), &image.config.working_dir, "/"];
    let working_dir = directories.into_iter().find(|dir| !dir.is_empty()).unwrap_or_default();
    Ok(ContainerSpec {
        layers: image.layers.clone(),
        args: command_line(container, &image.config, &mut environment)?,
        env: environment.over_image(&image.config.env, &sandbox::hostname(pod)),
        working_dir: format!("/{}", working_dir.trim_start_matches('/')),
        user: user(pod, container, &image.config.user)?,
        mounts,
        limits: limits(pod, container, context.capacity.memory.unsigned_abs()),
        capabilities: Capabilities::adjusted(&security.capabilities.add, &security.capabilities.drop)
            .map_err(|error| Problem::new(BAD_CONFIG, error))?,
        read_only_root: security.read_only_root_filesystem,
        no_new_privileges: security.allow_privilege_escalation == Some(false),
        host_pid: pod.spec.host_pid,
        stdio: Stdio { stdin: container.stdin, stdin_once: container.stdin_once, tty: container.tty },
        sandbox,
    })
}

/// A command replaces both the image's entry point and its arguments.
fn command_line(container: &Container, image: &ImageConfig, env: &mut Environment) -> Result<Vec<String>, Problem> {
    let mut expand = |texts| env.expand_all(texts).map_err(|error| Problem::new(BAD_CONFIG, error));
    let line = match (expand(&container.command)?, expand(&container.args)?) {
        (command, args) if !command.is_empty() => [command, args],
        (_, args) if !args.is_empty() => [image.entrypoint.clone(), args],
        _ => [image.entrypoint.clone(), image.cmd.clone()],
    };
    Some(line.concat())
        .filter(|line| !line.is_empty())
        .ok_or_else(|| Problem::new(CREATE_FAILED, "no command specified"))
}

fn user(pod: &Pod, container: &Container, image_user: &str) -> Result<UserSpec, Problem> {
    let (own, shared) = (&container.security_context, &pod.spec.security_context);
    let (image_user, image_group) = image_user.split_once(':').unwrap_or((image_user, ""));
    let given = |part: &str| (!part.is_empty()).then(|| part.to_owned());
    let uid = own.run_as_user.or(shared.run_as_user);
    let user = uid.map(|uid| uid.to_string()).or_else(|| given(image_user));
    if own.run_as_non_root.or(shared.run_as_non_root) == Some(true) {
        let refuse = |why| Err(Problem::new(BAD_CONFIG, format!("container has runAsNonRoot and {why}")));
        match user.as_deref().unwrap_or("0").parse::<u32>() {
            Ok(0) if uid.is_some() => return refuse("runAsUser is 0".to_owned()),
            Ok(0) => return refuse("image will run as root".to_owned()),
            Err(_) => return refuse(format!("image has non-numeric user ({image_user})")),
            Ok(_) => {}
        }
    }
    let gid = own.run_as_group.or(shared.run_as_group);
    Ok(UserSpec {
        user,
        group: gid.map(|gid| gid.to_string()).or_else(|| given(image_group).filter(|_| uid.is_none())),
        extra_groups: shared.fs_group.iter().chain(&shared.supplemental_groups).copied().collect(),
        ignore_memberships: shared.supplemental_groups_policy == "Strict",
    })
}

fn limits(pod: &Pod, container: &Container, machine_memory: u64) -> Limits {
    let amount = |amount: i64| u64::try_from(amount).ok().filter(|amount| *amount > 0);
    let resources = &container.resources;
    // The more memory a burstable container was promised, the later it is killed when the machine runs out.
    let per_mille = amount(resources.requests.memory).unwrap_or(0).saturating_mul(1000) / machine_memory.max(1);
    Limits {
        cpu_request_millis: amount(resources.requests.milli_cpu).unwrap_or(0),
        cpu_limit_millis: amount(resources.limits.milli_cpu),
        memory_bytes: amount(resources.limits.memory),
        oom_score_adj: match pod.status.qos_class.as_str() {
            "Guaranteed" => -997,
            "Burstable" => 1000 - per_mille.clamp(1, 997) as i32,
            _ => 1000,
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixture::pod_with;
    use super::*;

    #[test]
    fn command_and_args_override_the_image() {
        let image = ImageConfig { entrypoint: vec!["entry".into()], cmd: vec!["cmd".into()], ..ImageConfig::default() };
        for (container, line) in [
            (json!({}), "entry cmd"),
            (json!({"args": ["$(A)"]}), "entry 1"),
            (json!({"command": ["sh"]}), "sh"),
            (json!({"command": ["sh"], "args": ["x"]}), "sh x"),
        ] {
            let pod = pod_with(json!({"containers": [container]}));
            let mut environment = Environment::new(Ipv4Addr::LOCALHOST);
            environment.declare("A", "1").unwrap();
            assert_eq!(command_line(pod.container(0), &image, &mut environment).unwrap().join(" "), line);
        }
    }

    #[test]
    fn the_container_wins_over_the_pod_and_the_pod_over_the_image() {
        let non_root = || json!({"runAsNonRoot": true});
        for (shared, own, image, expected) in [
            (json!({}), json!({}), "web:logs", Some("web:logs")),
            (json!({"runAsUser": 1}), json!({}), "web:logs", Some("1:")),
            (json!({"runAsUser": 1, "runAsGroup": 3}), json!({"runAsUser": 2}), "", Some("2:3")),
            (non_root(), json!({}), "7", Some("7:")),
            (non_root(), json!({}), "", None),
            (non_root(), json!({}), "web", None),
            (non_root(), json!({"runAsUser": 0}), "7", None),
        ] {
            let pod = pod_with(json!({"securityContext": shared, "containers": [{"securityContext": own}]}));
            let user = user(&pod, pod.container(0), image).ok();
            let found = user.map(|user| format!("{}:{}", user.user.unwrap(), user.group.unwrap_or_default()));
            assert_eq!(found.as_deref(), expected);
        }
    }
}
