//! Checks the health rules against Argo CD's sample objects.
//!
//! Usage: `cargo run -p skerry-tree --example health -- FOLDER`, where `FOLDER` holds `health` and `health-kubevirt`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use skerry_kinds::toolkit::Json;
use skerry_schema::codec::yaml;
use skerry_tree::{Health, HealthStatus, HealthStatus::*, health};

/// The samples in `health` come without answers. A sample's answer is that of the first word here that its name holds.
const ANSWERS: [(Option<HealthStatus>, &[&str]); 5] = [
    (None, &["knative", "application"]),
    (Some(Degraded), &["degraded", "failed", "crashloop", "error", "backoff"]),
    (Some(Suspended), &["suspended"]),
    (Some(Progressing), &["progressing", "pending", "unassigned", "false", "deletion", "not-ready", "job-running"]),
    (Some(Progressing), &["restart-never.", "restart-never-hook", "restart-onfailure"]),
];

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).context("name the folder of samples")?);
    let mut checked = 0;
    for entry in fs::read_dir(folder.join("health"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let answer = ANSWERS.iter().find(|(_, words)| words.iter().any(|word| name.contains(word)));
        let (expected, found) = (answer.map_or(Some(Healthy), |(status, _)| *status), health(&read(&entry.path())?));
        ensure!(found.as_ref().map(|health| health.status) == expected, "{name} is {found:?}, not {expected:?}");
        checked += 1;
    }
    for kind in fs::read_dir(folder.join("health-kubevirt"))? {
        let kind = kind?.path();
        for test in read(&kind.join("health_test.yaml"))?.list("tests") {
            let path = kind.join(test.text("inputPath"));
            let mut object = read(&path)?;
            // These answers are those of the kind's own rule, which a deletion would overrule.
            object.unset("metadata.deletionTimestamp");
            let (expected, found) = (Health::deserialize(&test["healthStatus"])?, health(&object));
            ensure!(found.as_ref() == Some(&expected), "{} is {found:?}, not {expected:?}", path.display());
            checked += 1;
        }
    }
    ensure!(checked > 0, "there are no samples");
    println!("health: {checked} samples agree");
    Ok(())
}

fn read(path: &Path) -> Result<Value> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(yaml::decode(&bytes).with_context(|| format!("cannot parse {}", path.display()))?.value)
}
