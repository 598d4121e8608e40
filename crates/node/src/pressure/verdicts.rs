//! Which pod is evicted, and in what words. Clients and their users search for upstream's.

use std::cmp::Reverse;

use skerry_schema::Quantity;

use super::consumption::Consumption;
use super::is_critical;
use super::thresholds::Shortage;
use crate::pod::Pod;
use crate::pod::spec::Container;
use crate::pod::volume::spec::Source;

const STORAGE: &str = "ephemeral-storage";

/// First the pods that use more than they request; of those, the lowest priority; of those, the greatest excess.
pub fn victim<'a>(pods: &'a [Consumption], shortage: &Shortage) -> Option<&'a Consumption> {
    let resource = shortage.signal.resource();
    pods.iter().filter(|used| !is_critical(&used.pod)).min_by_key(|used| {
        let excess = i128::from(used.total()) - i128::from(used.pod.peak(|it| it.requests.get(resource)));
        (excess <= 0, used.pod.spec.priority, Reverse(excess))
    })
}

pub fn explain(used: &Consumption, Shortage { signal, threshold, available }: &Shortage) -> String {
    let resource = signal.resource();
    let (threshold, available) = (quantity(*threshold), quantity(*available));
    let culprit = |container: &Container| {
        let (usage, request) = (*used.containers.get(&container.name)?, container.resources.requests.get(resource));
        (usage > request.unsigned_abs() && resource != "inodes").then(|| {
            let (name, usage, request) = (&container.name, quantity(usage), Quantity::from_bytes(request));
            format!("Container {name} was using {usage}, request is {request}, has larger consumption of {resource}. ")
        })
    };
    let culprits = String::from_iter(used.pod.containers().filter_map(culprit));
    format!(
        "The node was low on resource: {resource}. Threshold quantity: {threshold}, available: {available}. {culprits}"
    )
}

/// Whether [`broken_limit`] could find anything.
pub fn has_storage_limits(pod: &Pod) -> bool {
    let limits_containers = pod.containers().any(|container| container.resources.limits.get(STORAGE) > 0);
    !is_critical(pod) && (limits_containers || volume_limits(pod).next().is_some())
}

/// The limit of local storage that a pod has passed.
pub fn broken_limit(used: &Consumption) -> Option<String> {
    let pod = &*used.pod;
    let passed = |usage: Option<&u64>, limit: i64| {
        (limit > 0 && *usage? > limit.unsigned_abs()).then(|| Quantity::from_bytes(limit))
    };
    let volume = volume_limits(pod).find_map(|(name, limit)| {
        let limit = passed(used.volumes.get(name), limit)?;
        Some(format!("Usage of EmptyDir volume {name:?} exceeds the limit \"{limit}\". "))
    });
    let whole = passed(Some(&used.total()), pod.peak(|it| it.limits.get(STORAGE)))
        .map(|limit| format!("Pod ephemeral local storage usage exceeds the total limit of containers {limit}. "));
    let container = pod.containers().find_map(|Container { name, resources, .. }| {
        let limit = passed(used.containers.get(name), resources.limits.get(STORAGE))?;
        Some(format!("Container {name} exceeded its local ephemeral storage limit \"{limit}\". "))
    });
    volume.or(whole).or(container)
}

fn volume_limits(pod: &Pod) -> impl Iterator<Item = (&String, i64)> {
    pod.spec.volumes.iter().filter_map(|volume| match &volume.source {
        Source::EmptyDir(dir) if dir.is_on_disk() => Some((&volume.name, dir.limit()?)),
        _ => None,
    })
}

fn quantity(amount: u64) -> Quantity {
    Quantity::from_bytes(amount.try_into().unwrap_or(i64::MAX))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::super::{CRITICAL_PRIORITY, Signal};
    use super::*;

    fn using(name: &str, spec: Value, main: u64, volume: u64) -> Consumption {
        let pod = serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec})).unwrap();
        Consumption {
            pod: Arc::new(pod),
            containers: [("main".into(), main)].into(),
            volumes: [("v".into(), volume)].into(),
        }
    }

    #[test]
    fn pods_go_by_excess_and_priority_and_critical_ones_never() {
        let pod = |(name, priority, request, usage): (&str, i32, &str, u64)| {
            let main = json!({"name": "main", "resources": {"requests": {"memory": request}}});
            using(name, json!({"priority": priority, "containers": [main]}), usage, 0)
        };
        let mut pods = Vec::from(
            [
                ("critical", CRITICAL_PRIORITY, "0", 9000),
                ("within", -5, "9000", 9000),
                ("important", 5, "0", 9000),
                ("slightly", 0, "8000", 8100),
                ("greatly", 0, "1Ki", 2048),
            ]
            .map(pod),
        );
        let shortage = Shortage { signal: Signal::Memory, threshold: 100 << 20, available: 3 << 10 };
        assert_eq!(
            explain(&pods[4], &shortage),
            "The node was low on resource: memory. Threshold quantity: 100Mi, available: 3Ki. \
             Container main was using 2Ki, request is 1Ki, has larger consumption of memory. "
        );
        for expected in ["greatly", "slightly", "important", "within"] {
            assert_eq!(&*victim(&pods, &shortage).unwrap().pod.meta.name, expected);
            pods.pop();
        }
        assert!(victim(&pods, &shortage).is_none());
    }

    #[test]
    fn a_volume_the_pod_and_a_container_each_have_a_limit() {
        let limited = |name| json!({"name": name, "resources": {"limits": {STORAGE: "1Ki"}}});
        let volumes = json!([{"name": "v", "emptyDir": {"sizeLimit": "1500"}}]);
        let spec = json!({"containers": [limited("main"), limited("side")], "volumes": volumes});
        for (main, volume, expected) in [
            (1024, 1024, ""),
            (0, 1501, "Usage of EmptyDir volume \"v\" exceeds the limit \"1500\". "),
            (1000, 1400, "Pod ephemeral local storage usage exceeds the total limit of containers 2Ki. "),
            (1025, 0, "Container main exceeded its local ephemeral storage limit \"1Ki\". "),
        ] {
            assert_eq!(broken_limit(&using("web", spec.clone(), main, volume)).unwrap_or_default(), expected);
        }
        let in_memory = json!({"volumes": [{"name": "v", "emptyDir": {"medium": "Memory", "sizeLimit": "1"}}]});
        assert!(!has_storage_limits(&using("web", in_memory, 0, 0).pod));
    }
}
