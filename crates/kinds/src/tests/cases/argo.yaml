- kind: argoproj.io/v1alpha1 Application
  base: {spec: {project: "", destination: {}}}
  at: ""
  cases:
  - set: {metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}}
    gives: {/spec: {project: "", destination: {}}, /status: null}
  - set: {spec: null}
    refused: [spec Required]
  - set: {spec: {project: null, destination: null, ignoreDifferences: [{group: apps}]}}
    refused: [spec.destination Required, "spec.ignoreDifferences[0].kind Required", spec.project Required]
  - set: {spec: {sources: [{kustomize: {replicas: [{name: a}]}}]}}
    refused: ["spec.sources[0].kustomize.replicas[0].count Required", "spec.sources[0].repoURL Required"]
  - set: {}
    then: {operation: {sync: {resources: [{kind: Pod}]}}}
    refused: ["operation.sync.resources[0].name Required"]
  - set:
      spec:
        sourceHydrator: {drySource: {repoURL: a, path: a, targetRevision: a}, syncSource: {path: ., targetBranch: a}}
    refused: [spec.sourceHydrator.syncSource.path Invalid]
- kind: argoproj.io/v1alpha1 AppProject
  base: {spec: {}}
  at: /spec
  cases:
  - set: {clusterResourceWhitelist: [{group: "", kind: Namespace}]}
    gives: {/spec: {clusterResourceWhitelist: [{group: "", kind: Namespace}]}}
  - set: {namespaceResourceBlacklist: [{kind: Pod}], roles: [{}]}
    refused: ["spec.namespaceResourceBlacklist[0].group Required", "spec.roles[0].name Required"]
