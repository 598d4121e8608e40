//! A cluster on this machine's network that runs `examples/`, and leaves nothing behind.

use std::env;
use std::path::Path;

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use skerry_e2e::{BUSYBOX, Cluster, Image, Isolation, Layer, Sandbox, guest};

const URLS: [&str; 3] = ["http://localhost/", "http://legacy.localhost/", "http://vm.localhost/"];

pub fn run(skerry: &Path) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGCHLD])?;
    println!("Starting a cluster");
    let mut cluster = Cluster::launch(Sandbox::new(Isolation::SharedNetwork, skerry)?, "skerry server")?;
    println!("Deploying examples/");
    deploy(&cluster)?;
    print_guide(&cluster)?;
    while signals.forever().next() == Some(SIGCHLD) {
        ensure!(cluster.server.is_running(), "the server ended:\n{}", cluster.server.output());
    }
    println!("\nRemoving the cluster");
    Ok(())
}

fn deploy(cluster: &Cluster) -> Result<()> {
    let examples = skerry_e2e::workspace().join("examples");
    let busybox = Image::busybox()?;
    cluster.import(BUSYBOX, &busybox)?;
    cluster.import("localhost/hello:1", &busybox.with(Layer::default().copy(&examples.join("hello"), "www")?))?;
    cluster.import(guest::DISK, &guest::disk()?)?;
    std::os::unix::fs::symlink(examples, cluster.path("examples"))?;
    cluster.try_run("kubectl apply -f examples/ && kubectl rollout status deployment")?;
    cluster.try_run("kubectl wait vm --all --for condition=Ready --timeout 55s")?;
    for url in URLS {
        cluster
            .try_run(&format!("curl --silent --show-error --fail --noproxy '*' --retry 5 --retry-all-errors {url}"))?;
    }
    Ok(())
}

fn print_guide(cluster: &Cluster) -> Result<()> {
    let kubeconfig = cluster.path("kubeconfig");
    // The server's own copy is root's alone; this one is for whoever called sudo.
    cluster.try_run(r#"install -m 600 -o "${SUDO_UID:-0}" "$KUBECONFIG" kubeconfig"#)?;
    let [hello, legacy, vm] = URLS;
    let sudo = if env::var_os("SUDO_UID").is_some() { "sudo " } else { "" };
    println!(
        "
{pods}

Open
  {hello:26} examples/hello.yaml
  {legacy:26} examples/legacy.yaml, in extensions/v1beta1
  {vm:26} examples/vm.yaml, a virtual machine

Use the cluster from another terminal
  export KUBECONFIG={kubeconfig} PATH={bin}:$PATH
  kubectl scale deployment hello --replicas 5
  {sudo}{bin}/skerry image list --data-dir {data}

The server's log is {log}. Ctrl-C removes the cluster.",
        pods = cluster.try_run("kubectl get pods")?,
        kubeconfig = kubeconfig.display(),
        bin = cluster.path("bin").display(),
        data = cluster.path("data").display(),
        log = cluster.server.log().display(),
    );
    Ok(())
}
