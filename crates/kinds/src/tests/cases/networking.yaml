- kind: networking.k8s.io/v1 NetworkPolicy
  base: {spec: {}}
  at: /spec
  cases:
  - set: {egress: [{ports: [{port: 1}]}]}
    gives: {/spec: {podSelector: {}, egress: [{ports: [{protocol: TCP, port: 1}]}], policyTypes: [Ingress, Egress]}}
  - set: {policyTypes: [x], ingress: [{ports: [{protocol: x, port: 0}, {endPort: 1}, {port: a, endPort: 1}, {port: 2, endPort: 1}]}]}
    refused:
    - spec.ingress[0].ports[0].port Invalid
    - spec.ingress[0].ports[0].protocol NotSupported
    - spec.ingress[0].ports[1].endPort Invalid
    - spec.ingress[0].ports[2].endPort Invalid
    - spec.ingress[0].ports[3].endPort Invalid
    - spec.policyTypes[0] NotSupported
  - set: {egress: [{to: [{}, {ipBlock: {}, podSelector: {}}, {ipBlock: {cidr: "10.0.0.0/8", except: ["10.0.0.0/8", "11.0.0.0/9", "10.1.0.0/16", x]}}]}]}
    refused:
    - spec.egress[0].to[0] Required
    - spec.egress[0].to[1] Forbidden
    - spec.egress[0].to[1].ipBlock.cidr Required
    - spec.egress[0].to[2].ipBlock.except[0] Invalid
    - spec.egress[0].to[2].ipBlock.except[1] Invalid
    - spec.egress[0].to[2].ipBlock.except[3] Invalid
- kind: networking.k8s.io/v1 IngressClass
  base: {spec: {controller: a.test/b}}
  at: /spec
  cases:
  - set: {parameters: {kind: K, name: k}}
    gives: {/spec/parameters: {kind: K, name: k, scope: Cluster}}
  - set: {controller: x, parameters: {scope: Namespace}}
    refused:
    - spec.controller Invalid
    - spec.parameters.kind Required
    - spec.parameters.name Required
    - spec.parameters.namespace Required
  - set: {controller: null, parameters: {kind: K, name: k, namespace: a}}
    refused:
    - spec.controller Required
    - spec.parameters.namespace Forbidden
  - set: {}
    then: {controller: a.test/c}
    refused:
    - spec.controller Invalid
- kind: networking.k8s.io/v1 IPAddress
  base: {}
  cases:
  - set: {spec: {parentRef: {group: A}}}
    refused:
    - metadata.name Invalid
    - spec.parentRef.group Invalid
    - spec.parentRef.name Required
    - spec.parentRef.resource Required
  - set: {metadata: {name: "2001:db8:0::1"}}
    refused:
    - metadata.name Invalid
    - spec.parentRef Required
  - set: {metadata: {name: "192.0.2.77"}, spec: {parentRef: {resource: r, name: a}}}
    then: {spec: {parentRef: {name: b}}}
    refused:
    - spec.parentRef Invalid
- kind: networking.k8s.io/v1 ServiceCIDR
  base: {spec: {cidrs: ["192.0.2.0/28"]}}
  at: /spec
  cases:
  - set: {cidrs: null}
    refused:
    - spec.cidrs Required
  - set: {cidrs: ["192.0.2.1/24"]}
    refused:
    - spec.cidrs[0] Invalid
  - set: {cidrs: ["192.0.2.0/28", "192.0.2.16/28"]}
    refused:
    - spec.cidrs Invalid
  - set: {}
    then: {cidrs: ["192.0.2.0/27"]}
    refused:
    - spec.cidrs[0] Invalid
  - set: {}
    then: {cidrs: ["192.0.2.0/28", "2001:db8::/112"]}
