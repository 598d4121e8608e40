- kind: autoscaling/v2 HorizontalPodAutoscaler
  base: {spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}
  at: /spec
  cases:
  - set: {}
    gives: {/spec/metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}], /spec/minReplicas: 1, /status: {desiredReplicas: 0, currentMetrics: null}}
  - set: {behavior: {scaleUp: {tolerance: "1"}}}
    gives: {/spec/behavior: {scaleUp: {stabilizationWindowSeconds: 0, selectPolicy: Max, policies: [{type: Pods, value: 4, periodSeconds: 15}, {type: Percent, value: 100, periodSeconds: 15}]}, scaleDown: {selectPolicy: Max, policies: [{type: Percent, value: 100, periodSeconds: 15}]}}}
  - set: {minReplicas: 0, maxReplicas: 0, scaleTargetRef: {name: null}}
    refused:
    - spec.maxReplicas Invalid
    - spec.metrics Forbidden
    - spec.minReplicas Invalid
    - spec.scaleTargetRef.name Required
  - set: {scaleTargetRef: {apiVersion: null}}
    refused:
    - spec.scaleTargetRef.apiVersion Invalid
  - set: {scaleTargetRef: {apiVersion: a/b/c}}
    refused:
    - spec.scaleTargetRef.apiVersion Invalid
  - set: {metrics: [{}, {type: Pods, resource: {}}, {type: Pods, pods: {target: {type: Value, value: "0"}}, resource: {}}]}
    refused:
    - spec.metrics[0].type NotSupported
    - spec.metrics[0].type Required
    - spec.metrics[1].pods Required
    - spec.metrics[1].resource.name Required
    - spec.metrics[1].resource.target.averageUtilization Required
    - spec.metrics[1].resource.target.type Invalid
    - spec.metrics[1].resource.target.type Required
    - spec.metrics[2].pods.metric.name Required
    - spec.metrics[2].pods.target.averageValue Required
    - spec.metrics[2].pods.target.value Invalid
    - spec.metrics[2].resource Forbidden
  - set: {metrics: [{type: Object, object: {}}, {type: External, external: {metric: {name: m}, target: {type: Value, value: "1", averageValue: "1"}}}, {type: ContainerResource, containerResource: {name: x, target: {type: Utilization, averageUtilization: 0, averageValue: "1"}}}]}
    refused:
    - spec.metrics[0].object.describedObject.kind Required
    - spec.metrics[0].object.describedObject.name Required
    - spec.metrics[0].object.metric.name Required
    - spec.metrics[0].object.target.averageValue Required
    - spec.metrics[0].object.target.type Invalid
    - spec.metrics[0].object.target.type Required
    - spec.metrics[1].external.target.value Forbidden
    - spec.metrics[2].containerResource.container Required
    - spec.metrics[2].containerResource.name Invalid
    - spec.metrics[2].containerResource.target.averageUtilization Invalid
    - spec.metrics[2].containerResource.target.averageValue Forbidden
  - set: {behavior: {scaleDown: {selectPolicy: x, stabilizationWindowSeconds: 3601, policies: [{}]}}}
    refused:
    - spec.behavior.scaleDown.policies[0].periodSeconds Invalid
    - spec.behavior.scaleDown.policies[0].type NotSupported
    - spec.behavior.scaleDown.policies[0].value Invalid
    - spec.behavior.scaleDown.selectPolicy NotSupported
    - spec.behavior.scaleDown.stabilizationWindowSeconds Invalid
  - set: {}
    status: {desiredReplicas: -1}
    refused:
    - status.desiredReplicas Invalid
- kind: autoscaling/v1 HorizontalPodAutoscaler
  base: {spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}
  at: /spec
  cases:
  - set: {}
    gives: {/spec/targetCPUUtilizationPercentage: 80, /status: {currentReplicas: 0, desiredReplicas: 0}, /metadata/annotations: null}
  - set: {targetCPUUtilizationPercentage: 0}
    refused:
    - spec.metrics[0].resource.target.averageUtilization Invalid
  - set: {scaleTargetRef: {apiVersion: null}}
    refused:
    - spec.scaleTargetRef.apiVersion Invalid
- kind: autoscaling/v2beta1 HorizontalPodAutoscaler
  base: {spec: {maxReplicas: 2, scaleTargetRef: {kind: Deployment, name: d}}}
  at: /spec
  cases:
  - set: {}
    gives: {/spec/metrics: [{type: Resource, resource: {name: cpu, targetAverageUtilization: 80}}], /status: {currentReplicas: 0, desiredReplicas: 0, currentMetrics: null, conditions: null}}
  - set: {metrics: [{type: Object, object: {target: {kind: K, name: k}, metricName: m, targetValue: "1"}}, {type: Pods, pods: {metricName: m, targetAverageValue: "2"}}, {type: External, external: {metricName: m, targetAverageValue: "3"}}]}
    gives: {/spec/metrics: [{type: Object, object: {target: {kind: K, name: k}, metricName: m, targetValue: "1"}}, {type: Pods, pods: {metricName: m, targetAverageValue: "2"}}, {type: External, external: {metricName: m, targetAverageValue: "3"}}]}
