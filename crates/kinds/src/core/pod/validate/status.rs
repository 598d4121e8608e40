//! Updates of a pod's status.

use serde_json::Value;
use skerry_schema::names;

use crate::core::pod::is_sidecar;
use crate::formats;
use crate::toolkit::{Field, Json, Seen};

pub fn check_status(status: Field) {
    status.field("qosClass").immutable();
    status.field("observedGeneration").non_negative();
    status.field("nominatedNodeName").format(names::dns_subdomain);
    status.each("conditions", |condition| {
        condition.field("Type").holding(&condition.value["type"]).format(names::qualified_name);
        condition.field("observedGeneration").non_negative();
    });
    check_addresses(status.field("podIPs"));
    check_addresses(status.field("hostIPs"));
    let hosts = status.field("hostIPs");
    if !hosts.is_empty() && hosts.value[0]["ip"] != status.value["hostIP"] {
        hosts.index(0).field("ip").invalid("must be equal to `hostIP`");
    }
    check_restarts(status);
}

fn check_addresses(addresses: Field) {
    let mut families = Seen::new();
    for entry in addresses.items() {
        let address = entry.holding(&entry.value["ip"]).format(formats::ip);
        if families.repeats(address.str().contains(':')) {
            return addresses.invalid("may specify no more than one IP for each IP family");
        }
    }
}

/// A container that has ended may run again only if its restart policy says so.
fn check_restarts(status: Field) {
    let spec = &status.change().new["spec"];
    let policy = spec.text("restartPolicy");
    check_stay_ended(status.field("ephemeralContainerStatuses"), "Never", &Seen::new());
    if policy != "Always" {
        let sidecars = spec.list("initContainers").iter().filter(|container| is_sidecar(container));
        let sidecars = sidecars.map(|container| container.text("name")).collect();
        check_stay_ended(status.field("containerStatuses"), policy, &sidecars);
        check_stay_ended(status.field("initContainerStatuses"), policy, &sidecars);
    }
}

fn check_stay_ended<'v>(statuses: Field<'v, '_>, policy: &str, sidecars: &Seen<&'v str>) {
    let is_final = |old: &&'v Value| {
        let exit = old.at("state.terminated");
        !exit.is_null() && (policy == "Never" || exit["exitCode"] == 0) && !sidecars.contains(old.text("name"))
    };
    let before = statuses.old().and_then(Value::as_array).into_iter().flatten();
    let ended: Seen<_> = before.filter(is_final).map(|old| old.text("name")).collect();
    for status in statuses.items() {
        if ended.contains(status.value.text("name")) && !status.value.has("state.terminated") {
            status.field("state").forbidden("may not be transitioned to non-terminated state");
        }
    }
}
