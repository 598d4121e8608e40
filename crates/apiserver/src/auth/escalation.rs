//! Nobody grants a right that they do not hold, unless they may `escalate` or `bind`.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use skerry_kinds::Change;

use super::rbac::{GROUP, Role};
use super::rule::{Action, Rule, Thing};
use crate::call::Call;
use crate::error::{ApiError, Result, Subject};
use crate::value::ValueExt;

/// A short rule can stand for very many rights, each of which has to be checked.
const MAX_CHECKED_RIGHTS: usize = 100_000;
const MAX_LISTED_RIGHTS: usize = 20;

pub fn check(call: &Call, change: Change<'_>) -> Result<()> {
    let (resource, new) = (&call.served().resource, change.new);
    // Labels count, since they decide which roles a role is aggregated into.
    let grants_the_same = |old: &Value| {
        ["/rules", "/aggregationRule", "/subjects", "/metadata/labels"]
            .iter()
            .all(|at| old.pointer(at) == new.pointer(at))
    };
    if resource.group != GROUP || change.old.is_some_and(grants_the_same) {
        return Ok(());
    }
    let (rbac, namespace, name) = (&call.cluster.rbac, call.namespace(), new["metadata"]["name"].text());
    let may = |verb, plural, name| {
        let on = Thing::Resource { group: GROUP, plural, subresource: "", name };
        rbac.allows(&call.user, &Action { verb, namespace, on })
    };
    if let Some(kind) = new["roleRef"]["kind"].as_str() {
        let (plural, role) = (if kind == "Role" { "roles" } else { "clusterroles" }, new["roleRef"]["name"].text());
        if may("bind", plural, role) {
            return Ok(());
        }
        let missing = || ApiError::not_found(Subject { group: GROUP, kind: plural, name: role });
        return require_held(call, name, rbac.role(kind, namespace, role).ok_or_else(missing)?.rules());
    }
    if may("escalate", &resource.plural, name) {
        return Ok(());
    }
    // An aggregated role can come to hold any right.
    if !new["aggregationRule"].is_null() || change.old.is_some_and(|old| !old["aggregationRule"].is_null()) {
        let why = "must have cluster-admin privileges to use the aggregationRule";
        return Err(ApiError::forbidden(call.served().subject(name), why));
    }
    let rules = Option::<Vec<Rule>>::deserialize(&new["rules"]).map_err(ApiError::bad_request)?;
    require_held(call, name, &rules.unwrap_or_default())
}

fn require_held(call: &Call, name: &str, granted: &[Rule]) -> Result<()> {
    let refuse = |why: String| Err(ApiError::forbidden(call.served().subject(name), why));
    let rights = || granted.iter().flat_map(|rule| rule.actions(call.namespace()));
    if rights().nth(MAX_CHECKED_RIGHTS).is_some() {
        return refuse(format!("it grants over {MAX_CHECKED_RIGHTS} rights, which takes the verb escalate or bind"));
    }
    let held: Vec<Role> = call.cluster.rbac.roles_of(&call.user, call.namespace()).collect();
    let is_held = |right: &Action<'_>| held.iter().flat_map(Role::rules).any(|rule| rule.allows(right));
    match rights().filter(|right| !is_held(right)).take(MAX_LISTED_RIGHTS).join("\n") {
        missing if missing.is_empty() => Ok(()),
        missing => refuse(format!(
            "user {:?} (groups={:?}) is attempting to grant RBAC permissions not currently held:\n{missing}",
            call.user.username, call.user.groups
        )),
    }
}
