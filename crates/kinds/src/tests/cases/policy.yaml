- kind: policy/v1 PodDisruptionBudget
  base: {spec: {}}
  at: /spec
  cases:
  - set: {selector: {}}
    gives: {/spec: {selector: {}}, /status: {disruptionsAllowed: 0, currentHealthy: 0, desiredHealthy: 0, expectedPods: 0}}
  - set: {minAvailable: -1, maxUnavailable: "101%", unhealthyPodEvictionPolicy: x}
    refused:
    - spec Invalid
    - spec.maxUnavailable Invalid
    - spec.minAvailable Invalid
    - spec.unhealthyPodEvictionPolicy NotSupported
  - set: {}
    status: {expectedPods: -1, conditions: [{type: A, status: x}]}
    refused:
    - status.conditions[0].lastTransitionTime Required
    - status.conditions[0].reason Required
    - status.conditions[0].status NotSupported
    - status.expectedPods Invalid
- kind: policy/v1beta1 PodDisruptionBudget
  base: {spec: {}}
  at: /spec
  cases:
  - set: {selector: {}}
    gives: {/spec: {selector: {}}}
