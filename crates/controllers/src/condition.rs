//! Status conditions of workloads.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_update_time: Option<Timestamp>,
    pub last_transition_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

impl Condition {
    pub fn new(r#type: &str, status: &str, reason: &str, message: impl Into<String>, now: Timestamp) -> Self {
        Self {
            r#type: r#type.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
            last_update_time: None,
            last_transition_time: Some(whole_seconds(now)),
            observed_generation: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Conditions(Vec<Condition>);

impl Conditions {
    pub fn get(&self, r#type: &str) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.r#type == r#type)
    }

    /// Leaves a condition with the same status and reason as it is.
    pub fn set(&mut self, new: Condition) {
        if self.get(&new.r#type).is_none_or(|old| old.status != new.status || old.reason != new.reason) {
            self.renew(new);
        }
    }

    /// Like [`Conditions::set`], but a new message counts as a change, and `None` removes the condition.
    pub fn put(&mut self, r#type: &str, new: Option<Condition>) {
        match new {
            Some(new) if self.get(r#type).is_some_and(|old| old.message != new.message) => self.renew(new),
            Some(new) => self.set(new),
            None => self.remove(r#type),
        }
    }

    /// Keeps only the transition time of a condition with the same status.
    pub fn renew(&mut self, mut new: Condition) {
        if let Some(old) = self.get(&new.r#type).filter(|old| old.status == new.status) {
            new.last_transition_time = old.last_transition_time;
        }
        self.remove(&new.r#type);
        self.0.push(new);
    }

    pub fn remove(&mut self, r#type: &str) {
        self.0.retain(|condition| condition.r#type != r#type);
    }
}

/// A time as the API stores it, so that a status compares equal to its stored copy.
pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}
