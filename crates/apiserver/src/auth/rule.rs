//! RBAC's rules, and the actions that they allow.

use serde::{Deserialize, Serialize};

use crate::wire::Target;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub verbs: Vec<String>,
    pub api_groups: Vec<String>,
    pub resources: Vec<String>,
    pub resource_names: Vec<String>,
    #[serde(rename = "nonResourceURLs")]
    pub non_resource_urls: Vec<String>,
}

/// Something that a user wants to do. Absent parts are empty.
#[derive(Clone, Copy, Debug)]
pub struct Action<'a> {
    pub verb: &'a str,
    pub namespace: &'a str,
    pub on: Thing<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Thing<'a> {
    Resource { group: &'a str, plural: &'a str, subresource: &'a str, name: &'a str },
    Path(&'a str),
}

impl<'a> From<&'a Target> for Action<'a> {
    fn from(target: &'a Target) -> Self {
        let Target { verb, group, namespace, plural, name, subresource, .. } = target;
        Self { verb, namespace, on: Thing::Resource { group, plural, subresource, name } }
    }
}

impl Rule {
    pub fn allows(&self, action: &Action<'_>) -> bool {
        let lists = |list: &[String], wanted: &str| list.iter().any(|item| item == "*" || item == wanted);
        lists(&self.verbs, action.verb)
            && match action.on {
                Thing::Path(path) => self.non_resource_urls.iter().any(|url| match url.strip_suffix('*') {
                    Some(prefix) => path.starts_with(prefix),
                    None => url == path,
                }),
                Thing::Resource { group, plural, subresource, name } => {
                    lists(&self.api_groups, group)
                        && self.resources.iter().any(|pattern| names_resource(pattern, plural, subresource))
                        && (self.resource_names.is_empty() || self.resource_names.iter().any(|allowed| allowed == name))
                }
            }
    }

    /// Each single thing that this rule allows in `namespace`, with its wildcards taken literally.
    pub fn actions<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = Action<'a>> {
        let any_name = self.resource_names.is_empty().then_some("");
        let names = self.resource_names.iter().map(String::as_str).chain(any_name);
        let resources =
            itertools::iproduct!(&self.api_groups, &self.resources, names).map(|(group, resource, name)| {
                let (plural, subresource) = resource.split_once('/').unwrap_or((resource, ""));
                Thing::Resource { group, plural, subresource, name }
            });
        let things = resources.chain(self.non_resource_urls.iter().map(|url| Thing::Path(url)));
        things.flat_map(move |on| self.verbs.iter().map(move |verb| Action { verb, namespace, on }))
    }
}

fn names_resource(pattern: &str, plural: &str, subresource: &str) -> bool {
    match pattern.split_once('/') {
        None => pattern == "*" || (pattern == plural && subresource.is_empty()),
        Some((parent, child)) => !child.is_empty() && child == subresource && (parent == "*" || parent == plural),
    }
}

impl std::fmt::Display for Action<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.on {
            Thing::Path(path) => write!(f, "{} path {path:?}", self.verb),
            Thing::Resource { group, plural, subresource, .. } => {
                let resource =
                    if subresource.is_empty() { plural.to_owned() } else { format!("{plural}/{subresource}") };
                write!(f, "{} resource {resource:?} in API group {group:?} ", self.verb)?;
                match self.namespace {
                    "" => f.write_str("at the cluster scope"),
                    namespace => write!(f, "in the namespace {namespace:?}"),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rule_allows_only_what_it_names() {
        let on = |plural, subresource, name| Thing::Resource { group: "", plural, subresource, name };
        for (rule, thing, allowed) in [
            (json!({"resources": ["pods"]}), on("pods", "", "x"), true),
            (json!({"resources": ["pods"]}), on("pods", "log", "x"), false),
            (json!({"resources": ["pods/log"]}), on("pods", "", "x"), false),
            (json!({"resources": ["pods/*"]}), on("pods", "log", "x"), false),
            (json!({"resources": ["*/scale"]}), on("things", "scale", "x"), true),
            (json!({"resources": ["*"]}), on("pods", "log", "x"), true),
            (json!({"resources": ["*"], "resourceNames": ["x"]}), on("pods", "", ""), false),
            (json!({"resources": ["*"]}), Thing::Path("/metrics"), false),
            (json!({"nonResourceURLs": ["/apis/*"]}), Thing::Path("/apis/apps"), true),
            (json!({"nonResourceURLs": ["/api"]}), Thing::Path("/apis"), false),
        ] {
            let parsed = Rule {
                verbs: vec!["get".into()],
                api_groups: vec![String::new()],
                ..Rule::deserialize(&rule).unwrap()
            };
            assert_eq!(parsed.allows(&Action { verb: "get", namespace: "", on: thing }), allowed, "{rule} {thing:?}");
            assert!(!parsed.allows(&Action { verb: "delete", namespace: "", on: thing }));
        }
    }
}
