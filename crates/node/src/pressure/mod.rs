//! Keeps the machine from running out of memory and disk: by refusing pods, removing images and evicting.

mod consumption;
mod monitor;
mod report;
mod thresholds;
mod verdicts;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skerry_reconcile::kinds::{Taint, TaintEffect};

pub use self::monitor::monitor;
pub use self::report::conditions;
use self::thresholds::{Shortage, Supplies};
pub use self::thresholds::{Signal, ThresholdError, Thresholds};
use crate::images::ImageCollection;
use crate::pod::Pod;
use crate::{Config, machine};

pub const EVICTED: &str = "Evicted";
/// That of `system-cluster-critical`.
const CRITICAL_PRIORITY: i32 = 2_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    MemoryPressure,
    DiskPressure,
}

impl Condition {
    const ALL: [Self; 2] = [Self::MemoryPressure, Self::DiskPressure];

    fn of(signal: Signal) -> Self {
        if signal == Signal::Memory { Self::MemoryPressure } else { Self::DiskPressure }
    }

    fn taint_key(self) -> &'static str {
        match self {
            Self::MemoryPressure => "node.kubernetes.io/memory-pressure",
            Self::DiskPressure => "node.kubernetes.io/disk-pressure",
        }
    }
}

pub struct Pressure {
    thresholds: Thresholds,
    transition_period: Duration,
    image_collection: ImageCollection,
    node_dir: PathBuf,
    images_dir: PathBuf,
    /// When each of [`Condition::ALL`] was last seen, for as long as it holds.
    seen: Mutex<[Option<Instant>; 2]>,
}

impl Pressure {
    /// Takes a first look, so that the node never registers as healthier than it is.
    pub fn new(config: &Config, node_dir: PathBuf, images_dir: PathBuf) -> Result<Self, skerry_runtime::Error> {
        let pressure = Self {
            thresholds: config.eviction_hard.clone(),
            transition_period: config.pressure_transition_period,
            image_collection: config.image_collection,
            node_dir,
            images_dir,
            seen: Mutex::default(),
        };
        pressure.observe()?;
        Ok(pressure)
    }

    /// Blocks.
    fn observe(&self) -> Result<(Supplies, Vec<Shortage>), skerry_runtime::Error> {
        let (node, images) = (machine::disk(&self.node_dir)?, machine::disk(&self.images_dir)?);
        let supplies = Supplies { memory: machine::memory()?, node, images };
        let shortages = self.thresholds.shortages(&supplies);
        for (condition, seen) in Condition::ALL.into_iter().zip(&mut *self.seen.lock()) {
            let is_short = shortages.iter().any(|shortage| Condition::of(shortage.signal) == condition);
            *seen = is_short.then(Instant::now).or(seen.filter(|at| at.elapsed() < self.transition_period));
        }
        Ok((supplies, shortages))
    }

    /// Those that hold.
    pub fn conditions(&self) -> Vec<Condition> {
        Condition::ALL.into_iter().zip(*self.seen.lock()).filter_map(|(it, seen)| seen.map(|_| it)).collect()
    }

    /// Why a pod that is new to the node may not start.
    pub fn refusal(&self, pod: &Pod) -> Option<String> {
        refusal(&self.conditions(), pod)
    }
}

fn refusal(conditions: &[Condition], pod: &Pod) -> Option<String> {
    let is_admitted = match conditions {
        [] => true,
        [memory @ Condition::MemoryPressure] => {
            let taint = Taint::new(memory.taint_key(), TaintEffect::NoSchedule);
            pod.status.qos_class != "BestEffort" || pod.spec.tolerations.iter().any(|it| it.tolerates(&taint))
        }
        _ => false,
    };
    let names = || Vec::from_iter(conditions.iter().map(|condition| format!("{condition:?}"))).join(" ");
    (!is_admitted && !is_critical(pod)).then(|| format!("Pod was rejected: The node had condition: [{}]. ", names()))
}

fn is_critical(pod: &Pod) -> bool {
    pod.spec.priority >= CRITICAL_PRIORITY
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Condition::{DiskPressure, MemoryPressure};
    use super::*;

    #[test]
    fn pressure_keeps_out_all_but_the_pods_that_may_bear_it() {
        let tolerant = || json!({"tolerations": [{"operator": "Exists"}]});
        for (conditions, class, spec, is_admitted) in [
            (&[][..], "BestEffort", json!({}), true),
            (&[MemoryPressure], "BestEffort", json!({}), false),
            (&[MemoryPressure], "BestEffort", tolerant(), true),
            (&[MemoryPressure], "Burstable", json!({}), true),
            (&[DiskPressure], "Guaranteed", tolerant(), false),
            (&[MemoryPressure, DiskPressure], "BestEffort", json!({"priority": CRITICAL_PRIORITY}), true),
        ] {
            let pod = serde_json::from_value(json!({"spec": spec, "status": {"qosClass": class}})).unwrap();
            assert_eq!(refusal(conditions, &pod).is_none(), is_admitted, "{conditions:?} {class} {spec}");
        }
    }
}
