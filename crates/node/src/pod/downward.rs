//! What a pod can be told of itself, in variables and in files.

use itertools::Itertools;
use skerry_reconcile::kinds::Resources;
use skerry_reconcile::{Labels, Meta};
use skerry_schema::Quantity;

use super::spec::{Container, ResourceReference};

/// Nothing if `path` names no field of the metadata.
pub fn metadata(meta: &Meta, path: &str) -> Option<String> {
    let subscript = path.strip_suffix("']").and_then(|path| path.split_once("['"));
    Some(match subscript.map_or((path, None), |(map, key)| (map, Some(key))) {
        ("metadata.name", None) => meta.name.to_string(),
        ("metadata.namespace", None) => meta.namespace.to_string(),
        ("metadata.uid", None) => meta.uid.to_string(),
        ("metadata.labels", key) => entries(&meta.labels, key),
        ("metadata.annotations", key) => entries(&meta.annotations, key),
        _ => return None,
    })
}

/// A request or a limit in units of the divisor, rounded up. Without a limit, the node's capacity is the limit.
pub fn resource(container: &Container, reference: &ResourceReference, capacity: &Resources) -> Option<String> {
    let (list, name) = reference.resource.split_once('.')?;
    let amount = match list {
        "requests" => container.resources.requests.get(name),
        "limits" => Some(container.resources.limits.get(name)).filter(|limit| *limit > 0).unwrap_or(capacity.get(name)),
        _ => return None,
    };
    let divisor = reference.divisor.parse().ok().filter(|divisor: &Quantity| !divisor.is_zero());
    let divisor = divisor.unwrap_or(Quantity::from_units(1));
    let divisor = if name == "cpu" { divisor.to_milli() } else { divisor.to_units() };
    Some(u128::try_from(amount).ok()?.div_ceil(divisor.unsigned_abs().max(1)).to_string())
}

/// One value, or all as lines of `key="value"`.
fn entries(map: &Labels, key: Option<&str>) -> String {
    match key {
        Some(key) => map.get(key).unwrap_or_default().to_owned(),
        None => map.iter().map(|(key, value)| format!("{key}=\"{}\"", value.chars().map(escape).join(""))).join("\n"),
    }
}

/// As in a string literal of Go, which is how readers of these files parse them.
fn escape(character: char) -> String {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' => character.escape_default().to_string(),
        _ if character.is_ascii_control() => format!("\\x{:02x}", u32::from(character)),
        _ if character.is_control() => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixture::pod_with;
    use super::*;

    #[test]
    fn a_whole_map_is_sorted_and_quoted() {
        let meta = Meta { annotations: [("b", "ü \"x\"\n\0"), ("a", "")].into_iter().collect(), ..Meta::default() };
        assert_eq!(metadata(&meta, "metadata.annotations").unwrap(), "a=\"\"\nb=\"ü \\\"x\\\"\\n\\x00\"");
        assert_eq!(metadata(&meta, "metadata.annotations['b']").unwrap(), "ü \"x\"\n\0");
        assert_eq!(metadata(&meta, "spec.nodeName"), None);
    }

    #[test]
    fn amounts_round_up_and_limits_default_to_the_node() {
        let resources = json!({"requests": {"cpu": "250m"}, "limits": {"memory": "1500Ki"}});
        let pod = pod_with(json!({"containers": [{"resources": resources}]}));
        let capacity = Resources { milli_cpu: 4000, ..Resources::default() };
        for (name, divisor, expected) in [
            ("requests.cpu", "0", "1"),
            ("requests.cpu", "1m", "250"),
            ("requests.memory", "", "0"),
            ("limits.cpu", "1", "4"),
            ("limits.memory", "1Mi", "2"),
        ] {
            let reference = ResourceReference { resource: name.into(), divisor: divisor.into(), ..Default::default() };
            assert_eq!(resource(pod.container(0), &reference, &capacity).unwrap(), expected, "{name}");
        }
    }
}
