# Valid objects, by collection, that the test of malformed requests bends.
/api/v1/namespaces:
  metadata: {name: sample, labels: {a: b}, annotations: {a: b}, finalizers: [example.com/hold]}
/api/v1/nodes:
  metadata: {name: sample}
  spec: {unschedulable: true, podCIDRs: [10.0.0.0/24], taints: [{key: a, effect: NoSchedule}]}
  status: {capacity: {cpu: 1, memory: 1Gi}, conditions: [{type: Ready, status: "False"}]}
/api/v1/namespaces/default/configmaps:
  metadata: {name: sample}
  data: {a: b}
  binaryData: {c: ZA==}
/api/v1/namespaces/default/secrets:
  metadata: {name: sample}
  stringData: {a: b}
/api/v1/namespaces/default/serviceaccounts:
  metadata: {name: sample}
  imagePullSecrets: [{name: a}]
/api/v1/namespaces/default/events:
  metadata: {name: sample}
  involvedObject: {namespace: default, name: a}
  lastTimestamp: "2020-01-01T00:00:00Z"
  count: 2
/api/v1/namespaces/default/services:
  metadata: {name: sample}
  spec: {type: NodePort, sessionAffinity: ClientIP, selector: {a: b}, ports: [{port: 80, targetPort: http}]}
/api/v1/namespaces/default/pods:
  metadata: {name: sample}
  spec:
    volumes: [{name: a, emptyDir: {sizeLimit: 1Mi}}]
    containers:
      - name: a
        image: a
        env: [{name: A, value: b}]
        ports: [{containerPort: 80}]
        resources: {limits: {cpu: 1, memory: 1Gi}}
        volumeMounts: [{name: a, mountPath: /a}]
        readinessProbe: {httpGet: {port: 80}}
/api/v1/namespaces/default/persistentvolumeclaims:
  metadata: {name: sample}
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
/api/v1/namespaces/default/replicationcontrollers:
  metadata: {name: sample}
  spec:
    replicas: 0
    template: &template
      metadata: {labels: {a: b}}
      spec: {containers: [{name: a, image: a}]}
/apis/apps/v1/namespaces/default/deployments:
  metadata: {name: sample}
  spec: &workload {replicas: 0, selector: {matchLabels: {a: b}}, template: *template}
/apis/apps/v1/namespaces/default/statefulsets: {metadata: {name: sample}, spec: *workload}
/apis/apps/v1beta1/namespaces/default/statefulsets: {metadata: {name: old}, spec: *workload}
/apis/extensions/v1beta1/namespaces/default/deployments: {metadata: {name: old}, spec: *workload}
/apis/extensions/v1beta1/namespaces/default/replicasets: {metadata: {name: old}, spec: *workload}
/apis/extensions/v1beta1/namespaces/default/daemonsets: {metadata: {name: old}, spec: {template: *template}}
/apis/extensions/v1beta1/namespaces/default/ingresses:
  metadata: {name: old}
  spec:
    backend: &backend {serviceName: a, servicePort: 80}
    rules: [{host: a.test, http: {paths: [{path: /, backend: *backend}]}}]
/apis/extensions/v1beta1/namespaces/default/networkpolicies:
  metadata: {name: old}
  spec: {ingress: [{ports: [{port: 80}], from: [{ipBlock: {cidr: 10.0.0.0/8}}]}]}
/apis/batch/v1/namespaces/default/jobs:
  metadata: {name: sample}
  spec: &job {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
/apis/batch/v1beta1/namespaces/default/cronjobs:
  metadata: {name: old}
  spec: {schedule: "0 0 * * *", suspend: true, jobTemplate: {spec: *job}}
/apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers:
  metadata: {name: sample}
  spec: {scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 2}
/apis/autoscaling/v2beta1/namespaces/default/horizontalpodautoscalers:
  metadata: {name: old}
  spec:
    scaleTargetRef: *target
    maxReplicas: 2
    metrics: [{type: Pods, pods: {metricName: a, targetAverageValue: 1}}]
/apis/policy/v1beta1/namespaces/default/poddisruptionbudgets:
  metadata: {name: old}
  spec: {minAvailable: 50%, selector: {matchLabels: {a: b}}}
/apis/rbac.authorization.k8s.io/v1/clusterroles:
  metadata: {name: sample}
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
/apis/rbac.authorization.k8s.io/v1beta1/namespaces/default/rolebindings:
  metadata: {name: old}
  roleRef: {kind: ClusterRole, name: sample}
  subjects: [{kind: User, name: a}]
/apis/discovery.k8s.io/v1/namespaces/default/endpointslices:
  metadata: {name: sample}
  addressType: IPv4
  endpoints: [{addresses: [10.0.0.1]}]
  ports: [{port: 80}]
/apis/apiextensions.k8s.io/v1/customresourcedefinitions:
  metadata: {name: widgets.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {plural: widgets, kind: Widget}
    versions:
      - name: v1
        served: true
        storage: true
        subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
        additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.replicas}]
        schema:
          openAPIV3Schema:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              spec:
                type: object
                x-kubernetes-validations: [{rule: self.replicas >= 0}]
                properties:
                  replicas: {type: integer, default: 1}
                  tags: {type: array, items: {type: string, pattern: ^a}, x-kubernetes-list-type: set}
/apis/example.com/v1/namespaces/default/widgets:
  apiVersion: example.com/v1
  kind: Widget
  metadata: {name: sample}
  spec: {tags: [a]}
  free: {a: [b]}
