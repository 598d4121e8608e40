//! ServiceCIDR.

use ipnet::IpNet;
use itertools::Itertools;

use super::API_VERSION;
use crate::formats::{self, ensure};
use crate::resource::Resource;
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind};

const COLUMNS: &[Column] =
    &[NAME, Column::text("CIDRs", "The ranges of Service addresses.", |row| row.texts("spec.cidrs").join(",")), AGE];

pub fn resource() -> Resource {
    Kind {
        has_status: true,
        validate,
        unenforced: Some("Skerry allocates no addresses from it"),
        columns: COLUMNS,
        ..Kind::cluster_wide(API_VERSION, "ServiceCIDR", "servicecidrs")
    }
    .build()
}

fn validate(object: Field) {
    let ranges = object.field("spec.cidrs");
    let Some(old) = ranges.old().and_then(|old| old.as_array()) else { return check_ranges(ranges) };
    // The one change allowed is to add a range of the other family.
    if old.len() != ranges.len() && (old.len(), ranges.len()) != (1, 2) {
        return ranges.invalid("field is immutable");
    }
    let errors_before = ranges.error_count();
    ranges.items().take(old.len()).for_each(|range| _ = range.immutable());
    if ranges.error_count() == errors_before {
        check_ranges(ranges);
    }
}

fn check_ranges(ranges: Field) {
    match ranges.len() {
        0 => return ranges.missing("at least one CIDR required"),
        3.. => return ranges.invalid("may only hold up to 2 values"),
        _ => ranges.items().for_each(|range| _ = range.format(network)),
    }
    let families = ranges.items().filter_map(|range| range.str().parse::<IpNet>().ok()).map(|net| net.addr().is_ipv4());
    if ranges.len() == 2 && families.unique().count() < 2 {
        ranges.invalid("may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64");
    }
}

fn network(text: &str) -> Result<(), String> {
    let Ok(net) = text.parse::<IpNet>() else { return formats::cidr(text) };
    let canonical = net.trunc().to_string();
    ensure(canonical == text, &format!("must be in canonical form, with no bits beyond the prefix ({canonical:?})"))
}
