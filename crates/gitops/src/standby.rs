//! Of several servers, one acts on applications. The others only keep the trees, so that each can answer the API.

use std::{convert::Infallible, time::Instant};

use serde_json::json;
use skerry_reconcile::{Key, Patch};

use crate::memory::Target;
use crate::{APPLICATIONS, Delivery, Error, REFRESH};

impl Delivery {
    /// From now on, the controller acts only while [`Delivery::lead`] runs.
    pub fn stand_by(&self) {
        self.0.is_leading.send_replace(false);
    }

    /// Runs until dropped.
    pub async fn lead(&self) -> Infallible {
        // What was fetched earlier may be older than what the last leader has synced.
        for memory in self.applications().list().iter().filter_map(|app| self.remembered(&app.meta.key())) {
            (*memory.target.lock(), *memory.syncing.lock()) = (Target::default(), None);
        }
        self.0.is_leading.send_replace(true);
        let _term = Term(self);
        self.wake(|_| true);
        std::future::pending().await
    }

    pub(crate) fn is_leading(&self) -> bool {
        *self.0.is_leading.borrow()
    }

    pub(crate) async fn reconcile_or_mirror(self, key: Key) -> Result<(), Error> {
        let mut is_leading = self.0.is_leading.subscribe();
        tokio::select! {
            biased;
            _ = is_leading.wait_for(|is_leading| !is_leading) => {}
            outcome = self.clone().reconcile(key.clone()) => return outcome,
        }
        self.mirror(&key).await;
        Ok(())
    }

    async fn mirror(&self, key: &Key) {
        let Some(app) = self.applications().get(key) else { return self.forget(key) };
        self.live().ready().await;
        let memory = self.memory(&app);
        // Whoever asks for a difference next has the repository looked at first.
        memory.target.lock().wanted = Some(Instant::now());
        if let Ok(project) = self.admit(&app) {
            self.declare_recorded(&app, &memory, &project, &app.to_value());
        }
        memory.is_settled.send_replace(true);
    }

    pub(crate) fn ask_leader_to_refresh(&self, key: Key) {
        let (api, patch) = (self.0.objects.api.clone(), json!({"metadata": {"annotations": {REFRESH: "normal"}}}));
        tokio::spawn(async move {
            if let Err(error) = api.patch(&APPLICATIONS, &key, &Patch::Merge(patch)).await {
                tracing::warn!("cannot pass on a push: {error}");
            }
        });
    }
}

struct Term<'a>(&'a Delivery);

impl Drop for Term<'_> {
    fn drop(&mut self) {
        self.0.stand_by();
    }
}
