//! Checks the codecs against the `GROUP.VERSION.KIND.{json,yaml,pb}` fixtures of k8s.io/api's `testdata/HEAD`.
//!
//! Usage: `cargo run -p skerry-schema --example fixtures -- FOLDER`

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use skerry_schema::Schema;
use skerry_schema::codec::{json, protobuf, yaml};

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).context("name the folder of fixtures")?;
    let (mut passed, mut failed, mut unknown) = (0, 0, 0);
    for entry in fs::read_dir(&folder).with_context(|| format!("cannot list {}", folder.display()))? {
        let path = entry?.path();
        let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".pb")) else { continue };
        let [kind, version, group] = name.rsplitn(3, '.').collect::<Vec<_>>()[..] else { continue };
        let group = if group == "core" { "" } else { group };
        let schema = Schema::builtin(group, version, kind).or_else(|| Schema::builtin("meta.k8s.io", "v1", kind));
        match schema.map(|schema| check(&schema, &path)) {
            None => unknown += 1,
            Some(Ok(())) => passed += 1,
            Some(Err(error)) => {
                eprintln!("{name}: {error:#}");
                failed += 1;
            }
        }
    }
    println!("{passed} passed, {failed} failed, {unknown} of versions that are not built in");
    ensure!(failed == 0 && passed > 0, "the fixtures do not pass");
    Ok(())
}

fn check(schema: &Schema, path: &Path) -> Result<()> {
    let upstream = fs::read(path)?;
    let value = json::decode(&fs::read(path.with_extension("json"))?)?.value;
    ensure!(yaml::decode(&fs::read(path.with_extension("yaml"))?)?.value == value, "YAML reads differently");

    let mut normalized = value.clone();
    let pruned = schema.normalize(&mut normalized)?;
    ensure!(normalized == value, "normalizing changes it, and prunes {pruned:?}");

    let name = |key| value[key].as_str().unwrap_or_default();
    let written = protobuf::encode(schema, name("apiVersion"), name("kind"), &value)?;
    ensure!(written == upstream, "protobuf is written differently");
    if name("kind").is_empty() {
        // A WatchEvent names no kind, since it travels only as a frame.
        let frame = protobuf::encode_watch_event(name("type"), value["object"].to_string().as_bytes());
        ensure!(upstream.windows(frame.len() - 4).any(|part| *part == frame[4..]), "the frame is written differently");
    } else {
        ensure!(protobuf::decode(&upstream)? == value, "protobuf reads differently");
    }
    Ok(())
}
