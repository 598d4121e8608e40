//! Each enrolled node's part of the pod range. What is taken is read from the Nodes themselves.

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::Allocation;
use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::fleet::{IDENTITY, Member};
use crate::storage::Span;
use crate::value::ValueExt;

const PREFIX: u8 = 24;

/// A range that the Node asks for is only a wish.
pub fn allocate<'a>(call: &Call, new: &mut Value, old: Option<&Value>) -> Result<Allocation<'a>> {
    if new["metadata"]["annotations"][IDENTITY].is_null() || old.is_some_and(|old| !old["spec"]["podCIDR"].is_null()) {
        return Ok(Allocation::default());
    }
    let (nodes, whole) = (&call.served().collection, call.cluster.pod_range);
    let (others, revision) = nodes.list(&Span::ALL);
    let taken: Vec<_> = others.iter().filter_map(|node| node.typed::<Member>()?.pod_range()).collect();
    let full = || {
        let why = format!("every /{PREFIX} of the pod range {whole} belongs to a node");
        ApiError::forbidden(call.served().subject(new["metadata"]["name"].text()), why)
    };
    let range = choose(whole, new["spec"]["podCIDR"].text().parse().ok(), &taken).ok_or_else(full)?;
    (new["spec"]["podCIDR"], new["spec"]["podCIDRs"]) = (json!(range), json!([range]));
    Ok(Allocation { guard: Some(nodes.unchanged_since(revision)), _turn: None })
}

fn choose(whole: Ipv4Net, wish: Option<Ipv4Net>, taken: &[Ipv4Net]) -> Option<Ipv4Net> {
    let is_free = |range: &Ipv4Net| !taken.iter().any(|other| other.contains(range) || range.contains(other));
    whole.subnets(PREFIX).ok()?.filter(is_free).min_by_key(|range| Some(*range) != wish)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wish_is_granted_if_it_is_a_free_part() {
        let range = |text: &str| text.parse::<Ipv4Net>().ok();
        for (wish, taken, expected) in [
            ("", "", "10.42.0.0/24"),
            ("", "10.42.0.0/24 10.42.1.64/26", "10.42.2.0/24"),
            ("10.42.3.0/24", "", "10.42.3.0/24"),
            ("10.42.1.0/24", "10.42.0.0/23", "10.42.2.0/24"),
            ("10.42.0.0/22", "", "10.42.0.0/24"),
            ("10.9.0.0/24", "", "10.42.0.0/24"),
            ("", "10.0.0.0/8", ""),
        ] {
            let taken: Vec<_> = taken.split(' ').filter_map(range).collect();
            assert_eq!(
                choose(range("10.42.0.0/22").unwrap(), range(wish), &taken),
                range(expected),
                "{wish} {taken:?}"
            );
        }
    }
}
