//! `skerry server`: starts the control plane and the node, and runs until it is told to stop.

mod applications;
mod components;
mod kubeconfig;
mod machine;
mod options;

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV4};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use skerry_apiserver::{Component, Pki, Server};
use skerry_reconcile::Informers;
use skerry_store::EmbeddedStore;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use components::{Components, client};
use machine::Machine;
pub use options::Options;
use options::Part;

/// How long a stop waits for work that cannot be interrupted, such as unpacking a layer.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

pub fn run(options: &Options, data_dir: &Path) -> anyhow::Result<()> {
    if !options.no_node {
        Machine::check()?;
    }
    let _lock = crate::data_dir::lock(data_dir)?;
    // Every watch, proxied connection and followed log holds a descriptor.
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })
        .context("cannot raise the limit of open files")?;
    let runtime = tokio::runtime::Runtime::new().context("cannot start threads")?;
    let outcome = runtime.block_on(serve(options, data_dir));
    runtime.shutdown_timeout(STOP_TIMEOUT);
    outcome
}

async fn serve(options: &Options, data_dir: &Path) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let running = async {
        let mut components = start(options, data_dir).await?;
        Err(components.failure().await)
    };
    tokio::select! {
        failure = running => failure,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}

async fn start(options: &Options, data_dir: &Path) -> anyhow::Result<Components> {
    let listener = bind(options.listen).await?;
    let (address, ranges) = (listener.local_addr()?, skerry_network::Config::default());
    let machine = if options.no_node { None } else { Some(Machine::claim(options, ranges, address).await?) };

    let pki = Pki::open(&data_dir.join("pki"))?;
    let server = Server::start(skerry_apiserver::Config {
        store: Arc::new(EmbeddedStore::open(&data_dir.join("store.redb"))?),
        pki: &pki,
        service_range: ranges.service_cidr,
        names: server_names(options, address, machine.as_ref()),
        applications: !options.disable.contains(&Part::Applications),
    })
    .await?;
    let unreachable = SocketAddrV4::new(Ipv4Addr::LOCALHOST, address.port());
    server.publish_endpoint(machine.as_ref().map_or(unreachable, Machine::api_endpoint)).await?;
    let mut components = Components::default();
    if server.has_applications() {
        applications::start(options, data_dir, &server, &mut components).await;
    }
    server.mount(skerry_console::routes(server.has_applications()));
    components.start("API", server.serve(listener));
    components.start("API's upkeep", server.upkeep());
    let (kubeconfig, url) = (data_dir.join("kubeconfig"), kubeconfig::local_url(address));
    kubeconfig::write(&kubeconfig, &url, &pki)?;

    let informers = Informers::new(client(&server, Component::Informers));
    let config =
        skerry_controllers::Config { root_ca_pem: pki.authority_pem().to_owned(), event_ttl: options.event_ttl };
    components.start(
        "controllers",
        skerry_controllers::run(client(&server, Component::Controllers), informers.clone(), config),
    );
    components.start("scheduler", skerry_scheduler::run(client(&server, Component::Scheduler), informers.clone()));
    let greeting = greeting(&url, &kubeconfig, machine.as_ref());
    if let Some(machine) = machine {
        machine.start(options, data_dir, &server, &informers, &mut components).await?;
    }
    server.set_ready();
    // A closed standard output is no reason to stop a cluster.
    let _ = std::io::stdout().write_all(greeting.as_bytes());
    Ok(components)
}

async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot serve the API on {address} (see --listen)"))
}

/// What the server's certificate is valid for.
fn server_names(options: &Options, address: SocketAddr, machine: Option<&Machine>) -> Vec<String> {
    let of_machine = machine.into_iter().flat_map(Machine::addresses).map(IpAddr::from);
    let addresses = of_machine.chain([address.ip()]).filter(|address| !address.is_unspecified());
    let names = ["localhost", "127.0.0.1", "::1"].map(String::from).into_iter();
    let host_name = Some(skerry_node::default_name()).filter(|name| name.is_ascii());
    names.chain(host_name).chain(addresses.map(|address| address.to_string())).chain(options.tls_san.clone()).collect()
}

fn greeting(url: &str, kubeconfig: &Path, machine: Option<&Machine>) -> String {
    let kubeconfig = shlex::try_quote(&kubeconfig.to_string_lossy()).map(String::from).unwrap_or_default();
    let (node, next) = match machine {
        Some(machine) => {
            (format!("with the node {} and an ingress on port {}", machine.name, machine.ingress_port()), "nodes")
        }
        None => ("without a node".to_owned(), "namespaces"),
    };
    format!(
        "Skerry is ready at {url}, {node}.\n\n    export KUBECONFIG={kubeconfig}\n    kubectl get {next}\n    \
         skerry console    # prints a link to the web console\n\n"
    )
}
