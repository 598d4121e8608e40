//! An application named `web`, driven through kubectl alone.

use std::ops::Deref;

use serde_json::{Value, json};
use skerry_e2e::{Cluster, GitServer};

pub const APP: &str = "-n argocd application/web";

pub struct App {
    pub git: GitServer,
    pub cluster: Cluster,
}

impl App {
    /// Commits `files`, and creates the application with `spec` merged into a plain one for the namespace `default`.
    pub fn new(cluster: Cluster, files: &[(&str, &str)], spec: Value) -> Self {
        let git = GitServer::start(&cluster);
        git.commit(files);
        let mut object = json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": "web", "namespace": "argocd", "finalizers": ["resources-finalizer.argocd.argoproj.io"]},
            "spec": {
                "project": "default",
                "source": {"repoURL": git.url(), "path": "."},
                "destination": {"name": "in-cluster", "namespace": "default"},
            },
        });
        object["spec"].as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
        cluster.apply(&object.to_string());
        Self { git, cluster }
    }

    pub fn patch(&self, patch: Value) {
        self.write("patch.json", patch.to_string());
        self.run(&format!("kubectl patch {APP} --type merge --patch-file patch.json"));
    }

    /// Looks at the repository again, and returns the status.
    pub fn refresh(&self) -> Value {
        self.patch(json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}}));
        self.wait_for(APP, |app| app["metadata"]["annotations"]["argocd.argoproj.io/refresh"].is_null())["status"]
            .take()
    }

    pub fn start_sync(&self, sync: Value) {
        self.patch(json!({"operation": {"sync": sync}}));
    }

    /// Waits for the operation's end, and returns its phase and message.
    pub fn outcome(&self) -> String {
        let state = self.wait_for(APP, |app| app["operation"].is_null())["status"]["operationState"].take();
        format!("{}: {}", state["phase"].as_str().unwrap(), state["message"].as_str().unwrap())
    }

    pub fn sync(&self, sync: Value) -> String {
        self.start_sync(sync);
        self.outcome()
    }

    #[track_caller]
    pub fn syncs(&self, sync: Value) {
        assert_eq!(self.sync(sync), "Succeeded: successfully synced (all tasks run)");
    }

    /// Waits until the status has this value at a JSON pointer.
    #[track_caller]
    pub fn shows(&self, pointer: &str, value: &str) -> Value {
        self.wait_for(APP, |app| app["status"].pointer(pointer).is_some_and(|held| held == value))["status"].take()
    }

    #[track_caller]
    pub fn has_condition(&self, kind: &str, parts: &[&str]) {
        let fits = |condition: &Value| {
            condition["type"] == kind && parts.iter().all(|part| condition["message"].as_str().unwrap().contains(part))
        };
        self.wait_for(APP, |app| app["status"]["conditions"].as_array().is_some_and(|all| all.iter().any(fits)));
    }

    /// The names of the namespace's ConfigMaps that are made by [`config_map`].
    pub fn config_maps(&self) -> String {
        self.run("kubectl get configmaps -l test -o jsonpath='{.items[*].metadata.name}'")
    }
}

impl Deref for App {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

/// `annotations` are pairs of YAML whose keys lack the prefix `argocd.argoproj.io/`.
pub fn metadata(name: &str, annotations: &[&str]) -> String {
    let pairs: Vec<_> = annotations.iter().map(|pair| format!("argocd.argoproj.io/{pair}")).collect();
    format!("metadata: {{name: {name}, labels: {{test: app}}, annotations: {{{}}}}}", pairs.join(", "))
}

pub fn config_map(name: &str, annotations: &[&str]) -> String {
    format!("---\n{{apiVersion: v1, kind: ConfigMap, {}, data: {{colour: red}}}}\n", metadata(name, annotations))
}
