//! Amounts of the resources that a host reports.

use serde_json::Value;
use skerry_schema::Quantity;

pub const RESOURCE_NAMES: [&str; 3] = ["cpu", "memory", "storage"];

/// In thousandths, in the order of [`RESOURCE_NAMES`]. Wide, so that a running sum can always be undone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amounts([i128; 3]);

impl Amounts {
    /// Reads a map of quantities.
    pub fn of(quantities: &Value) -> Self {
        let read = |name| Quantity::from_value(quantities.get(name)?).ok();
        Self(RESOURCE_NAMES.map(|name| read(name).map_or(0, Quantity::to_milli).clamp(0, i64::MAX.into())))
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, |own, other| own + other)
    }

    pub fn minus(self, other: Self) -> Self {
        self.combine(other, |own, other| own - other)
    }

    pub fn at_least(self, other: Self) -> Self {
        self.combine(other, i128::max)
    }

    /// Takes from `other` the amounts that it sets.
    pub fn overridden_by(self, other: Self) -> Self {
        self.combine(other, |own, other| if other == 0 { own } else { other })
    }

    pub fn to_array(self) -> [i64; 3] {
        self.0.map(|amount| amount.try_into().unwrap_or(i64::MAX))
    }

    fn combine(self, other: Self, combine: fn(i128, i128) -> i128) -> Self {
        Self(std::array::from_fn(|at| combine(self.0[at], other.0[at])))
    }
}
