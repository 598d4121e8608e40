//! How little of each resource may be left, as `--eviction-hard` says it.

use std::str::FromStr;

use skerry_schema::Quantity;

use crate::machine::{Disk, Supply};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signal {
    Memory,
    NodeSpace,
    NodeInodes,
    ImageSpace,
    ImageInodes,
}

/// In the order in which they are relieved.
const SIGNALS: [(&str, Signal); 5] = [
    ("memory.available", Signal::Memory),
    ("nodefs.available", Signal::NodeSpace),
    ("nodefs.inodesFree", Signal::NodeInodes),
    ("imagefs.available", Signal::ImageSpace),
    ("imagefs.inodesFree", Signal::ImageInodes),
];

impl Signal {
    /// How messages name what is short.
    pub fn resource(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::NodeSpace | Self::ImageSpace => "ephemeral-storage",
            Self::NodeInodes | Self::ImageInodes => "inodes",
        }
    }

    pub fn is_of_images(self) -> bool {
        matches!(self, Self::ImageSpace | Self::ImageInodes)
    }
}

/// What the machine has at one moment.
#[derive(Clone, Copy)]
pub struct Supplies {
    pub memory: Supply,
    pub node: Disk,
    pub images: Disk,
}

impl Supplies {
    fn of(&self, signal: Signal) -> Supply {
        match signal {
            Signal::Memory => self.memory,
            Signal::NodeSpace => self.node.space,
            Signal::NodeInodes => self.node.inodes,
            Signal::ImageSpace => self.images.space,
            Signal::ImageInodes => self.images.inodes,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shortage {
    pub signal: Signal,
    pub threshold: u64,
    pub available: u64,
}

/// Reads from a list such as `memory.available<100Mi,nodefs.available<10%`. What it leaves out has no threshold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thresholds([Option<Amount>; SIGNALS.len()]);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Amount {
    Units(u64),
    Percent(f64),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ThresholdError {
    #[error("{0:?} is not of the form SIGNAL<AMOUNT")]
    Form(String),
    #[error("{0:?} is not a supported signal: use {signals}", signals = SIGNALS.map(|(name, _)| name).join(", "))]
    Signal(String),
    #[error("{0:?} is neither a positive quantity nor a percentage from 0% to 100%")]
    Amount(String),
}

impl Thresholds {
    /// Upstream keeps 10% and 15% of a disk free, which suits a disk that serves the cluster alone.
    pub const DEFAULT: &str =
        "memory.available<100Mi,nodefs.available<5%,nodefs.inodesFree<5%,imagefs.available<5%,imagefs.inodesFree<5%";

    /// How much of `capacity` must stay free.
    pub(crate) fn reserve(&self, signal: Signal, capacity: u64) -> u64 {
        let amount = SIGNALS.iter().zip(self.0).find_map(|((_, each), amount)| amount.filter(|_| *each == signal));
        match amount {
            Some(Amount::Units(units)) => units,
            Some(Amount::Percent(percent)) => (capacity as f64 * percent / 100.0) as u64,
            None => 0,
        }
    }

    pub(crate) fn shortages(&self, supplies: &Supplies) -> Vec<Shortage> {
        let check = |(_, signal)| {
            let Supply { available, capacity } = supplies.of(signal);
            let threshold = self.reserve(signal, capacity);
            // Some file systems do not count their inodes.
            (capacity > 0 && available < threshold).then_some(Shortage { signal, threshold, available })
        };
        SIGNALS.into_iter().filter_map(check).collect()
    }
}

impl FromStr for Thresholds {
    type Err = ThresholdError;

    fn from_str(text: &str) -> Result<Self, ThresholdError> {
        let mut thresholds = Self::default();
        for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (name, amount) = item.split_once('<').ok_or_else(|| ThresholdError::Form(item.into()))?;
            let index = SIGNALS.iter().position(|(known, _)| *known == name);
            let index = index.ok_or_else(|| ThresholdError::Signal(name.into()))?;
            thresholds.0[index] = match amount {
                // Upstream's two ways to switch one off.
                "0%" | "100%" => None,
                _ => Some(Amount::parse(amount).ok_or_else(|| ThresholdError::Amount(amount.into()))?),
            };
        }
        Ok(thresholds)
    }
}

impl Amount {
    fn parse(text: &str) -> Option<Self> {
        match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().filter(|percent| (0.0..=100.0).contains(percent)).map(Self::Percent),
            None => u64::try_from(text.parse::<Quantity>().ok()?.to_units()).ok().filter(|n| *n > 0).map(Self::Units),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_is_short_below_its_threshold() {
        let (space, uncounted) = (Supply { available: 120, capacity: 1000 }, Supply { available: 0, capacity: 0 });
        let disk = Disk { device: 1, space, inodes: uncounted };
        let supplies = Supplies { memory: Supply { available: 1 << 30, capacity: 2 << 30 }, node: disk, images: disk };
        for (text, expected) in [
            (Thresholds::DEFAULT, vec![]),
            ("imagefs.available<15%", vec![(Signal::ImageSpace, 150)]),
            ("", vec![]),
            ("memory.available<1Gi,nodefs.available<100%,nodefs.inodesFree<5", vec![]),
            ("nodefs.available<12.5%, memory.available<2Gi", vec![(Signal::Memory, 2 << 30), (Signal::NodeSpace, 125)]),
        ] {
            let shortages = text.parse::<Thresholds>().unwrap().shortages(&supplies);
            assert_eq!(Vec::from_iter(shortages.iter().map(|it| (it.signal, it.threshold))), expected, "{text}");
        }
    }

    #[test]
    fn a_bad_threshold_is_named() {
        let refusal = |text: &str| text.parse::<Thresholds>().unwrap_err();
        assert_eq!(refusal("memory.available>1"), ThresholdError::Form("memory.available>1".into()));
        assert_eq!(refusal("pid.available<1"), ThresholdError::Signal("pid.available".into()));
        for amount in ["", "0", "-1Gi", "101%", "-1%", "NaN%", "1e99", "1Gb", "<1"] {
            assert_eq!(refusal(&format!("memory.available<{amount}")), ThresholdError::Amount(amount.into()));
        }
    }
}
