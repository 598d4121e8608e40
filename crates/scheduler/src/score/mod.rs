//! Which of the nodes that fit is best. A new preference is a module and a line in `SCORES`.

mod resources;
mod taints;

use crate::{Request, node::Candidate};

/// From 0 to 1; higher is better.
type Score = fn(Request<'_>, Candidate<'_>) -> f64;

/// Each with its weight.
const SCORES: [(Score, f64); 3] = [(taints::score, 3.0), (resources::least_allocated, 1.0), (resources::balanced, 1.0)];

pub fn total(pod: Request<'_>, candidate: Candidate<'_>) -> f64 {
    SCORES.iter().map(|(score, weight)| weight * score(pod, candidate)).sum()
}
