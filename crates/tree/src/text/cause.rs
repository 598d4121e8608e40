//! Finds the object to look at first when an application is unhealthy.

use super::outline::Row;
use crate::{
    HealthStatus, Node,
    object::{CONTAINERS, STATUS_REASON},
};

/// A fault with none below it: under the worst root, the worst, then the deepest, then the first.
///
/// Only roots decide an application's health, so the failed pods of a Job that went on to succeed are no cause.
pub fn deepest<'t>(rows: &[Row<'t>]) -> Option<&'t Node> {
    let mut has_fault_below = vec![false; rows.len()];
    for (at, row) in rows.iter().enumerate().rev() {
        if let Some(parent) = row.parent {
            has_fault_below[parent] |= has_fault_below[at] || fault(row).is_some();
        }
    }
    let (mut root_fault, mut candidates) = (None, Vec::new());
    for (row, is_explained) in rows.iter().zip(has_fault_below) {
        if row.parent.is_none() {
            root_fault = fault(row);
        }
        if let Some((root, own)) = root_fault.zip(fault(row)).filter(|_| !is_explained) {
            candidates.push(((root, own, row.depth), row.node));
        }
    }
    candidates.into_iter().rev().max_by_key(|(rank, _)| *rank).map(|(_, node)| node)
}

fn fault(row: &Row<'_>) -> Option<HealthStatus> {
    // The pod of a Job or a virtual machine is Progressing as long as it runs, which explains nothing.
    let readiness = row.node.info_value(CONTAINERS).and_then(|counts| counts.split_once('/'));
    let is_at_work =
        row.node.info_value(STATUS_REASON) == Some("Running") && readiness.is_some_and(|(ready, all)| ready == all);
    match row.node.status()? {
        HealthStatus::Healthy | HealthStatus::Suspended => None,
        HealthStatus::Progressing if is_at_work && row.parent.is_some() => None,
        status => Some(status),
    }
}
