//! Validates pods and pod templates.

mod container;
mod env;
mod probes;
mod requirements;
mod scheduling;
mod security;
mod status;
mod update;
mod volume_drivers;
mod volumes;

use skerry_schema::names;

pub use self::probes::check_probe;
pub use self::requirements::{check_overhead, resource_name};
pub use self::scheduling::{check as check_scheduling, check_node_selector, check_toleration};
pub use self::status::check_status;
pub use self::volume_drivers::check as check_driver;
use crate::formats::{self, ensure};
use crate::toolkit::{Field, Json, Seen};
use crate::{labels, metadata};

const MAX_INT32: i64 = i32::MAX as i64;

pub fn check_pod(pod: Field) {
    let spec = pod.field("spec");
    check_annotations(pod.field("metadata.annotations"), spec);
    match spec.old() {
        // Most updates only touch labels, owners or finalizers.
        Some(old) if old == spec.value => return,
        Some(old) => update::check(spec, old),
        None => check_new(spec),
    }
    check_spec(spec);
    for list in ["initContainers", "containers"] {
        spec.each(list, |container| _ = container.field("image").format(trimmed));
    }
}

fn trimmed(text: &str) -> Result<(), String> {
    ensure(text.trim() == text, "must not have leading or trailing whitespace")
}

fn check_new(spec: Field) {
    spec.field("ephemeralContainers")
        .forbid("cannot be set on create; use the ephemeralcontainers subresource instead");
    if spec.value.has("schedulingGates") {
        spec.field("nodeName").forbid("cannot be set until all schedulingGates have been cleared");
    }
}

pub fn check_template(template: Field) {
    // Upstream's paths leave out `metadata` here.
    let metadata = template.holding(&template.value["metadata"]);
    metadata::check_labels_and_annotations(metadata);
    check_annotations(metadata.field("annotations"), template.field("spec"));
    check_spec(template.field("spec"));
    template.field("spec.ephemeralContainers").forbid("ephemeral containers not allowed in pod template");
}

fn check_annotations(annotations: Field, spec: Field) {
    if annotations.is_empty() {
        return;
    }
    let mirror = annotations.key("kubernetes.io/config.mirror");
    if mirror.is_set() && !spec.value.has("nodeName") {
        mirror.invalid("must set spec.nodeName if mirror pod annotation is set");
    }
    annotations.key("controller.kubernetes.io/pod-deletion-cost").format(|cost| {
        let padded = cost.starts_with('+') || cost.len() > 1 && cost.starts_with('0');
        ensure(cost.parse::<i32>().is_ok() && !padded, "must be a 32bit integer")
    });
    security::check_annotations(annotations, spec.value);
}

pub fn check_spec(spec: Field) {
    let volumes = volumes::check(spec.field("volumes"));
    let claims = check_resource_claims(spec.field("resourceClaims"));
    container::check_all(spec, &container::Surroundings { spec: spec.value, volumes, claims });
    requirements::check_pod_level(spec);
    spec.field("restartPolicy").required().one_of(&["Always", "OnFailure", "Never"]);
    labels::check(spec.field("nodeSelector"));
    security::check_pod(spec);
    scheduling::check(spec);
    spec.field("dnsPolicy").required();
    check_dns(spec);
    for name in ["serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"] {
        spec.field(name).format(names::dns_subdomain);
    }
    spec.field("activeDeadlineSeconds").between(1, MAX_INT32);
    spec.each("readinessGates", |gate| _ = gate.field("conditionType").format(names::qualified_name));
}

fn check_resource_claims<'v>(claims: Field<'v, '_>) -> Seen<&'v str> {
    const SOURCES: [&str; 2] = ["resourceClaimName", "resourceClaimTemplateName"];
    let mut seen = Seen::new();
    for claim in claims.items() {
        claim.field("name").required().unique(&mut seen).format(names::dns_label);
        if claim.count_set(&SOURCES) != 1 {
            claim.invalid("must specify exactly one of `resourceClaimName` and `resourceClaimTemplateName`");
        }
        for source in SOURCES {
            claim.field(source).format(names::dns_subdomain);
        }
    }
    seen
}

pub fn check_dns(spec: Field) {
    spec.field("hostname").format(names::dns_label);
    spec.field("subdomain").format(names::dns_label);
    spec.each("hostAliases", |alias| {
        alias.field("ip").format(formats::ip);
        alias.each("hostnames", |name| _ = name.format(names::dns_subdomain));
    });
    let policy =
        spec.field("dnsPolicy").unless_empty().one_of(&["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    let config = spec.field("dnsConfig");
    let (servers, searches) = (config.field("nameservers"), config.field("searches"));
    if policy.str() == "None" && servers.is_empty() {
        return (if config.is_set() { servers } else { config })
            .missing("must provide a nameserver when `dnsPolicy` is None");
    }
    if servers.len() > 3 {
        servers.invalid("must not have more than 3 nameservers");
    }
    servers.items().for_each(|server| _ = server.format(formats::ip));
    if searches.len() > 32 || searches.items().map(|search| search.len() + 1).sum::<usize>() > 2048 + 1 {
        searches.invalid("must not have more than 32 search paths, or 2048 characters");
    }
    searches.items().for_each(|search| _ = search.format(search_domain));
    for option in config.field("options").items().filter(|option| !option.value.has("name")) {
        option.missing("must not be empty");
    }
}

/// A domain that may be the root, end in a dot, and hold underscores.
fn search_domain(text: &str) -> Result<(), String> {
    let domain = text.strip_suffix('.').unwrap_or(text);
    names::dns_subdomain(domain).or_else(|detail| {
        let trailing = domain.split('.').any(|label| label.ends_with('_'));
        ensure(text == "." || !trailing && names::dns_subdomain(&domain.replace('_', "x")).is_ok(), &detail)
    })
}
