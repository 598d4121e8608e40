//! Text for Argo CD's kinds and their main fields.

pub const PACKAGE: &str = "io.argoproj.cd.";

pub fn kind(short_name: &str) -> Option<&'static str> {
    Some(match short_name {
        "Application" => "Objects that a repository describes, and how the cluster is kept in step with it.",
        "AppProject" => "Limits what its applications may deliver, from where, and to where.",
        _ => return None,
    })
}

pub fn field(short_name: &str, field: &str) -> Option<&'static str> {
    Some(match (short_name.trim_start_matches("Application"), field) {
        ("" | "AppProject", "spec") => "What is wanted.",
        ("" | "AppProject", "status") => "What was last observed.",
        ("", "operation") => "Asks for a sync. It is removed when the sync has ended.",
        ("Spec", "destination") => "The cluster, and the namespace of objects that name none.",
        ("Spec", "ignoreDifferences") => "Fields that may differ from the source without counting as drift.",
        ("Spec", "info") => "Notes for people, as names and values.",
        ("Spec", "project") => "The AppProject whose limits apply.",
        ("Spec", "revisionHistoryLimit") => "How many syncs are remembered for a rollback. 10 by default.",
        ("Spec", "source") => "Where the manifests come from.",
        ("Spec", "sourceHydrator") => "Not supported by Skerry.",
        ("Spec", "sources") => "Several sources, in place of source.",
        ("Spec", "syncPolicy") => "When and how a sync happens.",
        ("Source", "chart") => "The chart's name, where repoURL is a chart repository.",
        ("Source", "directory") => "Which files are read from a plain directory.",
        ("Source", "helm") => "The values and options that a chart is rendered with.",
        ("Source", "kustomize") => "Changes that are made on top of a kustomization.",
        ("Source", "path") => "The directory within a git repository.",
        ("Source", "plugin") | ("SourceDirectory", "jsonnet") => "Not supported by Skerry.",
        ("Source", "ref") => "A name by which other sources read value files from this one.",
        ("Source", "repoURL") => "A git repository or a chart repository.",
        ("Source", "targetRevision") => "A branch, a tag or a commit, HEAD by default; or a chart's version.",
        ("Destination", "name") => "The cluster by its name: in-cluster.",
        ("Destination", "namespace") => "The namespace.",
        ("Destination", "server") => "The cluster by its address: https://kubernetes.default.svc.",
        ("SyncPolicy", "automated") => "If set, a new revision is synced without being asked for.",
        ("SyncPolicy", "managedNamespaceMetadata") => "Labels and annotations for the namespace that a sync creates.",
        ("SyncPolicy", "retry") => "How often, and after what pauses, a failed sync is tried again.",
        ("SyncPolicy", "syncOptions") => "Switches such as CreateNamespace=true.",
        ("SyncPolicyAutomated", "allowEmpty") => "Lets pruning remove every object of the application.",
        ("SyncPolicyAutomated", "enabled") => "Set to false, suspends automated syncs.",
        ("SyncPolicyAutomated", "prune") => "Deletes objects that the source no longer holds.",
        ("SyncPolicyAutomated", "selfHeal") => "Undoes changes that are made in the cluster.",
        ("AppProjectSpec", "clusterResourceBlacklist") => "Cluster-wide kinds that are refused in any case.",
        ("AppProjectSpec", "clusterResourceWhitelist") => "The cluster-wide kinds that are allowed. None by default.",
        ("AppProjectSpec", "destinations") => "Patterns of the clusters and namespaces that may be delivered to.",
        ("AppProjectSpec", "namespaceResourceBlacklist") => "Namespaced kinds that are refused in any case.",
        ("AppProjectSpec", "namespaceResourceWhitelist") => "The namespaced kinds that are allowed. All by default.",
        ("AppProjectSpec", "orphanedResources") => "If set, trees show the objects that belong to no application.",
        ("AppProjectSpec", "sourceNamespaces") => "The namespaces, beside argocd, that its applications may be in.",
        ("AppProjectSpec", "sourceRepos") => "Patterns of the repositories that may be read.",
        ("AppProjectSpec", "syncWindows") => "Times at which syncs are allowed or denied.",
        _ => return None,
    })
}
