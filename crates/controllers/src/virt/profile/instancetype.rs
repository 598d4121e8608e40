//! What an instancetype fixes. An instance that sets the same is in conflict with it.

use serde_json::{Value, json};
use skerry_schema::Quantity;

use super::fill;

/// The fields of a spec that CPU and memory leave no room for.
const SIZES: [&str; 8] = [
    "/domain/cpu/sockets",
    "/domain/cpu/cores",
    "/domain/cpu/threads",
    "/domain/memory/guest",
    "/domain/resources/requests/cpu",
    "/domain/resources/requests/memory",
    "/domain/resources/limits/cpu",
    "/domain/resources/limits/memory",
];

pub fn apply(instancetype: &Value, preference: &Value, instance: &mut Value) -> Result<(), String> {
    if instancetype.is_null() {
        return Ok(());
    }
    let spec = &mut instance["spec"];
    let optional = [
        ("/domain/cpu/model", &instancetype["cpu"]["model"]),
        ("/nodeSelector", &instancetype["nodeSelector"]),
        ("/schedulerName", &instancetype["schedulerName"]),
    ];
    let fixed = SIZES.into_iter().chain(optional.iter().filter(|(_, value)| !value.is_null()).map(|(path, _)| *path));
    let conflicts = fixed.filter(|path| spec.pointer(path).is_some_and(|value| value != 0 && value != ""));
    let conflicts: Vec<_> = conflicts.map(|path| format!("spec.template.spec{}", path.replace('/', "."))).collect();
    if !conflicts.is_empty() {
        return Err(format!("VM field(s) {} conflicts with selected instance type", conflicts.join(", ")));
    }
    for (path, value) in optional {
        fill(spec, &path.split('/').skip(1).collect::<Vec<_>>(), value);
    }
    let counts = topology(instancetype["cpu"]["guest"].as_u64().unwrap_or(1), preference)?;
    for (level, count) in ["sockets", "cores", "threads"].into_iter().zip(counts) {
        spec["domain"]["cpu"][level] = json!(count);
    }
    let memory = &instancetype["memory"];
    fill(spec, &["domain", "memory", "guest"], &memory["guest"]);
    if let (Some(percent @ 1..=100), Ok(guest)) =
        (memory["overcommitPercent"].as_i64(), Quantity::from_value(&memory["guest"]))
    {
        let bytes = i64::try_from(guest.to_units() * i128::from(100 - percent) / 100).unwrap_or(i64::MAX);
        spec["domain"]["resources"]["requests"]["memory"] = json!(Quantity::from_bytes(bytes));
    }
    for (key, value) in instancetype["annotations"].as_object().into_iter().flatten() {
        fill(instance, &["metadata", "annotations", key], value);
    }
    Ok(())
}

/// Sockets, cores and threads.
fn topology(cpus: u64, preference: &Value) -> Result<[u64; 3], String> {
    let preferred = preference["cpu"]["preferredCPUTopology"].as_str().unwrap_or_default().to_lowercase();
    match preferred.trim_start_matches("prefer") {
        "cores" => Ok([1, cpus, 1]),
        "threads" => Ok([1, 1, cpus]),
        "spread" if cpus > 1 => spread(cpus, preference),
        _ => Ok([cpus, 1, 1]),
    }
}

fn spread(cpus: u64, preference: &Value) -> Result<[u64; 3], String> {
    let options = &preference["cpu"]["spreadOptions"];
    let ratio = options["ratio"].as_u64().or(preference["preferSpreadSocketToCoreRatio"].as_u64());
    let ratio = ratio.filter(|ratio| *ratio > 0).unwrap_or(2);
    let across = options["across"].as_str().unwrap_or("SocketsCores");
    let counts = match across {
        "CoresThreads" => [1, cpus / ratio, ratio],
        "SocketsCoresThreads" => [cpus / 2 / ratio, ratio, 2],
        _ => [cpus / ratio, ratio, 1],
    };
    if counts.iter().product::<u64>() != cpus {
        return Err(format!("the instancetype's {cpus} vCPUs cannot be spread across {across} at a ratio of {ratio}"));
    }
    Ok(counts)
}
