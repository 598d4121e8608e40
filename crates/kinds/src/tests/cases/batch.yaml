- kind: batch/v1 Job
  base: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: i}]}}}}
  at: /spec
  cases:
  - set: {}
    gives: {/spec/completions: 1, /spec/parallelism: 1, /spec/backoffLimit: 6, /spec/podReplacementPolicy: TerminatingOrFailed, /spec/manualSelector: false, /metadata/labels/job-name: x}
  - set: {parallelism: 2}
    gives: {/spec/completions: null}
  - set: {template: {spec: {restartPolicy: null}}, parallelism: -1, managedBy: x, completionMode: x}
    refused:
    - spec.completionMode NotSupported
    - spec.managedBy Invalid
    - spec.parallelism Invalid
    - spec.template.spec.restartPolicy Required
  - set: {manualSelector: true}
    refused:
    - spec.selector Required
    - spec.template.metadata.labels Invalid
  - set: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b, job-name: z}}}}
    refused:
    - spec.selector Invalid
    - spec.template.metadata.labels[job-name] Invalid
  - set: {completionMode: Indexed, parallelism: 100001}
    refused:
    - spec.completions Required
    - spec.parallelism Invalid
  - set: {backoffLimitPerIndex: 1, successPolicy: {rules: [{succeededCount: 1}]}}
    refused:
    - spec.backoffLimitPerIndex Invalid
    - spec.successPolicy Invalid
  - set: {completionMode: Indexed, completions: 5, maxFailedIndexes: 6}
    refused:
    - spec.backoffLimitPerIndex Required
    - spec.maxFailedIndexes Invalid
  - set: {completionMode: Indexed, completions: 5, backoffLimitPerIndex: 1}
    gives: {/spec/backoffLimit: 2147483647}
  - set: {completionMode: Indexed, completions: 5, successPolicy: {rules: [{}, {succeededIndexes: "2,1"}, {succeededIndexes: "0-1", succeededCount: 3}, {succeededIndexes: "5"}, {succeededIndexes: "0,2-4", succeededCount: 4}]}}
    refused:
    - spec.successPolicy.rules[0] Required
    - spec.successPolicy.rules[1].succeededIndexes Invalid
    - spec.successPolicy.rules[2].succeededCount Invalid
    - spec.successPolicy.rules[3].succeededIndexes Invalid
  - set: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: A}]}]}}
    gives: {/spec/podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: A, status: "True"}]}]}, /spec/podReplacementPolicy: Failed}
  - set: {podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure}}, podFailurePolicy: {rules: [{}, {action: FailIndex, onExitCodes: {containerName: z, operator: In, values: [1, 0, 1]}}]}}
    refused:
    - spec.podFailurePolicy.rules[0] Invalid
    - spec.podFailurePolicy.rules[0].action Required
    - spec.podFailurePolicy.rules[1].action Invalid
    - spec.podFailurePolicy.rules[1].onExitCodes.containerName Invalid
    - spec.podFailurePolicy.rules[1].onExitCodes.values Invalid
    - spec.podFailurePolicy.rules[1].onExitCodes.values[1] Invalid
    - spec.podFailurePolicy.rules[1].onExitCodes.values[2] Duplicate
    - spec.podReplacementPolicy NotSupported
    - spec.template.spec.restartPolicy Invalid
  - set: {}
    then: {completions: 2, template: {spec: {nodeSelector: {a: b}}}}
    refused:
    - spec.completions Invalid
    - spec.template Invalid
  - set: {suspend: true}
    then: {template: {spec: {nodeSelector: {a: b}}}}
  - set: {suspend: true}
    then: {template: {spec: {hostname: h}}}
    refused:
    - spec.template Invalid
  - set: {completionMode: Indexed, completions: 5}
    then: {completions: 2}
    refused:
    - spec.completions Invalid
  - set: {completionMode: Indexed, completions: 5}
    then: {completions: 2, parallelism: 2}
  - set: {managedBy: a.test/b}
    status: {active: 1, ready: 2, completedIndexes: "0", uncountedTerminatedPods: {failed: [a], succeeded: [a]}}
    refused:
    - status.completedIndexes Invalid
    - status.ready Invalid
    - status.uncountedTerminatedPods.failed[0] Duplicate
  - set: {managedBy: a.test/b}
    status: {active: 1, conditions: [{type: Complete, status: "True"}]}
    refused:
    - status.active Invalid
    - status.completionTime Required
    - status.conditions Invalid
    - status.startTime Required
  - set: {managedBy: a.test/b}
    status: {startTime: "2020-01-01T00:00:00Z", completionTime: "2020-01-01T00:00:00Z", conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}
  - set: {managedBy: a.test/b, completionMode: Indexed, completions: 5, backoffLimitPerIndex: 1}
    status: {completedIndexes: "0-2", failedIndexes: "2,4"}
    refused:
    - status.failedIndexes Invalid
- kind: batch/v1 CronJob
  base: {spec: {schedule: "@yearly", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: i}]}}}}}}
  at: /spec
  cases:
  - set: {}
    gives: {/spec/concurrencyPolicy: Allow, /spec/suspend: false, /spec/failedJobsHistoryLimit: 1, /spec/jobTemplate/spec/backoffLimit: null}
  - set: {schedule: null, concurrencyPolicy: x, startingDeadlineSeconds: -1}
    refused:
    - spec.concurrencyPolicy NotSupported
    - spec.schedule Required
    - spec.startingDeadlineSeconds Invalid
  - set: {schedule: "* * * * 7", timeZone: Local}
    refused:
    - spec.schedule Invalid
    - spec.timeZone Invalid
  - set: {schedule: "TZ=UTC @daily"}
    refused:
    - spec.schedule Invalid
  - set: {timeZone: europe/berlin}
    refused:
    - spec.timeZone Invalid
  - set: {timeZone: ""}
    refused:
    - spec.timeZone Invalid
  - set: {schedule: "?-3 +1,,2 */40 JAN-feb sat", timeZone: Europe/Berlin}
  - set: {jobTemplate: {spec: {manualSelector: true, selector: {}, template: {spec: {restartPolicy: null}}}}}
    refused:
    - spec.jobTemplate.spec.manualSelector NotSupported
    - spec.jobTemplate.spec.selector Invalid
    - spec.jobTemplate.spec.template.spec.restartPolicy Required
- kind: batch/v1beta1 CronJob
  base: {spec: {schedule: "@yearly", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: i}]}}}}}}
  at: /spec
  cases:
  - set: {}
    gives: {/spec/successfulJobsHistoryLimit: 3}
