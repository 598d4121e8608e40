//! How long a pod may stay on a node that has `NoExecute` taints.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use serde::Deserialize;

use crate::kinds::{Taint, TaintEffect, Toleration};

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(super) struct TimedToleration {
    #[serde(flatten)]
    pub toleration: Toleration,
    #[serde(rename = "tolerationSeconds")]
    seconds: Option<i64>,
}

/// Those of a pod's tolerations that bear on eviction.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Endurance(Arc<[TimedToleration]>);

/// What admission gives to nearly every pod, so they share one copy.
static USUAL: LazyLock<Endurance> = LazyLock::new(|| {
    let usual = |key: &str| TimedToleration {
        toleration: Toleration {
            key: key.into(),
            operator: "Exists".into(),
            value: "".into(),
            effect: Some(TaintEffect::NoExecute),
        },
        seconds: Some(300),
    };
    Endurance([Taint::NOT_READY, Taint::UNREACHABLE].map(usual).into())
});

impl Endurance {
    pub(super) fn new(tolerations: &[TimedToleration]) -> Self {
        let bears = |timed: &&TimedToleration| matches!(timed.toleration.effect, None | Some(TaintEffect::NoExecute));
        let relevant = tolerations.iter().filter(bears);
        if relevant.clone().eq(&*USUAL.0) { USUAL.clone() } else { Self(relevant.cloned().collect()) }
    }

    /// `None` is for ever. For each taint, the first toleration that matches counts.
    pub fn under(&self, taints: &[Taint]) -> Option<Duration> {
        let limit = |taint| match self.0.iter().find(|timed| timed.toleration.tolerates(taint)) {
            Some(timed) => timed.seconds.map(|seconds| Duration::from_secs(seconds.try_into().unwrap_or(0))),
            None => Some(Duration::ZERO),
        };
        taints.iter().filter(|taint| taint.effect == TaintEffect::NoExecute).filter_map(limit).min()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_taint_that_is_borne_least_decides() {
        let taints = [("a", TaintEffect::NoExecute), ("b", TaintEffect::NoExecute), ("c", TaintEffect::NoSchedule)];
        let taints = taints.map(|(key, effect)| Taint::new(key, effect));
        let timed = |key, seconds: i64| json!({"key": key, "effect": "NoExecute", "tolerationSeconds": seconds});
        for (tolerations, expected) in [
            (json!([]), Some(0)),
            (json!([{"operator": "Exists"}]), None),
            (json!([{"operator": "Exists", "effect": "NoSchedule"}]), Some(0)),
            (json!([{"key": "a"}]), Some(0)),
            (json!([{"key": "a"}, {"key": "b"}]), None),
            (json!([{"key": "a"}, timed("b", 9)]), Some(9)),
            (json!([timed("a", 7), timed("b", 9), timed("a", 1)]), Some(7)),
            (json!([timed("a", -5), {"key": "b"}]), Some(0)),
        ] {
            let endurance = Endurance::new(&Vec::deserialize(&tolerations).unwrap());
            assert_eq!(endurance.under(&taints), expected.map(Duration::from_secs), "{tolerations}");
            assert_eq!(endurance.under(&taints[2..]), None);
        }
    }
}
