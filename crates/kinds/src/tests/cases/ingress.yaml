- kind: networking.k8s.io/v1 Ingress
  base: {spec: {rules: [{host: a.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}]}}]}}
  cases:
  - set: {}
    gives: {/status: {loadBalancer: {}}}
  - set: {spec: {rules: null}}
    refused:
    - spec Invalid
  - set: {spec: {rules: [{host: 10.0.0.1}, {host: "a.*"}, {host: "*.a", http: {}}], tls: [{hosts: [A], secretName: A}], ingressClassName: A}}
    refused:
    - spec.ingressClassName Invalid
    - spec.rules[0].host Invalid
    - spec.rules[1].host Invalid
    - spec.rules[2].http.paths Required
    - spec.tls[0].hosts[0] Invalid
    - spec.tls[0].secretName Invalid
  - set: {spec: {rules: [{http: {paths: [{}, {pathType: x}, {pathType: Exact}, {pathType: Prefix, path: /a//b, backend: {service: {}}}]}}]}}
    refused:
    - spec.rules[0].http.paths[0].pathType Required
    - spec.rules[0].http.paths[1].backend Invalid
    - spec.rules[0].http.paths[1].pathType NotSupported
    - spec.rules[0].http.paths[2].backend Invalid
    - spec.rules[0].http.paths[2].path Invalid
    - spec.rules[0].http.paths[3].backend Required
    - spec.rules[0].http.paths[3].backend.service.name Required
    - spec.rules[0].http.paths[3].path Invalid
  - set: {spec: {defaultBackend: {service: {name: a.b, port: {name: a, number: 1}}}}}
    refused:
    - spec.defaultBackend Invalid
    - spec.defaultBackend.service.name Invalid
  - set: {spec: {defaultBackend: {resource: {kind: a/b}}}}
    refused:
    - spec.defaultBackend.resource.kind Invalid
    - spec.defaultBackend.resource.name Required
  - set: {metadata: {annotations: {kubernetes.io/ingress.class: a}}, spec: {ingressClassName: b}}
    refused:
    - annotations.kubernetes.io/ingress.class Invalid
  - set: {}
    status: {loadBalancer: {ingress: [{ip: x, hostname: A}]}}
    refused:
    - status.loadBalancer.ingress[0].hostname Invalid
    - status.loadBalancer.ingress[0].ip Invalid
- kind: extensions/v1beta1 Ingress
  base: {spec: {backend: {serviceName: s, servicePort: http}}}
  cases:
  - set: {}
    gives: {/spec: {backend: {serviceName: s, servicePort: http}}}
  - set: {spec: {rules: [{http: {paths: [{backend: {serviceName: s, servicePort: 80}}]}}]}}
    gives: {/spec/rules/0/http/paths/0/backend: {serviceName: s, servicePort: 80}}
  - set: {spec: {backend: {serviceName: null, servicePort: null}}}
    refused:
    - spec.backend.serviceName Required
  - set: {spec: {tls: [{secretName: A}]}}
