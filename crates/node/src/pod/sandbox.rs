//! A pod's namespaces, its address, and the files that tell its containers of them.

use std::fs;
use std::net::Ipv4Addr;
use std::path::Path;

use serde::{Deserialize, Serialize};
use skerry_runtime::{Context as _, Mount, Namespace, Sandbox, files};

use super::spec::Pod;
use crate::context::Context;
use crate::registration::host_label;
use crate::{Error, default_name};

/// Written last, so a sandbox without it is half made.
const RECORD: &str = "sandbox.json";
const ETC_FILES: [&str; 3] = ["hostname", "hosts", "resolv.conf"];
const CLUSTER_DOMAIN: &str = "cluster.local";
const STANDARD_HOSTS: &str = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n";

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    pub address: Ipv4Addr,
}

pub fn of(context: &Context, pod: &Pod) -> Sandbox {
    let spec = &pod.spec;
    let host =
        [(Namespace::Network, spec.host_network), (Namespace::Uts, spec.host_network), (Namespace::Ipc, spec.host_ipc)];
    let own = host.into_iter().filter(|(_, uses_host)| !uses_host).map(|(namespace, _)| namespace);
    Sandbox::new(context.sandboxes_dir.join(&*pod.meta.uid), own.collect())
}

pub fn hostname(pod: &Pod) -> String {
    match pod.spec.hostname.as_str() {
        _ if pod.spec.host_network => default_name(),
        "" => host_label(&pod.meta.name).to_owned(),
        hostname => hostname.to_owned(),
    }
}

/// The mounts that every container of the pod gets.
pub fn mounts(sandbox: &Sandbox, read_only: bool) -> Vec<Mount> {
    let mount = |name| Mount::new(sandbox.dir().join(name), Path::new("/etc").join(name), read_only);
    ETC_FILES.map(mount).into()
}

pub async fn create(context: &Context, pod: &Pod) -> Result<Record, Error> {
    let (sandbox, name) = (of(context, pod), hostname(pod));
    let (unmade, uts_name) = (sandbox.clone(), name.clone());
    files::blocking(move || unmade.create(&uts_name)).await?;
    let address = match sandbox.pin(Namespace::Network) {
        Some(namespace) => context.network.attach(&pod.meta.uid, &namespace).await?,
        None => context.network.node_address(),
    };
    let hosts = (!pod.spec.host_network).then(|| hosts(pod, &name, address));
    let record = Record { id: uuid::Uuid::new_v4().simple().to_string(), address };
    files::blocking(move || {
        write_etc_files(sandbox.dir(), &name, hosts)?;
        files::write_record(&sandbox.dir().join(RECORD), &record)?;
        Ok(record)
    })
    .await
}

/// The sandbox that an earlier server made, if it is whole.
pub fn recover(context: &Context, pod: &Pod) -> Option<Record> {
    let sandbox = of(context, pod);
    let record: Record = files::read_record(&sandbox.dir().join(RECORD)).filter(|_| sandbox.is_intact())?;
    (pod.spec.host_network || context.network.address_of(&pod.meta.uid) == Some(record.address)).then_some(record)
}

pub async fn destroy(context: &Context, pod: &Pod) -> Result<(), Error> {
    context.network.detach(&pod.meta.uid).await?;
    let sandbox = of(context, pod);
    Ok(files::blocking(move || sandbox.destroy()).await?)
}

fn hosts(pod: &Pod, hostname: &str, address: Ipv4Addr) -> String {
    let full_name = match pod.spec.subdomain.as_str() {
        "" => String::new(),
        subdomain => format!("{hostname}.{subdomain}.{}.svc.{CLUSTER_DOMAIN}\t", pod.meta.namespace),
    };
    format!("{STANDARD_HOSTS}{address}\t{full_name}{hostname}\n")
}

/// A pod without `hosts` of its own is on the host's network.
fn write_etc_files(dir: &Path, hostname: &str, hosts: Option<String>) -> Result<(), skerry_runtime::Error> {
    let host_file = |path| fs::read(path).unwrap_or_default();
    // The stub resolver of systemd listens on the host's loopback, which a pod cannot reach.
    let upstream = hosts.as_ref().and_then(|_| fs::read("/run/systemd/resolve/resolv.conf").ok());
    let contents = [
        format!("{hostname}\n").into_bytes(),
        hosts.map_or_else(|| host_file("/etc/hosts"), String::into_bytes),
        upstream.unwrap_or_else(|| host_file("/etc/resolv.conf")),
    ];
    ETC_FILES.map(|name| dir.join(name)).iter().zip(contents).try_for_each(|(path, content)| {
        fs::write(path, content).context("write", path)?;
        files::set_mode(path, 0o644)
    })
}
