//! Probes and lifecycle hooks.

use serde_json::Value;

use crate::formats::{check_port_or_name, ensure};
use crate::toolkit::{Field, Json};

pub fn check(container: Field, spec: &Value) {
    let grace_period = spec.int("terminationGracePeriodSeconds");
    for name in ["lifecycle.postStart", "lifecycle.preStop"] {
        container.with(name, |hook| check_handler(hook, grace_period));
    }
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = container.get(name) else { continue };
        check_probe(probe, grace_period);
        let own_grace_period = probe.field("terminationGracePeriodSeconds").at_least(1);
        if name == "readinessProbe" && own_grace_period.is_set() {
            own_grace_period.invalid("must not be set for readinessProbes");
        }
        if name != "readinessProbe" && probe.value.int("successThreshold") != 1 {
            probe.field("successThreshold").invalid("must be 1");
        }
    }
}

pub fn check_probe(probe: Field, grace_period: i64) {
    check_handler(probe, grace_period);
    for name in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"] {
        probe.field(name).non_negative();
    }
}

fn check_handler(handler: Field, grace_period: i64) {
    let mut names =
        ["exec", "httpGet", "tcpSocket", "grpc", "sleep"].into_iter().filter(|name| handler.value.has(name));
    let Some(name) = names.next() else { return handler.missing("must specify a handler type") };
    names.for_each(|extra| handler.field(extra).forbidden("may not specify more than 1 handler type"));
    let action = handler.field(name);
    match name {
        "exec" => _ = action.field("command").required(),
        "sleep" => _ = action.holding(&action.value["seconds"]).between(0, grace_period),
        _ => check_port_or_name(action.field("port")),
    }
    action.field("scheme").one_of(&["HTTP", "HTTPS"]);
    for header in action.value.list("httpHeaders") {
        action.field("httpHeaders").format_of(header.text("name"), header_name);
    }
}

fn header_name(name: &str) -> Result<(), String> {
    let valid = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    ensure(valid, "a valid HTTP header must consist of alphanumeric characters or '-'")
}
