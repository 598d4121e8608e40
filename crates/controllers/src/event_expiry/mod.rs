//! Deletes Events some time after their last write. They are too many to cache: a watch only notes how far the writes
//! have come, and a sweep lists them when some are due.

mod schedule;

use std::{pin::pin, sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use kube::core::WatchEvent;
use parking_lot::Mutex;
use schedule::Schedule;
use serde::Deserialize;
use serde_json::json;
use skerry_reconcile::{Api, ApiError, Meta, Queue, Resource};
use tokio::time::Instant;

use crate::{CONCURRENCY, Context};

const EVENTS: Resource = Resource::new("v1", "Event", "events");
const WORK: &str = "Events";
const PAGE_SIZE: usize = 500;
const PAUSE_BETWEEN_WATCHES: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
enum WatchError {
    #[error(transparent)]
    List(#[from] ApiError),
    #[error(transparent)]
    Request(#[from] http::Error),
    #[error(transparent)]
    Stream(#[from] kube::Error),
}

#[derive(Deserialize)]
struct Page {
    metadata: PageMeta,
    items: Vec<Stored>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMeta {
    resource_version: String,
    r#continue: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stored {
    metadata: Meta,
    last_timestamp: Option<Timestamp>,
    series: Series,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Series {
    last_observed_time: Option<Timestamp>,
}

impl Stored {
    fn stated_age(&self, now: Timestamp) -> Duration {
        let last = self.metadata.creation_timestamp.max(self.last_timestamp).max(self.series.last_observed_time);
        last.and_then(|last| now.duration_since(last).try_into().ok()).unwrap_or_default()
    }
}

struct Controller {
    client: kube::Client,
    api: Api,
    lifetime: Duration,
    schedule: Mutex<Schedule>,
    /// The resourceVersion at which the first watch began. Of the writes before it, only the Events tell the time.
    first_seen: Mutex<Option<u64>>,
    watches: Queue<&'static str>,
    sweeps: Queue<&'static str>,
}

pub async fn run(context: &Context, lifetime: Duration) {
    let controller = Arc::new(Controller {
        client: context.client.clone(),
        api: context.api.clone(),
        lifetime,
        schedule: Mutex::new(Schedule::new(lifetime)),
        first_seen: Mutex::default(),
        watches: Queue::default(),
        sweeps: Queue::default(),
    });
    controller.watches.add(WORK);
    tokio::join!(
        controller.watches.run("watch of", 1, |_| controller.clone().watch()),
        controller.sweeps.run("expiry of", 1, |_| controller.clone().sweep()),
    );
}

impl Controller {
    /// Whatever was written while no watch ran counts as written now.
    async fn watch(self: Arc<Self>) -> Result<(), WatchError> {
        let Page { metadata: PageMeta { resource_version, .. }, items } = self.page(1, "").await?;
        let version = resource_version.parse().unwrap_or_default();
        let is_first = *self.first_seen.lock().get_or_insert(version) == version;
        if !items.is_empty() {
            self.note(version);
            if is_first {
                self.sweeps.add(WORK);
            }
        }
        let request =
            http::Request::get(format!("{}?watch=true&resourceVersion={version}", EVENTS.collection_path("")))
                .header(http::header::ACCEPT, "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1");
        let mut changes = pin!(self.client.request_events::<Stored>(request.body(Vec::new())?).await?);
        while let Some(change) = changes.try_next().await? {
            if let WatchEvent::Added(event) | WatchEvent::Modified(event) = change {
                self.note(event.metadata.resource_version);
            }
        }
        self.watches.add_after(WORK, PAUSE_BETWEEN_WATCHES);
        Ok(())
    }

    fn note(&self, version: u64) {
        self.schedule.lock().note(version, Instant::now());
        self.plan_sweep();
    }

    fn plan_sweep(&self) {
        if let Some(delay) = self.schedule.lock().until_next(Instant::now()) {
            self.sweeps.add_after(WORK, delay);
        }
    }

    async fn sweep(self: Arc<Self>) -> Result<(), ApiError> {
        let expired = self.schedule.lock().expired(Instant::now());
        self.plan_sweep();
        let mut token = String::new();
        loop {
            let Page { metadata, mut items } = self.page(PAGE_SIZE, &token).await?;
            items.retain(|event| event.metadata.resource_version <= expired || self.is_old_leftover(event));
            let deletions = stream::iter(items).map(|event| self.delete(event.metadata));
            deletions.buffer_unordered(CONCURRENCY).try_collect::<()>().await?;
            token = metadata.r#continue;
            if token.is_empty() {
                return Ok(());
            }
        }
    }

    /// Without this, a server that often restarts would keep its Events for ever.
    fn is_old_leftover(&self, event: &Stored) -> bool {
        Some(event.metadata.resource_version) <= *self.first_seen.lock()
            && event.stated_age(Timestamp::now()) > self.lifetime
    }

    async fn page(&self, limit: usize, token: &str) -> Result<Page, ApiError> {
        let mut query = form_urlencoded::Serializer::new(String::new()).append_pair("continue", token).finish();
        query.insert_str(0, &format!("{}?limit={limit}&", EVENTS.collection_path("")));
        self.api.get_path(&query, "application/json").await?.parse()
    }

    /// Spares an Event that has been written again since it was listed.
    async fn delete(&self, event: Meta) -> Result<(), ApiError> {
        let options = json!({"preconditions": {"resourceVersion": event.resource_version.to_string()}});
        match self.api.delete(&EVENTS, &event.key(), &options).await {
            Err(error) if !error.is_not_found() && !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{at, merged, parse};

    #[test]
    fn an_event_is_as_old_as_its_latest_timestamp() {
        let cases = [
            (json!({"lastTimestamp": null}), 100),
            (json!({"lastTimestamp": at(-900)}), 100),
            (json!({"lastTimestamp": at(-10)}), 10),
            (json!({"series": {"lastObservedTime": at(-5)}}), 5),
            (json!({"lastTimestamp": at(50)}), 0),
        ];
        for (fields, seconds) in cases {
            let event = parse::<Stored>(&merged(json!({"metadata": {"creationTimestamp": at(-100)}}), &fields));
            assert_eq!(event.stated_age(at(0)).as_secs(), seconds, "{fields}");
        }
    }
}
