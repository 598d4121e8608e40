- kind: apps/v1 Deployment
  base: &workload {spec: {replicas: 0, selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {containers: [{name: a, image: i}]}}}}
  at: /spec
  cases:
  - set: {template: {spec: {serviceAccount: s}}}
    gives: {/spec: {progressDeadlineSeconds: 600, replicas: 0, revisionHistoryLimit: 10, selector: {matchLabels: {app: x}}, strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}, type: RollingUpdate}, template: {metadata: {labels: {app: x}}, spec: {containers: [{image: i, imagePullPolicy: Always, name: a, resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File}], dnsPolicy: ClusterFirst, restartPolicy: Always, schedulerName: default-scheduler, securityContext: {}, serviceAccount: s, serviceAccountName: s, terminationGracePeriodSeconds: 30}}}}
  - set: {selector: null}
    refused:
    - spec.selector Required
    - spec.template.metadata.labels Invalid
  - set: {selector: {matchLabels: null}}
    refused:
    - spec.selector Invalid
  - set: {selector: {matchLabels: {app: z}}}
    refused:
    - spec.template.metadata.labels Invalid
  - set: {selector: {matchExpressions: [{key: b, operator: Exists}]}}
    refused:
    - spec.template.metadata.labels Invalid
  - set: {selector: {matchExpressions: [{key: b, operator: NotIn, values: [c]}]}}
  - set: {selector: {matchExpressions: [{key: b, operator: In}]}}
    refused:
    - spec.selector Invalid
    - spec.selector.matchExpressions[0].values Required
  - set: {replicas: -1, minReadySeconds: 600, revisionHistoryLimit: -1}
    refused:
    - spec.progressDeadlineSeconds Invalid
    - spec.replicas Invalid
    - spec.revisionHistoryLimit Invalid
  - set: {template: {metadata: {labels: {b: c d}, annotations: {a b: c}}, spec: {restartPolicy: Never, activeDeadlineSeconds: 1}}}
    refused:
    - spec.template.annotations Invalid
    - spec.template.labels Invalid
    - spec.template.spec.activeDeadlineSeconds Forbidden
    - spec.template.spec.restartPolicy NotSupported
  - set: {strategy: {type: x}}
    refused:
    - spec.strategy NotSupported
  - set: {strategy: {type: Recreate, rollingUpdate: {}}}
    refused:
    - spec.strategy.rollingUpdate Forbidden
  - set: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}}
    refused:
    - spec.strategy.rollingUpdate.maxUnavailable Invalid
  - set: {strategy: {rollingUpdate: {maxSurge: x, maxUnavailable: 101%}}}
    refused:
    - spec.strategy.rollingUpdate.maxSurge Invalid
    - spec.strategy.rollingUpdate.maxUnavailable Invalid
  - set: {}
    then: {selector: {matchLabels: {b: c}}, template: {metadata: {labels: {b: c}}}}
    refused:
    - spec.selector Invalid
  - set: {}
    status: {replicas: 1, readyReplicas: 2, availableReplicas: 3, updatedReplicas: -1}
    refused:
    - status.availableReplicas Invalid
    - status.readyReplicas Invalid
    - status.updatedReplicas Invalid
- kind: apps/v1 ReplicaSet
  base: *workload
  at: /spec
  cases:
  - set: {}
    gives: {/status: {replicas: 0}}
  - set: {selector: null, minReadySeconds: -1}
    refused:
    - spec.minReadySeconds Invalid
    - spec.selector Required
    - spec.template.metadata.labels Invalid
  - set: {}
    then: {selector: {matchLabels: {b: c}}, template: {metadata: {labels: {b: c}}}}
    refused:
    - spec.selector Invalid
  - set: {}
    status: {fullyLabeledReplicas: 1}
    refused:
    - status.fullyLabeledReplicas Invalid
- kind: extensions/v1beta1 Deployment
  base: *workload
  at: /spec
  cases:
  - set: {selector: null}
    gives: {/spec/selector: {matchLabels: {app: x}}}
  - set: {}
    gives: {/metadata/labels: {app: x}}
  - set: {}
    gives: {/spec/strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}, type: RollingUpdate}}
  - set: {}
    gives: {/spec/revisionHistoryLimit: 2147483647}
  - set: {paused: true, rollbackTo: {revision: 2}}
    gives: {/spec/rollbackTo: {revision: 2}}
  - set: {rollbackTo: {revision: -1}}
    refused:
    - spec.rollback.version Invalid
  - set: {}
    then: {selector: {matchLabels: {b: c}}, template: {metadata: {labels: {b: c}}}}
- kind: extensions/v1beta1 ReplicaSet
  base: *workload
  at: /spec
  cases:
  - set: {selector: null}
    gives: {/spec/selector: {matchLabels: {app: x}}}
