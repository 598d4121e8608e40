//! What an instance's pod asks of its node.

use serde_json::{Value, json};
use skerry_schema::Quantity;

const MIB: i64 = 1 << 20;
/// QEMU's own memory: its code and heap, video memory, and the translation cache of an emulated guest.
const QEMU_BYTES: i64 = 192 * MIB;
const BYTES_PER_CPU: i64 = 8 * MIB;
/// A page table entry of 8 bytes maps 4,096.
const BYTES_PER_PAGE_TABLE_BYTE: i64 = 512;
/// Unless they ask for more, ten virtual CPUs share a real one.
const MILLI_PER_CPU: i64 = 100;

pub fn of_pod(domain: &Value) -> Value {
    let quantity = |value: &Value| Quantity::from_value(value).ok().filter(|_| !value.is_null());
    let bytes = |value: &Value| quantity(value).map(|size| i64::try_from(size.to_units()).unwrap_or(i64::MAX));
    let (requests, limits) = (&domain["resources"]["requests"], &domain["resources"]["limits"]);
    let (guest, limit) = (bytes(&domain["memory"]["guest"]), bytes(&limits["memory"]));
    let request = bytes(&requests["memory"]).or(guest).or(limit).unwrap_or(0);
    let counts = ["sockets", "cores", "threads"].map(|level| domain["cpu"][level].as_i64().unwrap_or(1).max(1));
    let cpus = counts.into_iter().fold(1, i64::saturating_mul);
    let page_tables = guest.unwrap_or(request) / BYTES_PER_PAGE_TABLE_BYTE;
    let overhead = cpus.saturating_mul(BYTES_PER_CPU).saturating_add(QEMU_BYTES + page_tables) / MIB * MIB;
    let with_overhead = |bytes: i64| json!(Quantity::from_bytes(bytes.saturating_add(overhead)));

    let stated = |amounts: &Value| amounts.as_object().cloned().unwrap_or_default();
    let mut pod = json!({"requests": stated(requests), "limits": stated(limits)});
    let overcommits = domain["resources"]["overcommitGuestOverhead"] == true;
    pod["requests"]["memory"] = if overcommits { json!(Quantity::from_bytes(request)) } else { with_overhead(request) };
    if let Some(limit) = limit {
        pod["limits"]["memory"] = with_overhead(limit);
    }
    // With a limit alone, the API server makes that the request.
    if requests["cpu"].is_null() && limits["cpu"].is_null() {
        pod["requests"]["cpu"] = json!(Quantity::from_milli(cpus.saturating_mul(MILLI_PER_CPU)));
    }
    pod
}
