//! The periodic check. While all is well it reads three numbers of the machine, and writes nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use skerry_reconcile::{Event, Meta, ObjectRef};
use skerry_runtime::files;

use super::consumption::Consumption;
use super::thresholds::{Shortage, Supplies};
use super::{Condition, EVICTED, Signal, report, verdicts};
use crate::Error;
use crate::context::Context;
use crate::machine::Disk;
use crate::pod::Pod;
use crate::pods::Pods;
use crate::registration::NODES;
use crate::residents::{self, Resident};

const PERIOD: Duration = Duration::from_secs(10);
/// How long the next eviction waits for the last one to free what it can.
const CLEANUP: (u32, Duration) = (60, Duration::from_millis(500));
const COMPLAINT_PERIOD: Duration = Duration::from_secs(300);

struct Monitor {
    context: Arc<Context>,
    pods: Arc<Pods>,
    node: Meta,
    published: Option<Vec<Condition>>,
    complained: Option<Instant>,
}

/// Runs until it is dropped.
pub async fn monitor(context: Arc<Context>, pods: Arc<Pods>, node: Meta) {
    let mut monitor = Monitor { context, pods, node, published: None, complained: None };
    loop {
        match monitor.check().await {
            Ok(victims) if !victims.is_empty() => monitor.evict(victims).await,
            outcome => {
                if let Err(error) = outcome {
                    tracing::warn!(%error, "cannot check the node's memory and disk");
                }
                tokio::time::sleep(PERIOD).await;
            }
        }
    }
}

/// A pod, and why it must go.
type Victim = (Arc<Pod>, String);

impl Monitor {
    async fn check(&mut self) -> Result<Vec<Victim>, Error> {
        let (supplies, mut shortages) = self.blocking(|context, _| context.pressure.observe()).await?;
        self.publish().await;
        // A disk too full for the index of images to be written still gains by an eviction.
        match self.collect_images(supplies, &shortages).await {
            Ok(false) => {}
            Ok(true) => shortages = self.blocking(|context, _| context.pressure.observe()).await?.1,
            Err(error) => self.complain("ImageGCFailed", error.to_string()),
        }
        let over_limits = self.blocking(over_limits).await;
        // Pods write nothing to a disk that holds only images.
        shortages.retain(|shortage| !shortage.signal.is_of_images() || supplies.images.device == supplies.node.device);
        let Some(&shortage) = shortages.first().filter(|_| over_limits.is_empty()) else { return Ok(over_limits) };
        self.record("EvictionThresholdMet", format!("Attempting to reclaim {}", shortage.signal.resource()));
        Ok(Vec::from_iter(self.blocking(move |context, pods| victim(context, pods, &shortage)).await))
    }

    async fn publish(&mut self) {
        let holding = self.context.pressure.conditions();
        if self.published.as_ref() != Some(&holding) {
            let outcome = report::publish(&self.context, &self.node.key(), &holding).await;
            let outcome = outcome.inspect_err(|error| tracing::warn!(%error, "cannot report the node's pressure"));
            self.published = outcome.ok().map(|()| holding);
        }
    }

    /// Says whether the disk was full enough to try.
    async fn collect_images(&mut self, supplies: Supplies, shortages: &[Shortage]) -> Result<bool, Error> {
        let policy = self.context.pressure.image_collection;
        let would_gain = move |Shortage { signal, .. }: &Shortage| {
            signal.is_of_images() || *signal != Signal::Memory && supplies.images.device == supplies.node.device
        };
        let is_due = policy.is_due(supplies.images.space);
        if !is_due && !shortages.iter().any(would_gain) {
            return Ok(false);
        }
        let collect = move |Context { pressure, images, .. }: &Context, pods: &[Resident]| {
            let suffices = |disk: &Disk| {
                let node = if disk.device == supplies.node.device { *disk } else { supplies.node };
                let shortages = pressure.thresholds.shortages(&Supplies { node, images: *disk, ..supplies });
                (!is_due || disk.space.used_percent() <= policy.low_percent.into()) && !shortages.iter().any(would_gain)
            };
            policy.run(images, &pressure.images_dir, pods, suffices)
        };
        if !self.blocking(collect).await? {
            self.complain("FreeDiskSpaceFailed", "Failed to garbage collect required amount of images".into());
        }
        Ok(true)
    }

    async fn evict(&self, victims: Vec<Victim>) {
        for (pod, why) in &victims {
            tracing::warn!(pod = pod.label(), why, "evicting a pod");
            self.pods.evict(&pod.meta.key(), EVICTED, why.clone());
        }
        let is_victim = |resident: &Resident| victims.iter().any(|(pod, _)| pod.meta.uid == resident.pod.meta.uid);
        let (looks, pause) = CLEANUP;
        for _ in 0..looks {
            let are_gone = !residents::of(&self.pods).iter().any(is_victim);
            // Also after their end, which is reported a moment before their files have gone.
            tokio::time::sleep(pause).await;
            if are_gone {
                return;
            }
        }
    }

    async fn blocking<T: Send + 'static>(&self, work: impl FnOnce(&Context, &[Resident]) -> T + Send + 'static) -> T {
        let (context, pods) = (self.context.clone(), residents::of(&self.pods));
        files::blocking(move || work(&context, &pods)).await
    }

    fn complain(&mut self, reason: &'static str, message: String) {
        if self.complained.is_none_or(|at| at.elapsed() > COMPLAINT_PERIOD) {
            self.complained = Some(Instant::now());
            self.record(reason, message);
        }
    }

    fn record(&self, reason: &'static str, message: String) {
        self.context.events.record(ObjectRef::new(NODES, &self.node), Event::warning(reason, message));
    }
}

fn over_limits(context: &Context, pods: &[Resident]) -> Vec<Victim> {
    let limited = pods.iter().filter(|resident| verdicts::has_storage_limits(&resident.pod));
    let measured = limited.map(|resident| Consumption::measure(context, resident, Signal::NodeSpace));
    measured.filter_map(|used| verdicts::broken_limit(&used).map(|why| (used.pod, why))).collect()
}

fn victim(context: &Context, pods: &[Resident], shortage: &Shortage) -> Option<Victim> {
    let measured = Vec::from_iter(pods.iter().map(|resident| Consumption::measure(context, resident, shortage.signal)));
    verdicts::victim(&measured, shortage).map(|used| (used.pod.clone(), verdicts::explain(used, shortage)))
}
