- kind: storage.k8s.io/v1 StorageClass
  base: {provisioner: a.test/B}
  cases:
  - set: {metadata: {annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}
    gives:
      /reclaimPolicy: Delete
      /volumeBindingMode: Immediate
  - set: {provisioner: null, reclaimPolicy: Recycle, volumeBindingMode: a, parameters: {? '' : a}}
    refused:
    - parameters Invalid
    - provisioner Required
    - reclaimPolicy NotSupported
    - volumeBindingMode NotSupported
  - set: {allowedTopologies: [{matchLabelExpressions: [{key: a, values: [b, c]}]}, {matchLabelExpressions: [{key: a, values: [c, b]}]}]}
    refused:
    - allowedTopologies[1].matchLabelExpressions Duplicate
  - set: {allowedTopologies: [{matchLabelExpressions: [{key: a}, {key: a, values: [b, b]}]}]}
    refused:
    - allowedTopologies[0].matchLabelExpressions[0].values Required
    - allowedTopologies[0].matchLabelExpressions[1].key Duplicate
    - allowedTopologies[0].matchLabelExpressions[1].values[1] Duplicate
  - set: {}
    then: {provisioner: b, parameters: {a: b}, reclaimPolicy: Retain, volumeBindingMode: WaitForFirstConsumer}
    refused:
    - parameters Forbidden
    - provisioner Forbidden
    - reclaimPolicy Forbidden
    - volumeBindingMode Invalid
  - set: {}
    then: {allowVolumeExpansion: true}
- kind: storage.k8s.io/v1 VolumeAttributesClass
  base: {driverName: a, parameters: {a: b}}
  cases:
  - set: {}
  - set: {driverName: null, parameters: null}
    refused:
    - driverName Required
    - parameters Required
  - set: {}
    then: {driverName: b, parameters: {a: c}}
    refused:
    - driverName Forbidden
    - parameters Forbidden
- kind: storage.k8s.io/v1 VolumeAttachment
  base: {spec: {attacher: a, nodeName: b, source: {persistentVolumeName: c}}}
  at: /spec
  cases:
  - set: {}
    gives:
      /status: {attached: false}
  - set: {attacher: a b, nodeName: null, source: null}
    refused:
    - spec.attacher Invalid
    - spec.nodeName Invalid
    - spec.source Required
  - set: {source: {inlineVolumeSpec: {}}}
    refused:
    - spec.source Forbidden
  - set: {source: {persistentVolumeName: null, inlineVolumeSpec: {accessModes: [ReadWriteOnce], csi: {driver: a, volumeHandle: b}}}}
  - set: {source: {persistentVolumeName: null, inlineVolumeSpec: {capacity: {storage: '1'}, volumeMode: Block}}}
    refused:
    - spec.source.inlineVolumeSpec Required
    - spec.source.inlineVolumeSpec.accessModes Required
    - spec.source.inlineVolumeSpec.capacity Forbidden
    - spec.source.inlineVolumeSpec.csi Required
    - spec.source.inlineVolumeSpec.volumeMode Forbidden
  - set: {}
    then: {nodeName: c}
    refused:
    - spec Invalid
  - set: {}
    status: {attached: true}
- kind: storage.k8s.io/v1 CSIDriver
  base: {spec: {}}
  at: /spec
  cases:
  - set: {nodeAllocatableUpdatePeriodSeconds: 10}
    gives:
      /spec: {attachRequired: true, podInfoOnMount: false, volumeLifecycleModes: [Persistent], storageCapacity: false, fsGroupPolicy: ReadWriteOnceWithFSType, requiresRepublish: false, seLinuxMount: false}
  - set: {fsGroupPolicy: a, volumeLifecycleModes: [a], tokenRequests: [{expirationSeconds: 1}, {}]}
    refused:
    - spec.fsGroupPolicy NotSupported
    - spec.tokenRequests[0].expirationSeconds Invalid
    - spec.tokenRequests[1].audience Duplicate
    - spec.volumeLifecycleModes NotSupported
  - set: {}
    then: {attachRequired: false, volumeLifecycleModes: [Ephemeral]}
    refused:
    - spec.attachedRequired Invalid
    - spec.volumeLifecycleModes Invalid
  - set: {}
    then: {podInfoOnMount: true, tokenRequests: [{audience: a}]}
- kind: storage.k8s.io/v1 CSINode
  base: {spec: {drivers: [{name: a, nodeID: b}]}}
  at: /spec
  cases:
  - set: {}
  - set: {drivers: [{name: a, allocatable: {count: -1}}, {name: a, nodeID: b, topologyKeys: [a, a, a b]}]}
    refused:
    - spec.drivers[0].allocatable.count Invalid
    - spec.drivers[0].nodeID Required
    - spec.drivers[1] Duplicate
    - spec.drivers[1] Invalid
    - spec.drivers[1].name Duplicate
  - set: {}
    then: {drivers: [{name: a, nodeID: c}]}
    refused:
    - spec.drivers Invalid
  - set: {}
    then: {drivers: [{name: b, nodeID: c}]}
- kind: storage.k8s.io/v1 CSIStorageCapacity
  base: {storageClassName: a}
  cases:
  - set: {capacity: 1Gi}
  - set: {storageClassName: null, capacity: '-1', nodeTopology: {matchLabels: {a b: c}}}
    refused:
    - capacity Invalid
    - nodeTopology.matchLabels Invalid
    - storageClassName Invalid
  - set: {}
    then: {storageClassName: b, nodeTopology: {}}
    refused:
    - nodeTopology Invalid
    - storageClassName Invalid
- kind: scheduling.k8s.io/v1 PriorityClass
  base: {value: 1}
  cases:
  - set: {}
    gives:
      /preemptionPolicy: PreemptLowerPriority
  - set: {value: 1000000001, preemptionPolicy: a}
    refused:
    - preemptionPolicy NotSupported
    - value Forbidden
  - set: {metadata: {name: system-a}}
    refused:
    - metadata.name Forbidden
  - set: {}
    then: {value: 2, preemptionPolicy: Never}
    refused:
    - preemptionPolicy Invalid
    - value Forbidden
  - set: {}
    then: {description: a}
- kind: node.k8s.io/v1 RuntimeClass
  base: {handler: a}
  cases:
  - set: {overhead: {podFixed: {cpu: '0.0001'}}}
    gives:
      /overhead: {podFixed: {cpu: 100u}}
  - set: {handler: null, overhead: {podFixed: {cpu: '-1'}}, scheduling: {nodeSelector: {a b: c}, tolerations: [{key: a}, {key: a}, {}]}}
    refused:
    - handler Invalid
    - overhead.limits[cpu] Invalid
    - scheduling.nodeSelector Invalid
    - scheduling.tolerations.tolerations[2].operator Invalid
    - scheduling.tolerations[1] Duplicate
  - set: {}
    then: {handler: b}
    refused:
    - handler Invalid
- kind: rbac.authorization.k8s.io/v1beta1 Role
  base: {}
  cases:
  - set: {rules: []}
    gives: {/rules: null}
