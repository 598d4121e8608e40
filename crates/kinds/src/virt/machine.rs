//! VirtualMachine: a guest that can be stopped and started.

use skerry_schema::names;

use super::{print_condition, retired, support, validate};
use crate::resource::Resource;
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind};

const COLUMNS: &[Column] = &[
    NAME,
    AGE,
    Column::text("Status", "Its state in a word.", |row| row.text("status.printableStatus").into()),
    Column::text("Ready", "Whether it can serve.", |row| print_condition(row, "Ready")),
];

/// What an instancetype decides, below the template's `domain`.
const FIXED_BY_INSTANCETYPE: &[&str] = &[
    "cpu.cores",
    "cpu.sockets",
    "cpu.threads",
    "memory.guest",
    "resources.limits.cpu",
    "resources.limits.memory",
    "resources.requests.cpu",
    "resources.requests.memory",
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["vm", "vms"],
        has_status: true,
        validate: |machine| check_spec(machine.field("spec")),
        warnings: |change| {
            [support::MACHINE.warnings(change, "spec"), support::INSTANCE.warnings(change, "spec.template.spec")]
                .concat()
        },
        columns: COLUMNS,
        retired: &[retired::MACHINE],
        ..super::kind("VirtualMachine", "virtualmachines")
    }
    .build()
}

fn check_spec(spec: Field) {
    support::MACHINE.check(spec);
    match spec.count_set(&["running", "runStrategy"]) {
        0 => spec.field("runStrategy").missing("one of running and runStrategy must be set"),
        1 => {}
        _ => spec.field("running").forbidden("running and runStrategy are mutually exclusive"),
    }
    spec.field("runStrategy").one_of(&["Always", "Halted", "Manual", "Once", "RerunOnFailure"]);
    validate::check_template(spec.field("template"));
    spec.with("preference", |matcher| check_matcher(matcher, "Preference"));
    spec.with("instancetype", |matcher| {
        check_matcher(matcher, "Instancetype");
        let domain = spec.field("template.spec.domain");
        let conflict = support::refusal("conflicts with the instancetype: overriding its processors or memory");
        for path in FIXED_BY_INSTANCETYPE {
            domain.field(path).forbid(&conflict);
        }
    });
}

/// A kind may be named in any case, and in the plural.
fn check_matcher(matcher: Field, noun: &str) {
    if !matcher.value.has("inferFromVolume") {
        matcher.field("name").required().format(names::dns_subdomain);
    }
    matcher.field("revisionName").format(names::dns_subdomain);
    let kinds = [format!("VirtualMachineCluster{noun}"), format!("VirtualMachine{noun}")];
    matcher.with("kind", |kind| {
        let singular = kind.str().strip_suffix('s').unwrap_or(kind.str());
        if !kinds.iter().any(|known| known.eq_ignore_ascii_case(singular)) {
            kind.unsupported(&[&kinds[0], &kinds[1]]);
        }
    });
}
