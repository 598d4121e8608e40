//! Numbers of pods that may be given as percentages, and the limits of a rolling update.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Strategy {
    pub r#type: Box<str>,
    pub rolling_update: RollingUpdate,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RollingUpdate {
    pub max_surge: Option<Amount>,
    pub max_unavailable: Option<Amount>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Amount {
    Count(i32),
    Percent(Box<str>),
}

impl Amount {
    /// In hundredths of a pod.
    pub fn of(&self, replicas: i64) -> i64 {
        match self {
            Self::Count(count) => i64::from(*count) * 100,
            Self::Percent(text) => replicas * i64::from(text.trim_end_matches('%').parse().unwrap_or(i32::MAX)),
        }
    }
}
