- kind: v1 ConfigMap
  base: {}
  cases:
  - set: {metadata: {name: null}}
    refused:
    - metadata.name Required
  - set: {metadata: {name: Not_DNS, generateName: Aa-, labels: {a: b c}, annotations: {A.test/b: c, a b: c}}}
    refused:
    - metadata.annotations Invalid
    - metadata.generateName Invalid
    - metadata.labels Invalid
    - metadata.name Invalid
  - set: {metadata: {generateName: a-}}
  - set: {metadata: {generateName: a.}}
    refused:
    - metadata.generateName Invalid
  - set: {metadata: {finalizers: [a, orphan, foregroundDeletion]}}
    refused:
    - metadata.finalizers Invalid
    - metadata.finalizers[0] Invalid
  - set: {metadata: {ownerReferences: [{controller: true}, {apiVersion: v1, kind: Pod, name: a, uid: b, controller: true}]}}
    refused:
    - metadata.ownerReferences Invalid
    - metadata.ownerReferences.apiVersion Invalid
    - metadata.ownerReferences.kind Invalid
    - metadata.ownerReferences.name Invalid
    - metadata.ownerReferences.uid Invalid
  - set: {data: {a/b: c, d: e}, binaryData: {d: YQ==, ..: YQ==}}
    refused:
    - binaryData[..] Invalid
    - data[a/b] Invalid
    - data[d] Invalid
  - set: {immutable: true}
    then: {immutable: false, data: {a: b}}
    refused:
    - data Forbidden
    - immutable Forbidden
  - set: {immutable: true}
    then: {metadata: {labels: {a: b}}}
- kind: v1 Secret
  base: {}
  cases:
  - set: {stringData: {a: "1"}, data: {a: Mg==, b: Mg==}}
    gives: {/data: {a: MQ==, b: Mg==}}
  - set: {type: kubernetes.io/tls}
    refused:
    - data[tls.crt] Required
    - data[tls.key] Required
  - set: {type: kubernetes.io/basic-auth}
    refused:
    - data[password] Required
    - data[username] Required
  - set: {type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: ""}}
    refused:
    - data[ssh-privatekey] Required
  - set: {type: kubernetes.io/service-account-token}
    refused:
    - metadata.annotations[kubernetes.io/service-account.name] Required
  - set: {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "[]"}}
    refused:
    - data[.dockerconfigjson] Invalid
  - set: {type: kubernetes.io/dockercfg, stringData: {.dockercfg: "{}"}}
  - set: {}
    then: {type: a}
    refused:
    - type Invalid
- kind: v1 ServiceAccount
  base: {}
  cases:
  - set: {secrets: [{name: a, kind: Secret}]}
    gives: {/secrets: [{name: a}]}
- kind: v1 Namespace
  base: {}
  cases:
  - set: {}
    gives: {/metadata/labels: {kubernetes.io/metadata.name: x}}
  - set: {spec: {finalizers: [a.test/b]}}
    gives: {/spec: {finalizers: [a.test/b, kubernetes]}}
  - set: {metadata: {name: a.b}, spec: {finalizers: [a]}}
    refused:
    - metadata.name Invalid
    - spec.finalizers Invalid
- kind: v1 Node
  base: {}
  cases:
  - set: {spec: {podCIDR: 10.0.0.0/24}}
    gives: {/spec/podCIDRs: [10.0.0.0/24]}
  - set: {status: {capacity: {cpu: "0.0001"}}}
    gives: {/status/allocatable: {cpu: 1m}}
  - set: {spec: {podCIDRs: [10.0.1.0/24, 10.0.0.0/24], taints: [{}, {key: a, effect: x}, {key: a, effect: x}]}, status: {capacity: {pods: 0.5}}}
    refused:
    - metadata.taints[0].effect Required
    - metadata.taints[0].key Invalid
    - metadata.taints[1].effect NotSupported
    - metadata.taints[2] Duplicate
    - metadata.taints[2].effect NotSupported
    - spec.podCIDRs Invalid
    - status.allocatable.pods Invalid
    - status.capacity.pods Invalid
- kind: v1 Event
  base: {involvedObject: {namespace: kinds-cases}}
  cases:
  - set: {metadata: {name: "a:B.1"}}
  - set: {involvedObject: {namespace: other}}
    refused:
    - involvedObject.namespace Invalid
  - set: {involvedObject: {namespace: null}}
    refused:
    - involvedObject.namespace Invalid
  - set: {eventTime: "2001-02-03T04:05:06.000000Z"}
    refused:
    - action Required
    - reason Required
    - reportingComponent Invalid
    - reportingComponent Required
    - reportingInstance Required
- kind: coordination.k8s.io/v1 Lease
  base: {}
  cases:
  - set: {spec: {leaseDurationSeconds: 0, leaseTransitions: -1}}
    refused:
    - spec.leaseDurationSeconds Invalid
    - spec.leaseTransitions Invalid
  - set: {spec: {strategy: x}}
    gives: {/spec: {}}
- kind: discovery.k8s.io/v1 EndpointSlice
  base: {addressType: IPv4}
  cases:
  - set: {ports: [{port: 1}]}
    gives: {/ports: [{name: '', port: 1, protocol: TCP}]}
  - set: {addressType: x, ports: [{}, {protocol: x}, {name: A}]}
    refused:
    - addressType NotSupported
    - ports[1].name Duplicate
    - ports[1].protocol NotSupported
    - ports[2].name Invalid
  - set: {endpoints: [{}, {addresses: ["::2", 127.0.0.1], hostname: A, nodeName: A, hints: {forZones: [{name: a}, {name: a}]}}]}
    refused:
    - endpoints[0].addresses Required
    - endpoints[1].addresses Invalid
    - endpoints[1].addresses[1] Invalid
    - endpoints[1].hints.forZones[1].name Duplicate
    - endpoints[1].hostname Invalid
    - endpoints[1].nodeName Invalid
  - set: {}
    then: {addressType: IPv6}
    refused:
    - addressType Invalid
- kind: rbac.authorization.k8s.io/v1 Role
  base: {}
  cases:
  - set: {metadata: {name: "a:B"}, rules: [{}, {verbs: [get], nonResourceURLs: [/]}]}
    refused:
    - rules[0].apiGroups Required
    - rules[0].resources Required
    - rules[0].verbs Required
    - rules[1].nonResourceURLs Invalid
- kind: rbac.authorization.k8s.io/v1 ClusterRole
  base: {}
  cases:
  - set: {rules: [{verbs: [get], nonResourceURLs: [/]}, {verbs: [get], nonResourceURLs: [/], resources: [a]}], aggregationRule: {}}
    refused:
    - aggregationRule.clusterRoleSelectors Required
    - rules[1].nonResourceURLs Invalid
- kind: rbac.authorization.k8s.io/v1 RoleBinding
  base: {roleRef: {kind: Role, name: r}}
  cases:
  - set: {subjects: [{kind: User, name: u}, {kind: ServiceAccount, name: s}]}
    gives: {/subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: u}, {kind: ServiceAccount, name: s}]}
  - set: {subjects: [{}, {kind: Group, name: g, apiGroup: x}, {kind: ServiceAccount, name: S, apiGroup: x}], roleRef: {apiGroup: x, name: ""}}
    refused:
    - roleRef.apiGroup NotSupported
    - roleRef.name Required
    - subjects[0].kind NotSupported
    - subjects[0].name Required
    - subjects[1].apiGroup NotSupported
    - subjects[2].apiGroup NotSupported
    - subjects[2].name Invalid
  - set: {}
    then: {roleRef: {name: other}}
    refused:
    - roleRef Invalid
- kind: rbac.authorization.k8s.io/v1 ClusterRoleBinding
  base: {roleRef: {kind: Role, name: r}}
  cases:
  - set: {subjects: [{kind: ServiceAccount, name: s}]}
    refused:
    - roleRef.kind NotSupported
    - subjects[0].namespace Required
