//! Whether repositories can be reached, remembered so that a list does not contact each of them every time.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use skerry_gitops::Delivery;
use skerry_sources::Repository;

const LIFETIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Connections(Mutex<Vec<Attempt>>);

struct Attempt {
    repository: Repository,
    at: Instant,
    state: Value,
}

impl Connections {
    /// Argo CD's ConnectionState.
    pub async fn state(&self, delivery: &Delivery, repository: &Repository, refresh: bool) -> Value {
        if let Some(state) = self.recent(repository).filter(|_| !refresh) {
            return state;
        }
        let mut state = match delivery.sources().check(&delivery.access(), repository).await {
            Ok(()) => json!({"status": "Successful", "message": ""}),
            Err(error) => json!({"status": "Failed", "message": error.to_string()}),
        };
        state["attemptedAt"] = format!("{:.0}", Timestamp::now()).into();
        let mut attempts = self.0.lock();
        attempts.retain(|attempt| attempt.at.elapsed() < LIFETIME && attempt.repository != *repository);
        attempts.push(Attempt { repository: repository.clone(), at: Instant::now(), state: state.clone() });
        state
    }

    fn recent(&self, repository: &Repository) -> Option<Value> {
        let attempts = self.0.lock();
        let found =
            attempts.iter().find(|attempt| attempt.repository == *repository && attempt.at.elapsed() < LIFETIME);
        found.map(|attempt| attempt.state.clone())
    }
}
