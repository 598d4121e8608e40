- kind: v1 PersistentVolumeClaim
  base: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  at: /spec
  cases:
  - set: {}
    gives:
      /metadata/finalizers: [kubernetes.io/pvc-protection]
      /spec/volumeMode: Filesystem
      /status: {phase: Pending}
  - set: {accessModes: null, resources: null, volumeMode: a, storageClassName: A}
    refused:
    - spec.accessModes Required
    - spec.resources[storage] Required
    - spec.storageClassName Invalid
    - spec.volumeMode NotSupported
  - set: {accessModes: [ReadWriteOncePod, ReadWriteOnce, a], resources: {requests: {storage: '0'}}}
    refused:
    - spec.accessModes Forbidden
    - spec.accessModes NotSupported
    - spec.resources[storage] Invalid
  - set: {dataSource: {kind: PersistentVolumeClaim, name: a}}
    gives:
      /spec/dataSourceRef: {apiGroup: null, kind: PersistentVolumeClaim, name: a}
  - set: {dataSource: {apiGroup: a.test, kind: K, name: a}}
    gives:
      /spec/dataSource: null
  - set: {dataSourceRef: {apiGroup: a.test, kind: K, name: a}}
    gives:
      /spec/dataSource: {apiGroup: a.test, kind: K, name: a}
  - set: {dataSourceRef: {apiGroup: a.test, kind: K, name: a, namespace: b}}
    gives:
      /spec/dataSourceRef: null
  - set: {dataSourceRef: {kind: K, name: a}, dataSource: {kind: PersistentVolumeClaim, name: a}}
    refused:
    - spec Invalid
    - spec.dataSourceRef Invalid
  - set: {}
    then: {volumeName: a, storageClassName: b}
  - set: {storageClassName: a}
    then: {storageClassName: b}
    refused:
    - spec Forbidden
  - set: {}
    then: {resources: {requests: {storage: 2Gi}}}
    refused:
    - spec Forbidden
  - set: {}
    then: {volumeMode: Block}
    refused:
    - spec Forbidden
    - volumeMode Invalid
  - set: {}
    status: {capacity: {storage: '-1'}, allocatedResources: {a: '1'}, allocatedResourceStatuses: {storage: a}}
    refused:
    - status.allocatedResourceStatuses NotSupported
    - status.allocatedResources NotSupported
    - status.capacity[storage] Invalid
- kind: v1 PersistentVolume
  base: {spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /a}}}
  at: /spec
  cases:
  - set: {}
    gives:
      /metadata/finalizers: [kubernetes.io/pv-protection]
      /spec/persistentVolumeReclaimPolicy: Retain
      /spec/hostPath: {path: /a, type: ''}
      /status/phase: Pending
  - set: {accessModes: null, capacity: null, hostPath: null, persistentVolumeReclaimPolicy: a}
    refused:
    - spec Required
    - spec.accessModes Required
    - spec.capacity NotSupported
    - spec.capacity Required
    - spec.persistentVolumeReclaimPolicy NotSupported
  - set: {capacity: {storage: '0', cpu: '1'}, nfs: {server: a, path: /b}, storageClassName: A, volumeMode: a}
    refused:
    - spec.capacity NotSupported
    - spec.capacity[storage] Invalid
    - spec.nfs Forbidden
    - spec.storageClassName Invalid
    - spec.volumeMode NotSupported
  - set: {hostPath: {path: /}, persistentVolumeReclaimPolicy: Recycle}
    refused:
    - spec.persistentVolumeReclaimPolicy Forbidden
  - set: {hostPath: null, local: {path: a/../b}}
    refused:
    - spec.local.path Invalid
    - spec.nodeAffinity Required
  - set: {nodeAffinity: {}, volumeAttributesClassName: a}
    refused:
    - spec.csi Required
    - spec.nodeAffinity.required Required
  - set: {nodeAffinity: {required: {nodeSelectorTerms: []}}}
    refused:
    - spec.nodeAffinity.required.nodeSelectorTerms Required
  - set: {hostPath: null, csi: {driver: a b, nodePublishSecretRef: {name: a}, nodeStageSecretRef: {name: a}}}
    refused:
    - spec.csi.driver Invalid
    - spec.csi.nodePublishSecretRef.namespace Required
    - spec.csi.volumeHandle Required
  - set: {hostPath: null, rbd: {monitors: [a], image: b}, claimRef: {namespace: a, name: b}}
    gives:
      /spec/rbd/pool: rbd
  - set: {hostPath: null, azureFile: {secretName: a, shareName: b, secretNamespace: ''}}
    refused:
    - spec.azureFile.secretNamespace Required
  - set: {hostPath: null, glusterfs: {endpoints: a, path: b, endpointsNamespace: A}}
    refused:
    - spec.glusterfs.endpointsNamespace Invalid
  - set: {hostPath: null, cinder: {volumeID: a, secretRef: {name: a}}}
    refused:
    - spec.cinder.secretRef.namespace Required
  - set: {hostPath: null, storageos: {volumeName: a, secretRef: {name: a}}}
    refused:
    - spec.storageos.secretRef.namespace Required
  - set: {hostPath: null, gcePersistentDisk: {}}
    refused:
    - spec.persistentDisk.pdName Required
  - set: {}
    then: {hostPath: {path: /b}, volumeMode: Block}
    refused:
    - spec.persistentvolumesource Forbidden
    - volumeMode Invalid
  - set: {}
    then: {capacity: {storage: 2Gi}, persistentVolumeReclaimPolicy: Delete}
- kind: v1 Endpoints
  base: {}
  cases:
  - set: {}
  - set: {subsets: [{addresses: [{ip: 10.0.0.2}, {ip: 'fd00::1'}], ports: [{name: b, port: 81}, {name: a, port: 80}]}]}
    gives:
      /subsets/0/ports/0: {name: b, port: 81, protocol: TCP}
  - set: {subsets: [{addresses: [{ip: 10.0.0.2}]}, {notReadyAddresses: [{ip: 10.0.0.1}]}]}
  - set: {subsets: [{ports: [{port: 0}, {name: A, port: 1, protocol: a}]}]}
    refused:
    - subsets[0] Required
    - subsets[0].ports[0].name Required
    - subsets[0].ports[0].port Invalid
    - subsets[0].ports[1].name Invalid
    - subsets[0].ports[1].protocol NotSupported
  - set: {subsets: [{addresses: [{ip: 127.0.0.1, hostname: A, nodeName: A}], notReadyAddresses: [{ip: a}]}]}
    refused:
    - subsets[0].addresses[0].hostname Invalid
    - subsets[0].addresses[0].ip Invalid
    - subsets[0].addresses[0].nodeName Invalid
    - subsets[0].notReadyAddresses[0].ip Invalid
- kind: v1 LimitRange
  base: {spec: {}}
  at: /spec
  cases:
  - set: {}
  - set: {limits: [{type: Container, max: {cpu: '2'}, min: {cpu: '0.0001', memory: 1Mi}}]}
    gives:
      /spec/limits/0: {type: Container, max: {cpu: '2'}, min: {cpu: 1m, memory: 1Mi}, default: {cpu: '2'}, defaultRequest: {cpu: '2', memory: 1Mi}}
  - set: {limits: [{type: a}, {type: Pod, default: {cpu: '1'}, max: {a: '1'}}, {type: Pod}, {type: PersistentVolumeClaim}]}
    refused:
    - spec.limits[0].type Invalid
    - spec.limits[1].default Forbidden
    - spec.limits[1].max[a] Invalid
    - spec.limits[2].type Duplicate
    - spec.limits[3].limits Required
  - set: {limits: [{type: Container, min: {cpu: '3'}, max: {cpu: '2'}}]}
    refused:
    - spec.limits[0].defaultRequest[cpu] Invalid
    - spec.limits[0].default[cpu] Invalid
    - spec.limits[0].min[cpu] Invalid
  - set: {limits: [{type: Pod, min: {cpu: '1'}, max: {cpu: '2'}, maxLimitRequestRatio: {cpu: '3', memory: '0.5'}}]}
    refused:
    - spec.limits[0].maxLimitRequestRatio[cpu] Invalid
    - spec.limits[0].maxLimitRequestRatio[memory] Invalid
  - set: {limits: [{type: Container, default: {a.test/b: '2'}, defaultRequest: {a.test/b: '1'}}]}
    refused:
    - spec.limits[0].defaultRequest[a.test/b] Invalid
- kind: v1 ResourceQuota
  base: {spec: {}}
  at: /spec
  cases:
  - set: {hard: {cpu: '0.0001', count/jobs.batch: '1', requests.hugepages-2Mi: 2Mi}}
    gives:
      /spec/hard/cpu: 1m
      /status: {}
  - set: {hard: {a: '1', storage: '1', secrets: '0.5', cpu: '-1'}}
    refused:
    - spec.hard[a] Invalid
    - spec.hard[cpu] Invalid
    - spec.hard[secrets] Invalid
    - spec.hard[storage] Invalid
  - set: {hard: {cpu: '1'}, scopes: [BestEffort]}
    refused:
    - spec.scopes Invalid
  - set: {scopes: [Terminating, NotTerminating]}
    refused:
    - spec.scopes Invalid
  - set: {scopes: [a]}
    refused:
    - spec.scopes Invalid
  - set: {scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: In}, {scopeName: a, operator: Exists, values: [a]}]}}
    refused:
    - spec.scopeSelector.matchExpressions.operator Invalid
    - spec.scopeSelector.matchExpressions.scopeName Invalid
    - spec.scopeSelector.matchExpressions.values Invalid
    - spec.scopeSelector.matchExpressions.values Required
  - set: {scopes: [Terminating]}
    then: {scopes: [BestEffort]}
    refused:
    - spec.scopes Invalid
  - set: {scopes: [Terminating, BestEffort]}
    then: {scopes: [BestEffort, Terminating]}
  - set: {}
    status: {hard: {pods: '2', limits.cpu: '1', cpu: '1'}, used: {pods: '1'}}
  - set: {}
    status: {used: {a: '1'}}
    refused:
    - status.used[a] Invalid
- kind: v1 PodTemplate
  base: {template: {spec: {containers: [{name: a, image: i}]}}}
  cases:
  - set: {}
    gives:
      /template/spec/restartPolicy: Always
  - set: {template: null}
    refused:
    - template.spec.containers Required
  - set: {}
    then: {template: {metadata: {labels: {a: b}}}}
- kind: v1 ReplicationController
  base: {spec: {template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: i}]}}}}
  at: /spec
  cases:
  - set: {}
    gives:
      /metadata/labels: {a: b}
      /spec/selector: {a: b}
      /spec/replicas: 1
      /status: {replicas: 0}
  - set: {template: null, replicas: -1, minReadySeconds: -1}
    refused:
    - spec.minReadySeconds Invalid
    - spec.replicas Invalid
    - spec.selector Required
    - spec.template Required
  - set: {selector: {c: d}, template: {spec: {restartPolicy: Never, activeDeadlineSeconds: 1}}}
    refused:
    - spec.template.metadata.labels Invalid
    - spec.template.spec.activeDeadlineSeconds Forbidden
    - spec.template.spec.restartPolicy NotSupported
  - set: {replicas: 0}
    then: {selector: {a: c}, template: {metadata: {labels: {a: c}}}}
  - set: {replicas: 0}
    status: {readyReplicas: 1, availableReplicas: 2, observedGeneration: -1}
    refused:
    - status.availableReplicas Invalid
    - status.observedGeneration Invalid
    - status.readyReplicas Invalid
- kind: events.k8s.io/v1 Event
  base: {eventTime: '2020-01-01T00:00:00.000000Z', type: Normal, reason: R, action: A, note: text, reportingController: c, reportingInstance: i, regarding: {kind: Pod, name: p, namespace: a}}
  cases:
  - set: {}
    gives:
      /note: text
      /regarding/name: p
      /reportingController: c
  - set: {eventTime: null, type: null}
    refused:
    - eventTime Required
    - involvedObject.namespace Invalid
    - type Invalid
  - set: {type: a, deprecatedCount: 1, deprecatedSource: {host: h}, deprecatedFirstTimestamp: '2020-01-01T00:00:00Z', series: {count: 1}}
    refused:
    - count Invalid
    - firstTimestamp Invalid
    - series.count Invalid
    - series.lastObservedTime Required
    - source Invalid
    - type Invalid
  - set: {reportingController: null, reportingInstance: null, action: null, metadata: {name: 'a:b'}}
    refused:
    - action Required
    - metadata.name Invalid
    - reportingController Invalid
    - reportingController Required
    - reportingInstance Required
  - set: {}
    then: {series: {count: 2, lastObservedTime: '2020-01-01T00:00:01.000000Z'}}
    gives:
      /series/count: 2
  - set: {}
    then: {note: b, reason: b, regarding: {name: b}, reportingController: b, deprecatedCount: 1}
    refused:
    - count Invalid
    - involvedObject Invalid
    - message Invalid
    - reason Invalid
    - reportingController Invalid
