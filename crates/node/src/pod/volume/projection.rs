//! Follows what a projected volume draws on: objects, tokens and the pod itself.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::select_all;
use jiff::Timestamp;
use skerry_reconcile::Key;
use tokio::sync::watch;

use super::super::Pod;
use super::super::worker::sleep_until;
use super::payload::{Inputs, payload};
use super::spec::{Part, Projected};
use super::token::{self, Issued};
use super::{Error, Keeper, local, writer};
use crate::objects::{Kind, Watch};

const FIRST_ANSWER: Duration = Duration::from_secs(10);

pub struct Projection<'a> {
    keeper: &'a Keeper,
    spec: &'a Projected,
    pod: watch::Receiver<Arc<Pod>>,
    objects: BTreeMap<(Kind, &'a str), Followed>,
    /// By the index of their part.
    tokens: BTreeMap<usize, Issued>,
}

struct Followed {
    watch: Arc<Watch>,
    changes: watch::Receiver<()>,
}

impl<'a> Projection<'a> {
    /// Starts the watches, which then run while tokens are requested.
    pub fn new(keeper: &'a Keeper, spec: &'a Projected) -> Self {
        let pod = keeper.pod.clone();
        let namespace = pod.borrow().meta.namespace.clone();
        let objects = spec.sources.iter().filter_map(Part::object).map(|(kind, files)| {
            let watch = keeper.context.objects.watch(kind, Key::new(&namespace, &files.name));
            ((kind, files.name.as_str()), Followed { changes: watch.changes(), watch })
        });
        Self { keeper, spec, pod, objects: objects.collect(), tokens: BTreeMap::new() }
    }

    /// Brings the files up to date.
    pub async fn update(&mut self) -> Result<(), Error> {
        let (keeper, pod) = (self.keeper, self.pod.borrow_and_update().clone());
        self.renew_tokens(&pod).await?;
        let mut objects = BTreeMap::new();
        for (id, followed) in &mut self.objects {
            followed.changes.mark_unchanged();
            let data = tokio::time::timeout(FIRST_ANSWER, followed.watch.data()).await;
            let data = data.map_err(|_| Error::NoAnswer(id.0.resource().kind.to_lowercase()))?;
            objects.extend(data.map(|data| (*id, data)));
        }
        let capacity = &keeper.context.capacity;
        let payload = payload(self.spec, &Inputs { pod: &pod, capacity, objects, tokens: &self.tokens })?;
        let (root, group, size) =
            (keeper.dir.root(&keeper.volume), pod.spec.security_context.fs_group, capacity.memory);
        let write = move || {
            // Secrets never reach a disk, and no file that a power cut tore is ever found again.
            local::in_memory(&root, group, size)?;
            Ok(writer::write(&root, &payload, group)?)
        };
        keeper.dir.change(write).await
    }

    async fn renew_tokens(&mut self, pod: &Pod) -> Result<(), Error> {
        for (index, part) in self.spec.sources.iter().enumerate() {
            if let Part::ServiceAccountToken(spec) = part
                && self.tokens.get(&index).is_none_or(|issued| issued.renew_at <= Timestamp::now())
            {
                self.tokens.insert(index, token::request(&self.keeper.context.api, pod, spec).await?);
            }
        }
        Ok(())
    }

    /// Waits until an object or the pod has changed since the last update.
    pub async fn changed(&mut self) {
        let objects = self.objects.values_mut().map(|followed| followed.changes.changed().boxed());
        if select_all(objects.chain([self.pod.changed().boxed()])).await.0.is_err() {
            // The pod's worker has ended, and this job is about to.
            std::future::pending().await
        }
    }

    /// As [`Self::changed`], or until a token is due.
    pub async fn outdated(&mut self) {
        let due = self.tokens.values().map(|issued| issued.renew_at).min();
        tokio::select! {
            () = self.changed() => {}
            () = sleep_until(due) => {}
        }
    }
}
