//! Puts the flat list of a tree's nodes in reading order.

use foldhash::{HashMap, HashSet};

use crate::Node;

pub struct Row<'t> {
    pub node: &'t Node,
    pub depth: usize,
    /// The place of the row that this one hangs from.
    pub parent: Option<usize>,
    /// Whether no sibling follows.
    pub is_last: bool,
}

/// Each node once, below the first of its owners. A cycle is cut at one of its members.
pub fn outline(nodes: &[Node]) -> Vec<Row<'_>> {
    let present: HashSet<_> = nodes.iter().map(|node| &*node.uid).filter(|uid| !uid.is_empty()).collect();
    let mut children = HashMap::<_, Vec<_>>::default();
    let mut roots = Vec::new();
    for (at, node) in nodes.iter().enumerate() {
        let mut owners = node.parent_refs.iter().filter(|owner| present.contains(&*owner.uid)).peekable();
        roots.extend(owners.peek().is_none().then_some(at));
        owners.for_each(|owner| children.entry(&*owner.uid).or_default().push(at));
    }
    let in_cycles = (0..nodes.len()).filter(|at| children.contains_key(&*nodes[*at].uid));
    let (mut rows, mut placed) = (Vec::new(), HashSet::default());
    for root in roots.into_iter().chain(in_cycles) {
        let row = Row { node: &nodes[root], depth: 0, parent: None, is_last: true };
        let mut pending = Vec::from_iter(placed.insert(root).then_some(row));
        while let Some(row) = pending.pop() {
            let below = children.get(&*row.node.uid).into_iter().flatten().rev().filter(|at| placed.insert(**at));
            let (depth, parent) = (row.depth + 1, Some(rows.len()));
            pending.extend(below.enumerate().map(|(nth, at)| Row {
                node: &nodes[*at],
                depth,
                parent,
                is_last: nth == 0,
            }));
            rows.push(row);
        }
    }
    rows
}
