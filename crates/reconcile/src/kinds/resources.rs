//! Amounts of compute resources, as integers.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de::Error};
use skerry_schema::quantity::Quantity;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resources {
    pub milli_cpu: i64,
    pub memory: i64,
    /// Every other resource, in whole units.
    pub other: BTreeMap<Box<str>, i64>,
}

impl Resources {
    /// CPU is in thousandths.
    pub fn get(&self, name: &str) -> i64 {
        match name {
            "cpu" => self.milli_cpu,
            "memory" => self.memory,
            _ => self.other.get(name).copied().unwrap_or(0),
        }
    }

    /// The amounts that are not zero.
    pub fn iter(&self) -> impl Iterator<Item = (&str, i64)> {
        let other = self.other.iter().map(|(name, amount)| (&**name, *amount));
        [("cpu", self.milli_cpu), ("memory", self.memory)].into_iter().chain(other).filter(|(_, amount)| *amount != 0)
    }

    /// Combines each amount that `with` holds with the one here.
    pub(super) fn merge(&mut self, with: &Resources, combine: fn(i64, i64) -> i64) {
        for (name, amount) in with.iter() {
            self.set(name, combine(self.get(name), amount));
        }
    }

    fn set(&mut self, name: &str, amount: i64) {
        match name {
            "cpu" => self.milli_cpu = amount,
            "memory" => self.memory = amount,
            _ => drop(self.other.insert(name.into(), amount)),
        }
    }
}

impl<'de> Deserialize<'de> for Resources {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut resources = Self::default();
        for (name, text) in crate::Labels::deserialize(deserializer)?.iter() {
            let quantity: Quantity = text.parse().map_err(D::Error::custom)?;
            let amount = if name == "cpu" { quantity.to_milli() } else { quantity.to_units() };
            resources.set(name, i64::try_from(amount.max(0)).unwrap_or(i64::MAX));
        }
        Ok(resources)
    }
}
