//! A Job's rules for failed pods and for early success.

use serde::Deserialize;
use skerry_reconcile::kinds::{Outcome, PodSummary};

use super::indexes::Indexes;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct FailurePolicy {
    rules: Box<[FailureRule]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum Consequence {
    #[default]
    Count,
    Ignore,
    FailIndex,
    FailJob,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FailureRule {
    action: Consequence,
    on_exit_codes: Option<ExitCodes>,
    on_pod_conditions: Option<Box<[Pattern]>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ExitCodes {
    container_name: Option<Box<str>>,
    operator: Box<str>,
    values: Box<[i32]>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Pattern {
    r#type: Box<str>,
    status: Box<str>,
}

/// What a rule has found in a pod.
enum Evidence<'a> {
    ExitCode { container: &'a str, code: i32 },
    Condition(&'a str),
}

impl FailurePolicy {
    pub fn consequence(&self, pod: &PodSummary) -> Consequence {
        self.first_match(pod).map_or(Consequence::Count, |(index, _)| self.rules[index].action)
    }

    /// Why this failed pod fails the whole Job, if it does.
    pub fn fatal(&self, pod: &PodSummary) -> Option<String> {
        let is_fatal = |(index, _): &(usize, _)| self.rules[*index].action == Consequence::FailJob;
        let ((index, evidence), name) = (self.first_match(pod).filter(is_fatal)?, pod.metadata.key());
        let finding = match evidence {
            Evidence::ExitCode { container, code } => {
                format!("Container {container} for pod {name} failed with exit code {code}")
            }
            Evidence::Condition(r#type) => format!("Pod {name} has condition {type}"),
        };
        Some(format!("{finding} matching FailJob rule at index {index}"))
    }

    fn first_match<'a>(&self, pod: &'a PodSummary) -> Option<(usize, Evidence<'a>)> {
        let outcome = pod.outcome.as_deref()?;
        self.rules.iter().enumerate().find_map(|(index, rule)| Some((index, rule.evidence(outcome)?)))
    }
}

impl FailureRule {
    fn evidence<'a>(&self, outcome: &'a Outcome) -> Option<Evidence<'a>> {
        if let Some(wanted) = &self.on_exit_codes {
            let (container, code) = outcome.exit_codes.iter().find(|(container, code)| {
                wanted.container_name.as_ref().is_none_or(|name| name == container)
                    && wanted.values.contains(code) == (&*wanted.operator == "In")
            })?;
            return Some(Evidence::ExitCode { container, code: *code });
        }
        let patterns = self.on_pod_conditions.as_deref()?;
        let (r#type, _) = outcome.conditions.iter().find(|(r#type, status)| {
            patterns.iter().any(|pattern| pattern.r#type == *r#type && pattern.status == *status)
        })?;
        Some(Evidence::Condition(r#type))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct SuccessPolicy {
    rules: Box<[SuccessRule]>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SuccessRule {
    succeeded_indexes: Option<Box<str>>,
    succeeded_count: Option<i64>,
}

impl SuccessPolicy {
    /// The position of the first rule that is met.
    pub fn met_by(&self, completed: &Indexes, completions: i64) -> Option<usize> {
        self.rules.iter().position(|rule| {
            let (reached, all) = match &rule.succeeded_indexes {
                Some(text) => {
                    let wanted = Indexes::parse(text, completions);
                    (completed.count_shared(&wanted), Some(wanted.count()))
                }
                None => (completed.count(), None),
            };
            reached > 0 && [rule.succeeded_count, all].into_iter().flatten().any(|needed| reached >= needed)
        })
    }
}
