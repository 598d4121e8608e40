# Valid bodies, by request, that the test of malformed requests bends.
DELETE /api/v1/namespaces/default/pods/sample: &options
  gracePeriodSeconds: 1
  propagationPolicy: Foreground
  preconditions: {uid: null}
  dryRun: [All]
DELETE /apis/extensions/v1beta1/namespaces/default/deployments: *options
POST /api/v1/namespaces/default/pods/sample/binding: {metadata: {name: sample, labels: {a: b}}, target: {name: sample}}
POST /api/v1/namespaces/default/pods/sample/eviction: {metadata: {name: sample}, deleteOptions: *options}
PUT /api/v1/namespaces/sample/finalize: {metadata: {name: sample}, spec: {finalizers: [kubernetes]}}
POST /api/v1/namespaces/default/serviceaccounts/sample/token:
  spec: {audiences: [a], expirationSeconds: 600, boundObjectRef: {apiVersion: v1, kind: Pod, name: sample}}
POST /apis/extensions/v1beta1/namespaces/default/deployments/old/rollback:
  name: old
  rollbackTo: {revision: 1}
  updatedAnnotations: {a: b}
POST /apis/authentication.k8s.io/v1/tokenreviews: {spec: {token: a.b.c, audiences: [a]}}
POST /apis/authorization.k8s.io/v1/subjectaccessreviews:
  spec: {user: a, groups: [b], resourceAttributes: {verb: get, resource: pods}}
POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews: {spec: {namespace: default}}
