//! Measures Skerry beside its peers. `cargo xtask bench` builds and runs this; `docs/performance.md` has the method.
//!
//! Each run has a sealed sandbox, in which this program is started again: there it starts the cluster and the load.
#![forbid(unsafe_code)]

mod api;
mod cluster;
mod etcd;
mod meter;
mod objects;
mod report;
mod scenarios;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use skerry_e2e::{BUSYBOX, Image, Isolation, Sandbox, clients};

use crate::cluster::Subject;

type Figures = BTreeMap<String, f64>;

const SUITES: [&str; 6] = ["control-plane", "node", "growth", "largest", "ingress", "churn"];

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match &Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["inside", scenario, subject] => {
            let subject = if *subject == "skerry" { Subject::Skerry } else { Subject::Peer };
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            println!("{}", serde_json::to_string(&runtime.block_on(scenarios::run(scenario, subject))?)?);
            Ok(())
        }
        [skerry] => SUITES.iter().try_for_each(|suite| compare(Path::new(skerry), suite)),
        [skerry, suites @ ..] => suites.iter().try_for_each(|suite| compare(Path::new(skerry), suite)),
        [] => bail!("run `cargo xtask bench`"),
    }
}

fn compare(skerry: &Path, suite: &str) -> Result<()> {
    let run =
        |scenario, subject| measure(skerry, scenario, subject).with_context(|| format!("{scenario} of {subject}"));
    let table = match suite {
        "control-plane" => {
            report::beside("Upstream", report::CONTROL_PLANE, &run(suite, "upstream")?, &run(suite, "skerry")?)
        }
        "node" => report::beside("Upstream", report::NODE, &run(suite, "upstream")?, &run(suite, "skerry")?),
        "ingress" => report::beside("nginx", report::INGRESS, &run(suite, "nginx")?, &run(suite, "skerry")?),
        "growth" => report::growth(&run("control-plane", "skerry")?, &run(suite, "skerry")?),
        "largest" => report::alone(report::LARGEST, &run(suite, "skerry")?),
        "churn" => report::alone(report::CHURN, &run(suite, "skerry")?),
        _ => bail!("there is no suite {suite:?}; choose among {}", SUITES.join(", ")),
    };
    println!("{suite}\n\n{table}");
    Ok(())
}

fn measure(skerry: &Path, scenario: &str, subject: &str) -> Result<Figures> {
    eprintln!("Measuring {scenario} of {subject}");
    let sandbox = Sandbox::new(Isolation::Sealed, skerry)?;
    sandbox.write("busybox.tar", Image::busybox()?.docker_archive(BUSYBOX));
    let pause = Image { settings: serde_json::json!({"Cmd": ["/bin/sleep", "1000000"]}), ..Image::busybox()? };
    sandbox.write("pause.tar", pause.docker_archive("localhost/pause:1"));
    let mut command = sandbox.command(&std::env::current_exe()?.to_string_lossy());
    if subject == "upstream" {
        let programs = clients::UPSTREAM.path()?.parent().context("a program has a folder")?;
        command.env("UPSTREAM", programs).env("ETCD", etcd::path()?);
    }
    let output = command.args(["inside", scenario, subject]).stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        eprintln!("{}", sandbox.try_run("tail -n 20 *.log")?);
    }
    ensure!(output.status.success(), "it ended with {}", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}
