//! The JSONPath of printer columns: Kubernetes' own dialect, in which a key may be written `.a\.b/c`.

use std::cmp::Ordering;

use serde_json::Value;

use crate::budget::Budget;

const MAX_STEPS: usize = 64;
const MAX_VISITS: usize = 100_000;
const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
];

pub struct JsonPath(Vec<Step>);

enum Step {
    Key(String),
    All,
    Descendants,
    Index(i64),
    Slice(Option<i64>, Option<i64>),
    /// Keeps the items that have something at the path, which compares as asked.
    Filter(JsonPath, Option<(&'static [Ordering], Value)>),
}

impl JsonPath {
    pub fn parse(text: &str) -> Option<Self> {
        let (mut steps, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            let (step, after) = match rest.strip_prefix('[') {
                Some(inside) => bracket(inside)?,
                None if rest.starts_with("..[") => (Step::Descendants, &rest[2..]),
                None if rest.starts_with("..") => (Step::Descendants, &rest[1..]),
                None => dotted(rest.strip_prefix('.')?),
            };
            steps.push(step);
            rest = after;
            if steps.len() > MAX_STEPS {
                return None;
            }
        }
        Some(Self(steps))
    }

    /// The keys of a path that has no other steps.
    pub fn keys(&self) -> Option<Vec<&str>> {
        self.0.iter().map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None }).collect()
    }

    pub fn first<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        find(&self.0, root, &Budget::new(MAX_VISITS))
    }
}

fn dotted(text: &str) -> (Step, &str) {
    let (mut key, mut letters) = (String::new(), text.chars());
    while !letters.as_str().starts_with(['.', '[']) {
        match letters.next() {
            Some('\\') => key.extend(letters.next()),
            Some(letter) => key.push(letter),
            None => break,
        }
    }
    (if key == "*" { Step::All } else { Step::Key(key) }, letters.as_str())
}

fn bracket(text: &str) -> Option<(Step, &str)> {
    if let Some(filter) = text.strip_prefix("?(") {
        let (condition, rest) = filter.split_once(")]")?;
        return Some((parse_filter(condition.trim().strip_prefix('@')?)?, rest));
    }
    if let Some(quoted) = text.strip_prefix('\'') {
        let (key, rest) = quoted.split_once("']")?;
        return Some((Step::Key(key.replace("\\.", ".")), rest));
    }
    let (inside, rest) = text.split_once(']')?;
    let bound = |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
    let step = match inside.split_once(':') {
        Some((start, end)) => Step::Slice(bound(start)?, bound(end)?),
        None if inside == "*" => Step::All,
        None => Step::Index(inside.trim().parse().ok()?),
    };
    Some((step, rest))
}

fn parse_filter(condition: &str) -> Option<Step> {
    let (path, comparison) = condition.split_at(condition.find(['=', '!', '<', '>']).unwrap_or(condition.len()));
    let path = JsonPath::parse(path)?;
    if comparison.is_empty() {
        return Some(Step::Filter(path, None));
    }
    let (wanted, operand) =
        OPERATORS.iter().find_map(|(operator, wanted)| Some((*wanted, comparison.strip_prefix(operator)?.trim())))?;
    let operand = match operand.strip_prefix('\'') {
        Some(quoted) => quoted.strip_suffix('\'')?.into(),
        None => serde_json::from_str(operand).ok()?,
    };
    Some(Step::Filter(path, Some((wanted, operand))))
}

fn find<'v>(steps: &[Step], value: &'v Value, budget: &Budget) -> Option<&'v Value> {
    let Some((step, rest)) = steps.split_first() else { return Some(value) };
    if !budget.spend(1) {
        return None;
    }
    let next = |value| find(rest, value, budget);
    let items = value.as_array().map_or(&[][..], Vec::as_slice);
    let position = |index: i64| usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok();
    let mut children =
        items.iter().chain(value.as_object().into_iter().flat_map(|map| map.values())).take_while(|_| budget.spend(1));
    match step {
        Step::Key(key) => next(value.get(key)?),
        Step::All => children.find_map(next),
        Step::Descendants => next(value).or_else(|| children.find_map(|child| find(steps, child, budget))),
        Step::Index(index) => next(items.get(position(*index)?)?),
        Step::Slice(start, end) => {
            let range = start.map_or(Some(0), position)?..end.map_or(Some(items.len()), position)?;
            items.get(range)?.iter().take_while(|_| budget.spend(1)).find_map(next)
        }
        Step::Filter(path, test) => children
            .filter(|item| {
                find(&path.0, item, budget).is_some_and(|found| {
                    test.as_ref().is_none_or(|(wanted, operand)| {
                        compare(found, operand).is_some_and(|order| wanted.contains(&order))
                    })
                })
            })
            .find_map(next),
    }
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_the_first_match() {
        let object =
            json!({"labels": {"a.io/b": "x"}, "list": [{"type": "A", "n": 1}, {"type": "Ready", "n": 2, "on": true}]});
        for (path, want) in [
            (r".labels.a\.io/b", json!("x")),
            (r".labels['a\.io/b']", json!("x")),
            (r#".list[?(@.type=="Ready")].n"#, json!(2)),
            (".list[?(@.type == 'Ready')].n", json!(2)),
            (".list[?(@.n>1)].type", json!("Ready")),
            (".list[?(@.on)].n", json!(2)),
            (".list[?(@.type=='Gone')].n", json!(null)),
            (".list[*].n", json!(1)),
            (".list[-1].n", json!(2)),
            (".list[-1:].n", json!(2)),
            (".list[2].n", json!(null)),
            ("..on", json!(true)),
        ] {
            assert_eq!(JsonPath::parse(path).unwrap().first(&object).unwrap_or(&Value::Null), &want, "{path}");
        }
    }

    #[test]
    fn refuses_what_is_no_path() {
        for path in ["a", ".a[", ".a[x]", ".a[?(@.b=1)]", &".a".repeat(100), &".a[?(@".repeat(10_000)] {
            assert!(JsonPath::parse(path).is_none(), "{path}");
        }
    }
}
