//! Requests and limits.

use skerry_schema::Quantity;
use skerry_schema::names;

use crate::core::pod::resources::total_request;
use crate::formats::ensure;
use crate::quantities::{self, is_extended, milli, parse};
use crate::toolkit::{Field, Json, Seen};

const HUGE_PAGES: &str = "hugepages-";

pub fn check<'v>(resources: Field<'v, '_>, pod_claims: &Seen<&'v str>) {
    check_amounts(resources);
    let mut seen = Seen::new();
    resources.each("claims", |claim| {
        let name = claim.holding(&claim.value["name"]).required();
        name.unique_by(&mut seen, (name.str(), claim.value.text("request")));
        claim.field("request").format(names::dns_label);
        if name.is_set() && !pod_claims.contains(name.str()) {
            name.not_found();
        }
    });
}

fn check_amounts(resources: Field) {
    let (limits, requests) = (resources.field("limits"), resources.field("requests"));
    let (mut has_huge_pages, mut has_compute) = (false, false);
    for (name, amount) in limits.entries().chain(requests.entries()) {
        check_amount(name, amount);
        has_huge_pages |= name.starts_with(HUGE_PAGES);
        has_compute |= matches!(name, "cpu" | "memory");
    }
    if has_huge_pages && !has_compute {
        resources.forbidden("HugePages require cpu or memory");
    }
    for (name, request) in requests.entries() {
        let is_exact = is_extended(name) || name.starts_with(HUGE_PAGES);
        let (asked, request) = (parse(request.value), requests.holding(request.value));
        match parse(limits.key(name).value) {
            None if is_exact => limits.missing("Limit must be set for non overcommitable resources"),
            Some(limit) if is_exact && asked != Some(limit) => {
                request.invalid(&format!("must be equal to {name} limit of {limit}"));
            }
            Some(limit) if asked > Some(limit) => {
                request.invalid(&format!("must be less than or equal to {name} limit of {limit}"));
            }
            _ => {}
        }
    }
}

fn check_amount(name: &str, amount: Field) {
    amount.format_of(name, resource_name);
    quantities::check_amount(name, amount);
    if let Some(size) = name.strip_prefix(HUGE_PAGES) {
        let size = size.parse().map_or(0, Quantity::to_milli);
        if size <= 0 || milli(amount.value) % size != 0 {
            amount.invalid(&format!("is not a positive integer multiple of {name}"));
        }
    }
}

pub fn resource_name(name: &str) -> Result<(), String> {
    names::qualified_name(name)?;
    let is_standard = matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with(HUGE_PAGES);
    ensure(is_standard || name.contains('/'), "must be a standard resource for containers")?;
    ensure(!(is_extended(name) && name.starts_with("requests.")), "doesn't follow extended resource name standard")
}

/// The pod's own overhead, requests and limits.
pub fn check_pod_level(spec: Field) {
    check_overhead(spec.field("overhead"));
    let Some(resources) = spec.get("resources") else { return };
    resources.field("claims").forbid("claims may not be set for Resources at pod-level");
    check_amounts(resources);
    let (limits, requests) = (resources.field("limits"), resources.field("requests"));
    let is_supported = |name: &str| matches!(name, "cpu" | "memory") || name.starts_with(HUGE_PAGES);
    let mut all_supported = true;
    for (_, amount) in limits.entries().chain(requests.entries()).filter(|(name, _)| !is_supported(name)) {
        amount.unsupported(&["cpu", HUGE_PAGES, "memory"]);
        all_supported = false;
    }
    if all_supported {
        check_containers_fit(spec, resources);
    }
}

pub fn check_overhead(overhead: Field) {
    let as_limits = overhead.field("limits").holding(overhead.value);
    as_limits.entries().for_each(|(name, amount)| check_amount(name, amount));
}

fn check_containers_fit(spec: Field, resources: Field) {
    for name in ["cpu", "memory"] {
        let requests = resources.field("requests");
        if let (Some(request), Some(total)) = (parse(requests.key(name).value), total_request(spec.value, name))
            && total > request
        {
            requests
                .key(name)
                .invalid(&format!("must be greater than or equal to aggregate container requests of {total}"));
        }
        let Some(limit) = parse(&resources.value["limits"][name]) else { continue };
        for container in resources.field("containers").holding(&spec.value["containers"]).items() {
            let own = &container.value["resources"]["limits"][name];
            if parse(own) > Some(limit) {
                let detail = format!("must be less than or equal to pod limits of {limit}");
                container.key(name).field("limits").invalid_value(own, &detail);
            }
        }
    }
}
