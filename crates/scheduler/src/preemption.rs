//! Makes room for a pod by choosing pods of lower priority to go.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;
use skerry_reconcile::kinds::PodSummary;

use crate::{
    catalog::Catalog,
    filter::{Reason, explain},
    node::Candidate,
    request::Request,
    search::Refusals,
    trial::Trial,
};

pub enum Preemption {
    Evict(Plan),
    /// Its earlier victims have yet to leave.
    UnderWay,
    Forbidden,
    /// With the reason.
    Futile(String),
}

pub struct Plan {
    pub node: Arc<str>,
    /// The most important first.
    pub victims: Vec<Arc<PodSummary>>,
    /// How many of them a PodDisruptionBudget would have kept.
    violations: usize,
}

impl Preemption {
    /// For a pod that no node could take even if it were empty.
    pub fn unhelpful(nodes: usize) -> Self {
        Self::Futile(explain(nodes, &vec![Reason::PreemptionUnhelpful; nodes]))
    }

    /// What is added to the reason why the pod does not fit.
    pub fn remark(&self) -> String {
        match self {
            Self::Evict(_) => String::new(),
            Self::UnderWay => " preemption: not eligible due to a terminating pod on the nominated node.".into(),
            Self::Forbidden => " preemption: not eligible due to preemptionPolicy=Never.".into(),
            Self::Futile(why) => format!(" preemption: {why}"),
        }
    }
}

/// `condemned` holds the uids of the pod's last victims, which the cache may not show as terminating yet.
pub fn consider<'a>(request: &mut Request<'a>, refusals: &Refusals<'a>, condemned: &[Arc<str>]) -> Preemption {
    if request.placement.never_preempts {
        return Preemption::Forbidden;
    }
    let nominated = request.cluster.nominated_node(&request.pod.metadata.key());
    let is_leaving =
        |pod: &Arc<PodSummary>| (pod.preempted && pod.metadata.is_deleting()) || condemned.contains(&pod.metadata.uid);
    let awaited = refusals.crowded.iter().find(|candidate| Some(&candidate.node.metadata.name) == nominated);
    if awaited.is_some_and(|candidate| candidate.state.pods_below(request.pod.priority).any(is_leaving)) {
        return Preemption::UnderWay;
    }

    let mut reasons = vec![Reason::PreemptionUnhelpful; refusals.nodes - refusals.crowded.len()];
    let (mut plans, mut within_budgets) = (Vec::new(), 0);
    for candidate in &refusals.crowded {
        let Some(plan) = plan(request, *candidate, &mut reasons) else { continue };
        within_budgets += usize::from(plan.violations == 0);
        plans.push(plan);
        if within_budgets == request.cluster.enough_to_compare() {
            break;
        }
    }
    match plans.into_iter().min_by_key(Plan::cost) {
        Some(plan) => Preemption::Evict(plan),
        None => Preemption::Futile(explain(refusals.nodes, &reasons)),
    }
}

/// Takes away every pod of lower priority, and then spares as many as can stay, those under a budget first.
fn plan<'a>(request: &mut Request<'a>, candidate: Candidate<'a>, reasons: &mut Vec<Reason<'a>>) -> Option<Plan> {
    let mut lower: Vec<_> = candidate.state.pods_below(request.pod.priority).collect();
    if lower.is_empty() {
        reasons.push(Reason::NoVictims);
        return None;
    }
    let catalog = request.catalog;
    let mut trial = Trial::new(request, candidate);
    lower.iter().for_each(|pod| trial.remove(pod));
    if !trial.admits(reasons) {
        return None;
    }
    lower.sort_by_key(|pod| Reverse(importance(pod)));
    let (mut protected, mut others) = split_by_budgets(lower, catalog);
    let mut must_go = |pod: &&'a Arc<PodSummary>| {
        trial.restore(pod);
        let can_stay = trial.admits(&mut Vec::new());
        if !can_stay {
            trial.remove(pod);
        }
        !can_stay
    };
    protected.retain(&mut must_go);
    others.retain(&mut must_go);
    let mut victims: Vec<_> = protected.iter().chain(&others).copied().cloned().collect();
    victims.sort_by_key(|pod| Reverse(importance(pod)));
    Some(Plan { node: candidate.node.metadata.name.clone(), victims, violations: protected.len() })
}

/// The pods whose loss would overdraw a budget, and the others.
fn split_by_budgets<'a>(
    pods: Vec<&'a Arc<PodSummary>>,
    catalog: &Catalog,
) -> (Vec<&'a Arc<PodSummary>>, Vec<&'a Arc<PodSummary>>) {
    let mut left = HashMap::default();
    pods.into_iter().partition(|pod| {
        let mut overdraws = false;
        for budget in catalog.budgets.in_namespace(&pod.metadata.namespace).filter(|budget| budget.charges_for(pod)) {
            let allowed = left.entry(budget.metadata.key()).or_insert(budget.disruptions_allowed());
            *allowed -= 1;
            overdraws |= *allowed < 0;
        }
        overdraws
    })
}

/// Of two pods of one priority, that which has run longer has more to lose.
fn importance(pod: &PodSummary) -> (i32, Reverse<Timestamp>) {
    (pod.priority, Reverse(pod.started_at.unwrap_or(Timestamp::MAX)))
}

impl Plan {
    fn cost(&self) -> impl Ord + use<> {
        let (highest, age) = self.victims.first().map(|pod| importance(pod)).unzip();
        // Shifted to be positive, so that one more victim never costs less.
        let sum: i64 = self.victims.iter().map(|pod| i64::from(pod.priority) - i64::from(i32::MIN) + 1).sum();
        (self.violations, highest, sum, self.victims.len(), age)
    }
}
