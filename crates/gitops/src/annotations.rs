//! What an object's annotations ask of a sync.

use skerry_reconcile::Labels;

const HOOK: &str = "argocd.argoproj.io/hook";
const HELM_HOOK: &str = "helm.sh/hook";

/// When a task runs. The first four are the phases of a sync, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Moment {
    PreSync,
    Sync,
    PostSync,
    SyncFail,
    PreDelete,
    PostDelete,
}

impl Moment {
    pub fn name(self) -> String {
        format!("{self:?}")
    }

    fn parse(word: &str) -> Option<Self> {
        Some(match word {
            "PreSync" | "pre-install" | "pre-upgrade" => Self::PreSync,
            "Sync" => Self::Sync,
            "PostSync" | "post-install" | "post-upgrade" => Self::PostSync,
            "SyncFail" => Self::SyncFail,
            "PreDelete" | "pre-delete" => Self::PreDelete,
            "PostDelete" | "post-delete" => Self::PostDelete,
            _ => return None,
        })
    }
}

/// When a hook's object is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cleanup {
    pub before_creation: bool,
    pub on_success: bool,
    pub on_failure: bool,
}

#[derive(Clone, Copy)]
pub struct Annotations<'a>(pub &'a Labels);

impl<'a> Annotations<'a> {
    pub fn is_relevant(key: &str) -> bool {
        key.starts_with("argocd.argoproj.io/") || key.starts_with("helm.sh/")
    }

    /// Hooks are not compared, pruned or judged. Those of no known moment, `Skip` among them, never run.
    pub fn is_hook(self) -> bool {
        self.0.get(HOOK).is_some() || self.0.get(HELM_HOOK).is_some_and(|hook| hook != "crd-install")
    }

    pub fn moments(self) -> Vec<Moment> {
        let key = if self.0.get(HOOK).is_some() { HOOK } else { HELM_HOOK };
        let mut moments: Vec<_> = self.words(key).filter_map(Moment::parse).collect();
        moments.sort();
        moments.dedup();
        moments
    }

    pub fn wave(self) -> i64 {
        let number = |key| self.0.get(key)?.trim().parse::<i32>().ok();
        number("argocd.argoproj.io/sync-wave").or_else(|| number("helm.sh/hook-weight")).unwrap_or(0).into()
    }

    pub fn cleanup(self) -> Cleanup {
        let says = |own, helms| {
            self.words("argocd.argoproj.io/hook-delete-policy").any(|word| word == own)
                || self.words("helm.sh/hook-delete-policy").any(|word| word == helms)
        };
        let (on_success, on_failure) = (says("HookSucceeded", "hook-succeeded"), says("HookFailed", "hook-failed"));
        let before_creation = says("BeforeHookCreation", "before-hook-creation") || !(on_success || on_failure);
        Cleanup { before_creation, on_success, on_failure }
    }

    pub fn ignores_extraneous(self) -> bool {
        self.words("argocd.argoproj.io/compare-options").any(|word| word == "IgnoreExtraneous")
    }

    pub fn ignores_health(self) -> bool {
        self.is_hook() || self.0.get("argocd.argoproj.io/ignore-healthcheck") == Some("true")
    }

    pub fn is_kept_by_helm(self) -> bool {
        self.0.get("helm.sh/resource-policy") == Some("keep")
    }

    fn words(self, key: &str) -> impl Iterator<Item = &'a str> {
        self.0.get(key).unwrap_or_default().split(',').map(str::trim)
    }
}

/// Sync options such as `Prune=false`. An object's own come before those of the operation or application.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    own: &'a str,
    inherited: &'a [String],
}

impl<'a> Options<'a> {
    pub fn of(inherited: &'a [String]) -> Self {
        Self { own: "", inherited }
    }

    pub fn for_object(self, annotations: Annotations<'a>) -> Self {
        Self { own: annotations.0.get("argocd.argoproj.io/sync-options").unwrap_or_default(), ..self }
    }

    pub fn get(self, name: &str) -> &'a str {
        let mut all = self.own.split(',').chain(self.inherited.iter().map(String::as_str));
        all.find_map(|option| option.trim().strip_prefix(name)?.strip_prefix('=')).unwrap_or_default()
    }

    pub fn is_on(self, name: &str) -> bool {
        self.get(name) == "true"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helm_hooks_count_unless_argos_own_are_named() {
        for (pairs, is_hook, moments) in [
            (vec![], false, vec![]),
            (vec![(HOOK, "PostSync, PreSync")], true, vec![Moment::PreSync, Moment::PostSync]),
            (vec![(HOOK, "Skip")], true, vec![]),
            (vec![(HELM_HOOK, "pre-install,pre-upgrade")], true, vec![Moment::PreSync]),
            (vec![(HELM_HOOK, "test")], true, vec![]),
            (vec![(HELM_HOOK, "crd-install")], false, vec![]),
            (vec![(HELM_HOOK, "pre-install"), (HOOK, "SyncFail")], true, vec![Moment::SyncFail]),
        ] {
            let labels = pairs.iter().copied().collect();
            assert_eq!(
                (Annotations(&labels).is_hook(), Annotations(&labels).moments()),
                (is_hook, moments),
                "{pairs:?}"
            );
        }
    }

    #[test]
    fn an_objects_option_overrides_the_applications() {
        let labels = [("argocd.argoproj.io/sync-options", "PruneLast=true, Replace=false")].into_iter().collect();
        let inherited = ["Replace=true".to_owned(), "Prune=confirm".to_owned()];
        let options = Options::of(&inherited).for_object(Annotations(&labels));
        assert_eq!(["Replace", "Prune", "Force"].map(|name| options.get(name)), ["false", "confirm", ""]);
    }
}
