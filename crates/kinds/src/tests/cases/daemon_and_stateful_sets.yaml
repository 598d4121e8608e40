- kind: apps/v1 DaemonSet
  base: {spec: {selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {containers: [{name: a, image: i}]}}}}
  at: /spec
  cases:
  - set: {}
    gives: {/spec/updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1, maxSurge: 0}}, /metadata/annotations: {deprecated.daemonset.template.generation: "1"}, /status: {currentNumberScheduled: 0, numberMisscheduled: 0, desiredNumberScheduled: 0, numberReady: 0}}
  - set: {selector: null}
    refused:
    - spec.template.metadata.labels Invalid
  - set: {selector: {matchLabels: null}}
    refused:
    - spec.selector Invalid
  - set: {selector: {matchExpressions: [{key: b, operator: In}]}}
    refused:
    - spec.selector.matchExpressions[0].values Required
  - set: {updateStrategy: {type: x}, minReadySeconds: -1, revisionHistoryLimit: -1}
    refused:
    - spec.minReadySeconds Invalid
    - spec.revisionHistoryLimit Invalid
    - spec.updateStrategy NotSupported
  - set: {updateStrategy: {rollingUpdate: {maxSurge: 1}}}
    refused:
    - spec.updateStrategy.rollingUpdate.maxSurge Invalid
  - set: {updateStrategy: {rollingUpdate: {maxUnavailable: "0%"}}}
    refused:
    - spec.updateStrategy.rollingUpdate.maxUnavailable Required
  - set: {updateStrategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: "101%"}}}
    refused:
    - spec.updateStrategy.rollingUpdate.maxSurge Invalid
  - set: {template: {spec: {restartPolicy: Never, activeDeadlineSeconds: 1}}}
    refused:
    - spec.template.spec.activeDeadlineSeconds Forbidden
    - spec.template.spec.restartPolicy NotSupported
  - set: {}
    then: {template: {spec: {hostname: h}}}
    gives: {/metadata/annotations: {deprecated.daemonset.template.generation: "2"}}
  - set: {}
    then: {minReadySeconds: 1}
    gives: {/metadata/annotations: {deprecated.daemonset.template.generation: "1"}}
  - set: {}
    then: {selector: {matchExpressions: [{key: app, operator: Exists}]}}
    refused:
    - spec.selector Invalid
  - set: {}
    status: {numberReady: -1}
    refused:
    - status.numberReady Invalid
- kind: extensions/v1beta1 DaemonSet
  base: {spec: {selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {containers: [{name: a, image: i}]}}}}
  at: /spec
  cases:
  - set: {selector: null}
    gives: {/spec/selector: {matchLabels: {app: x}}, /spec/updateStrategy: {type: OnDelete}, /spec/templateGeneration: 1, /metadata/labels: {app: x}, /metadata/annotations: null}
  - set: {templateGeneration: 4}
    then: {template: {spec: {hostname: h}}}
    gives: {/spec/templateGeneration: 5}
  - set: {}
    then: {selector: {matchExpressions: [{key: app, operator: Exists}]}}
- kind: apps/v1beta1 Deployment
  base: {spec: {selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {containers: [{name: a, image: i}]}}}}
  at: /spec
  cases:
  - set: {selector: null}
    gives: {/spec/selector: {matchLabels: {app: x}}, /spec/strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: "25%", maxSurge: "25%"}}, /spec/revisionHistoryLimit: 2, /spec/progressDeadlineSeconds: 600}
- kind: apps/v1beta2 Deployment
  base: {spec: {selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {containers: [{name: a, image: i}]}}}}
  at: /spec
  cases:
  - set: {selector: null}
    refused:
    - spec.selector Required
    - spec.template.metadata.labels Invalid
- kind: apps/v1 StatefulSet
  base: {spec: {selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {containers: [{name: a, image: i}]}}}}
  at: /spec
  cases:
  - set: {volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "1Gi"}}}}], template: {spec: {containers: [{name: a, image: i, volumeMounts: [{name: d, mountPath: /d}]}]}}}
    gives: {/spec/updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}, /spec/volumeClaimTemplates: [{kind: PersistentVolumeClaim, apiVersion: v1, metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "1Gi"}}, volumeMode: Filesystem}, status: {phase: Pending}}], /spec/persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}, /spec/podManagementPolicy: OrderedReady, /status: {replicas: 0, availableReplicas: 0}}
  - set: {updateStrategy: {type: RollingUpdate}}
    gives: {/spec/updateStrategy: {type: RollingUpdate}}
  - set: {updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}
    gives: {/spec/updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}}
  - set: {updateStrategy: {type: OnDelete, rollingUpdate: {}}, podManagementPolicy: x, replicas: -1, ordinals: {start: -1}, persistentVolumeClaimRetentionPolicy: {whenScaled: x}}
    refused:
    - spec.ordinals.start Invalid
    - spec.persistentVolumeClaimRetentionPolicy.whenScaled NotSupported
    - spec.podManagementPolicy Invalid
    - spec.replicas Invalid
    - spec.updateStrategy.rollingUpdate Invalid
  - set: {selector: null, serviceName: a.b, updateStrategy: {type: x}}
    refused:
    - spec.selector Required
    - spec.serviceName Invalid
    - spec.template.metadata.labels Invalid
    - spec.updateStrategy Invalid
  - set: {volumeClaimTemplates: [{metadata: {name: d}}]}
    refused:
    - spec.volumeClaimTemplates[0].spec.accessModes Required
    - spec.volumeClaimTemplates[0].spec.resources[storage] Required
  - set: {template: {spec: {containers: [{name: A, volumeMounts: [{name: d, mountPath: /d}]}]}}}
    refused:
    - spec.template.spec.containers[0].image Required
    - spec.template.spec.containers[0].name Invalid
    - spec.template.spec.containers[0].volumeMounts[0].name NotFound
  - set: {}
    then: {serviceName: s}
    refused:
    - spec Forbidden
  - set: {}
    then: {replicas: 0, revisionHistoryLimit: 1, minReadySeconds: 1}
  - set: {}
    status: {replicas: 1, readyReplicas: 2, currentReplicas: 2}
    refused:
    - status.currentReplicas Invalid
    - status.readyReplicas Invalid
- kind: apps/v1beta1 StatefulSet
  base: {spec: {selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {containers: [{name: a, image: i}]}}}}
  at: /spec
  cases:
  - set: {selector: null, serviceName: a.b}
    gives: {/spec/selector: {matchLabels: {app: x}}, /spec/updateStrategy: {type: OnDelete}, /status/observedGeneration: 0}
  - set: {}
    then: {selector: {matchExpressions: [{key: app, operator: Exists}]}}
    refused:
    - spec Forbidden
- kind: apps/v1 ControllerRevision
  base: {}
  cases:
  - set: {data: {a: 1}}
    gives: {/revision: 0}
  - set: {revision: -1}
    refused:
    - data Required
    - revision Invalid
  - set: {data: [1]}
    refused:
    - data Required
  - set: {data: {a: 1}}
    then: {data: {a: 2}}
    refused:
    - data Invalid
