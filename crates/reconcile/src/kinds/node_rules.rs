//! The rules by which a pod picks its nodes. The scheduler and the DaemonSet controller must agree on them.

use serde::{Deserialize, Serialize};
use skerry_schema::selector::{LabelRequirement, Operator};

use super::{NodeSummary, Taint, TaintEffect, nullable};
use crate::Labels;

const NAME_FIELD: &str = "metadata.name";

/// Reads from a pod's spec.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeRules {
    pub node_selector: Labels,
    pub affinity: Affinity,
    pub tolerations: Vec<Toleration>,
}

impl NodeRules {
    /// Whether the node meets the node selector and the required node affinity.
    pub fn selects(&self, node: &NodeSummary) -> bool {
        node.metadata.labels.includes(&self.node_selector)
            && self.affinity.terms().is_none_or(|terms| terms.iter().any(|term| term.matches(node)))
    }

    /// The sum of the weights of the preferred terms that the node meets.
    pub fn preference_for(&self, node: &NodeSummary) -> i64 {
        let preferred = self.affinity.node_affinity.preferred.iter();
        preferred.filter(|term| term.preference.matches(node)).map(|term| term.weight).sum()
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
    }

    /// The only node that the affinity allows, if it names one.
    pub fn pinned_node(&self) -> Option<&str> {
        let mut names = self.affinity.terms()?.iter().map(Term::pinned_node);
        let first = names.next()??;
        names.all(|name| name == Some(first)).then_some(first)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Toleration {
    pub key: Box<str>,
    pub operator: Box<str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub value: Box<str>,
    pub effect: Option<TaintEffect>,
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.effect.is_none_or(|effect| effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (&*self.operator == "Exists" || self.value == taint.value)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    node_affinity: NodeAffinity,
}

impl Affinity {
    fn terms(&self) -> Option<&[Term]> {
        Some(&self.node_affinity.required.as_ref()?.node_selector_terms)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Option<NodeSelector>,
    #[serde(default, rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: Box<[WeightedTerm]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct WeightedTerm {
    weight: i64,
    preference: Term,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelector {
    #[serde(deserialize_with = "nullable")]
    node_selector_terms: Vec<Term>,
}

impl NodeSelector {
    pub fn matches(&self, node: &NodeSummary) -> bool {
        self.node_selector_terms.iter().any(|term| term.matches(node))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    match_expressions: Vec<LabelExpression>,
    match_fields: Vec<Expression>,
}

impl Term {
    /// An empty term matches no node.
    fn matches(&self, NodeSummary { metadata, .. }: &NodeSummary) -> bool {
        let by_label = |LabelExpression(parsed): &LabelExpression| {
            parsed.as_ref().is_some_and(|requirement| requirement.admits(metadata.labels.get(requirement.key())))
        };
        // A node's name can be longer than a label's value, so it is no `LabelRequirement`.
        let by_name = |field: &Expression| {
            let listed = field.values.iter().any(|name| **name == *metadata.name);
            field.key == NAME_FIELD && field.operator == if listed { "In" } else { "NotIn" }
        };
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_expressions.iter().all(by_label)
            && self.match_fields.iter().all(by_name)
    }

    fn pinned_node(&self) -> Option<&str> {
        self.match_fields.iter().find_map(|field| match &field.values[..] {
            [name] if field.key == NAME_FIELD && field.operator == "In" => Some(name.as_str()),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Expression {
    key: String,
    operator: String,
    values: Vec<String>,
}

/// `None` for one that the API accepts although nothing can meet it, such as `Gt` with a word.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "Expression")]
struct LabelExpression(Option<LabelRequirement>);

impl From<Expression> for LabelExpression {
    fn from(Expression { key, operator, values }: Expression) -> Self {
        let operator = match &*operator {
            "In" => Operator::In,
            "NotIn" => Operator::NotIn,
            "Exists" => Operator::Exists,
            "DoesNotExist" => Operator::DoesNotExist,
            "Gt" => Operator::GreaterThan,
            "Lt" => Operator::LessThan,
            _ => return Self(None),
        };
        Self(LabelRequirement::new(key, operator, values).ok())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_term_must_hold_in_full() {
        let node = json!({"metadata": {"name": "n", "labels": {"zone": "a", "cores": "8"}}});
        let node: NodeSummary = serde_json::from_value(node).unwrap();
        let test = |key, operator, values: &[&str]| json!({"key": key, "operator": operator, "values": values});
        let label = |key, operator, values| json!({"matchExpressions": [test(key, operator, values)]});
        let name = |operator, value| json!({"matchFields": [test(NAME_FIELD, operator, &[value])]});
        let both =
            json!({"matchExpressions": [test("gpu", "Exists", &[])], "matchFields": [test(NAME_FIELD, "In", &["n"])]});
        let cases = [
            (json!([label("zone", "In", &["a", "b"])]), true, None),
            (json!([label("zone", "NotIn", &["a"])]), false, None),
            (json!([label("gpu", "DoesNotExist", &[])]), true, None),
            (json!([label("cores", "Gt", &["7"])]), true, None),
            (json!([label("cores", "Lt", &["8"])]), false, None),
            (json!([label("cores", "Gt", &["few"])]), false, None),
            (json!([name("In", "n")]), true, Some("n")),
            (json!([name("In", "m")]), false, Some("m")),
            (json!([name("NotIn", "m")]), true, None),
            (json!([name("NotIn", "n")]), false, None),
            (json!([name("In", "m"), name("In", "n")]), true, None),
            (json!([both]), false, Some("n")),
            (json!([{}]), false, None),
        ];
        for (terms, selected, pinned) in cases {
            let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}});
            let rules: NodeRules = serde_json::from_value(json!({"affinity": {"nodeAffinity": required}})).unwrap();
            assert_eq!((rules.selects(&node), rules.pinned_node()), (selected, pinned), "{terms}");
        }
    }
}
