//! Picks places in an object: by a JSON pointer, by a jq path, or by what a manager owns.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

#[derive(Clone, Debug)]
enum Step {
    /// A field, or a list's item by its number.
    Child(String),
    Each,
    /// Stays in place if one of the values that `path` picks is `value`; with `is_negated`, if none is.
    Where {
        path: Selector,
        value: Value,
        is_negated: bool,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Selector(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Field(String),
    Item(usize),
}

pub type Place = Vec<Segment>;

/// jq's paths and its `select` of equal values. The rest of that language can loop for ever.
static JQ_STEP: LazyLock<Regex> = LazyLock::new(|| {
    const TEXT: &str = r#""(?:[^"\\]|\\.)*""#;
    let select =
        format!(r#"select\(\s*(?<path>(?:{TEXT}|[^"()=!])+?)\s*(?<test>[=!])=\s*(?<value>{TEXT}|[\w.-]+)\s*\)"#);
    let child = format!(r"\.(?<name>[A-Za-z_]\w*)|\.(?<quoted>{TEXT})|\.?\[\s*(?<index>{TEXT}|[0-9]*)\s*\]");
    Regex::new(&format!(r"^\s*(?:\|\s*)?(?:{child}|{select})\??\s*")).expect("a valid expression")
});

impl Selector {
    pub fn pointer(pointer: &str) -> Result<Self, String> {
        let path =
            pointer.strip_prefix('/').ok_or_else(|| format!("the JSON pointer {pointer:?} must begin with /"))?;
        Ok(Self(path.split('/').map(|name| Step::Child(name.replace("~1", "/").replace("~0", "~"))).collect()))
    }

    pub fn jq(expression: &str) -> Result<Self, String> {
        Self::parse_jq(expression).filter(|selector| !selector.0.is_empty()).ok_or_else(|| {
            format!("the jq expression {expression:?} is not supported: use paths, [] and select(PATH == VALUE)")
        })
    }

    fn parse_jq(mut rest: &str) -> Option<Self> {
        let mut steps = Vec::new();
        while !matches!(rest.trim(), "" | ".") {
            let found = JQ_STEP.captures(rest)?;
            let part = |name| found.name(name).map(|part| part.as_str());
            steps.push(match part("name").or(part("quoted")).or(part("index")) {
                Some("") => Step::Each,
                Some(quoted) if quoted.starts_with('"') => Step::Child(serde_json::from_str(quoted).ok()?),
                Some(plain) => Step::Child(plain.into()),
                None => Step::Where {
                    path: Self::parse_jq(part("path")?)?,
                    value: serde_json::from_str(part("value")?).ok()?,
                    is_negated: part("test")? == "!",
                },
            });
            rest = &rest[found[0].len()..];
        }
        Some(Self(steps))
    }

    /// A selector for each leaf of a managed-fields entry's `fieldsV1`.
    pub fn owned(fields: &Value) -> Vec<Self> {
        let members = fields.as_object().into_iter().flatten().filter(|(name, _)| *name != ".");
        let below = |(name, inner): (&String, &Value)| {
            let (steps, mut leaves) = (Self::member(name)?, Self::owned(inner));
            if leaves.is_empty() {
                leaves.push(Self::default());
            }
            Some(leaves.into_iter().map(move |leaf| Self([steps.clone(), leaf.0].concat())))
        };
        members.filter_map(below).flatten().collect()
    }

    fn member(name: &str) -> Option<Vec<Step>> {
        let equals = |path, value| Step::Where { path: Self(path), value, is_negated: false };
        Some(match name.split_once(':')? {
            ("v", value) => vec![Step::Each, equals(Vec::new(), serde_json::from_str(value).ok()?)],
            ("k", keys) => {
                let keys: serde_json::Map<_, _> = serde_json::from_str(keys).ok()?;
                let tests = keys.into_iter().map(|(key, value)| equals(vec![Step::Child(key)], value));
                std::iter::once(Step::Each).chain(tests).collect()
            }
            (_, child) => vec![Step::Child(child.into())],
        })
    }

    pub fn pick<'v>(&self, root: &'v Value) -> Vec<(Place, &'v Value)> {
        self.0.iter().fold(vec![(Place::new(), root)], |picked, step| {
            picked.into_iter().flat_map(|(place, value)| step.take(place, value)).collect()
        })
    }
}

impl Step {
    fn take<'v>(&self, place: Place, value: &'v Value) -> Vec<(Place, &'v Value)> {
        let below = |segment, inner| ([&place[..], &[segment]].concat(), inner);
        let field = |(name, inner): (&String, _)| below(Segment::Field(name.clone()), inner);
        let item = |(index, inner)| below(Segment::Item(index), inner);
        match (self, value) {
            (Self::Child(name), Value::Object(fields)) => fields.get_key_value(name).map(field).into_iter().collect(),
            (Self::Child(index), Value::Array(items)) => {
                index.parse().ok().and_then(|index: usize| Some(item((index, items.get(index)?)))).into_iter().collect()
            }
            (Self::Each, Value::Object(fields)) => fields.iter().map(field).collect(),
            (Self::Each, Value::Array(items)) => items.iter().enumerate().map(item).collect(),
            (Self::Where { path, value: wanted, is_negated }, _) => {
                let found = path.pick(value);
                let is_equal = found.iter().any(|(_, held)| *held == wanted) || (found.is_empty() && wanted.is_null());
                if is_equal == *is_negated { Vec::new() } else { vec![(place, value)] }
            }
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn picked(selectors: &[Selector]) -> Value {
        let object = json!({"a/b": 1, "list": [{"name": "x", "n": 1}, {"name": "y)", "n": 2}], "set": ["p", "q"]});
        selectors.iter().flat_map(|selector| selector.pick(&object)).map(|(_, value)| value.clone()).collect()
    }

    #[test]
    fn pointers_paths_and_owners_pick_values() {
        assert_eq!(
            picked(&["/a~1b", "/list/1/n", "/none/0"].map(|text| Selector::pointer(text).unwrap())),
            json!([1, 2])
        );
        for (expression, expected) in [
            (".list[].n", json!([1, 2])),
            (".list[]?.missing", json!([])),
            (r#".["a/b"]"#, json!([1])),
            (r#"."a/b""#, json!([1])),
            (".list[0].name", json!(["x"])),
            (r#".list[] | select(.name == "y)") | .n"#, json!([2])),
            (".list[] | select(.n != 2).name", json!(["x"])),
            (r#".set[] | select(. == "q")"#, json!(["q"])),
        ] {
            assert_eq!(picked(&[Selector::jq(expression).unwrap()]), expected, "{expression}");
        }
        let owned = json!({"f:list": {r#"k:{"name":"x"}"#: {".": {}, "f:n": {}}}, "f:set": {r#"v:"q""#: {}}});
        assert_eq!(picked(&Selector::owned(&owned)), json!([1, "q"]));
    }

    #[test]
    fn the_rest_of_jq_is_refused() {
        for expression in ["", ".", "..", "repeat(.a)", ".a, .b", ".a | length", ".a["] {
            assert!(Selector::jq(expression).is_err(), "{expression}");
        }
    }
}
