- kind: v1 Service
  base: {spec: {ports: [{port: 80}]}}
  at: /spec
  cases:
  - set: {ports: []}
    refused:
    - spec.ports Required
  - set: {ports: [{port: 1}, {port: 1, targetPort: A}, {name: a, port: 0, protocol: x}, {name: a, port: 2, nodePort: 30080, appProtocol: a b}]}
    refused:
    - spec.ports[0].name Required
    - spec.ports[1] Duplicate
    - spec.ports[1].name Required
    - spec.ports[1].targetPort Invalid
    - spec.ports[2].port Invalid
    - spec.ports[2].protocol NotSupported
    - spec.ports[2].targetPort Invalid
    - spec.ports[3].appProtocol Invalid
    - spec.ports[3].name Duplicate
    - spec.ports[3].nodePort Forbidden
  - set: {type: x, sessionAffinity: x, selector: {a: b c}, externalIPs: [x, 127.0.0.1], trafficDistribution: x, internalTrafficPolicy: x}
    refused:
    - spec.externalIPs[0] Invalid
    - spec.externalIPs[1] Invalid
    - spec.internalTrafficPolicy NotSupported
    - spec.selector Invalid
    - spec.sessionAffinity NotSupported
    - spec.trafficDistribution NotSupported
    - spec.type NotSupported
  - set: {sessionAffinity: ClientIP}
    gives: {/spec/sessionAffinityConfig: {clientIP: {timeoutSeconds: 10800}}}
  - set: {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 0}}}
    refused:
    - spec.sessionAffinityConfig.clientIP.timeoutSeconds Invalid
  - set: {clusterIP: None}
    gives: {/spec: {clusterIP: None, clusterIPs: [None], internalTrafficPolicy: Cluster, ipFamilies: [IPv4, IPv6], ipFamilyPolicy: RequireDualStack, ports: [{port: 80, protocol: TCP, targetPort: 80}], sessionAffinity: None, type: ClusterIP}}
  - set: {clusterIP: None, selector: {a: b}, ports: null}
    gives: {/spec: {clusterIP: None, clusterIPs: [None], internalTrafficPolicy: Cluster, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, selector: {a: b}, sessionAffinity: None, type: ClusterIP}}
  - set: {clusterIP: None, type: NodePort}
    refused:
    - spec.clusterIPs[0] Invalid
  - set: {clusterIP: x}
    refused:
    - spec.clusterIPs[0] Invalid
  - set: {clusterIPs: [None]}
    refused:
    - spec.clusterIPs Invalid
  - set: {ipFamilies: [IPv6]}
    refused:
    - spec.ipFamilies[0] Invalid
  - set: {ipFamilyPolicy: RequireDualStack}
    refused:
    - spec.ipFamilyPolicy Invalid
  - set: {ipFamilyPolicy: PreferDualStack}
    gives: {/spec/ipFamilies: [IPv4]}
  - set: {type: ExternalName, externalName: a.test.}
    gives: {/spec: {externalName: a.test., ports: [{port: 80, protocol: TCP, targetPort: 80}], sessionAffinity: None, type: ExternalName}}
  - set: {type: ExternalName, clusterIP: None, ipFamilyPolicy: SingleStack}
    refused:
    - spec.clusterIPs Forbidden
    - spec.externalName Required
    - spec.ipFamilyPolicy Forbidden
  - set: {externalTrafficPolicy: Local, healthCheckNodePort: 30000, loadBalancerClass: a, allocateLoadBalancerNodePorts: true, loadBalancerSourceRanges: [x]}
    refused:
    - spec.LoadBalancerSourceRanges Forbidden
    - spec.LoadBalancerSourceRanges[0] Invalid
    - spec.allocateLoadBalancerNodePorts Forbidden
    - spec.externalTrafficPolicy Invalid
    - spec.healthCheckNodePort Invalid
    - spec.loadBalancerClass Forbidden
  - set: {}
    then: {clusterIP: None}
    refused:
    - spec.clusterIPs[0] Invalid
  - set: {}
    then: {type: ExternalName, externalName: a.test}
    gives: {/spec: {externalName: a.test, ports: [{port: 80, protocol: TCP, targetPort: 80}], sessionAffinity: None, type: ExternalName}}
  - set: {type: ExternalName, externalName: a.test}
    then: {type: ClusterIP, externalName: null, clusterIP: None}
    gives: {/spec: {clusterIP: None, clusterIPs: [None], internalTrafficPolicy: Cluster, ipFamilies: [IPv4, IPv6], ipFamilyPolicy: RequireDualStack, ports: [{port: 80, protocol: TCP, targetPort: 80}], sessionAffinity: None, type: ClusterIP}}
  - set: {clusterIP: None}
    then: {selector: {a: b}}
    refused:
    - spec.ipFamilies[1] Invalid
    - spec.ipFamilyPolicy Invalid
  - set: {clusterIP: None}
    then: {clusterIP: null, clusterIPs: null, ipFamilies: null, ipFamilyPolicy: null}
    gives: {/spec: {clusterIP: None, clusterIPs: [None], internalTrafficPolicy: Cluster, ipFamilies: [IPv4, IPv6], ipFamilyPolicy: RequireDualStack, ports: [{port: 80, protocol: TCP, targetPort: 80}], sessionAffinity: None, type: ClusterIP}}
  - set: {type: LoadBalancer, externalTrafficPolicy: Local}
    then: {type: ClusterIP}
    gives: {/spec/ports: [{port: 80, protocol: TCP, targetPort: 80}]}
  - set: {type: NodePort, ports: [{port: 80, nodePort: 31791}]}
    then: {ports: [{port: 81}]}
    gives: {/spec/ports: [{nodePort: 31791, port: 81, protocol: TCP, targetPort: 81}]}
  - set: {type: LoadBalancer}
    then: {loadBalancerClass: a}
    refused:
    - spec.loadBalancerClass Invalid
  - set: {}
    status: {loadBalancer: {ingress: [{ip: 10.0.0.1}]}}
    refused:
    - status.loadBalancer.ingress Forbidden
  - set: {type: LoadBalancer}
    status: {loadBalancer: {ingress: [{ip: 10.0.0.1}]}}
    gives: {/status: {loadBalancer: {ingress: [{ip: 10.0.0.1, ipMode: VIP}]}}}
  - set: {type: LoadBalancer}
    status: {loadBalancer: {ingress: [{ip: x}, {hostname: 10.0.0.1, ipMode: VIP}]}}
    refused:
    - status.loadBalancer.ingress[0].ip Invalid
    - status.loadBalancer.ingress[1].hostname Invalid
    - status.loadBalancer.ingress[1].ipMode Forbidden
