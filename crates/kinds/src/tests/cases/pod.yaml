- kind: v1 Pod
  base: &pod {spec: {containers: [{name: a, image: "app:1"}], schedulerName: nobody, automountServiceAccountToken: false}}
  at: /spec
  cases:
  - set: {}
    gives: {/status: {phase: Pending, qosClass: BestEffort}}
  - set: {containers: []}
    refused:
    - spec.containers Required
  - set: {containers: [{name: a, image: i}, {name: a, image: " i"}], initContainers: [{name: a, image: i}]}
    refused:
    - spec.containers[1].image Invalid
    - spec.containers[1].name Duplicate
    - spec.initContainers[0].name Duplicate
  - set: {restartPolicy: Maybe, dnsPolicy: Other, hostname: A, subdomain: a.b, nodeName: A_, activeDeadlineSeconds: 0}
    refused:
    - spec.activeDeadlineSeconds Invalid
    - spec.dnsPolicy NotSupported
    - spec.hostname Invalid
    - spec.nodeName Invalid
    - spec.restartPolicy NotSupported
    - spec.subdomain Invalid
  - set: {dnsPolicy: None}
    refused:
    - spec.dnsConfig Required
  - set: {dnsConfig: {searches: [_a.b., ".", A], options: [{value: x}]}}
    refused:
    - spec.dnsConfig.options[0] Required
    - spec.dnsConfig.searches[2] Invalid
  - set: {volumes: [{name: a, image: {reference: a}}]}
    gives: {/spec/volumes: null}
  - set: {initContainers: [{name: i, image: i, restartPolicy: Never}]}
    gives: {/spec/initContainers/0/restartPolicy: null}
  - set: {dnsPolicy: None, dnsConfig: {searches: [_a.b., ".", A], options: [{value: x}]}}
    refused:
    - spec.dnsConfig.nameservers Required
  - set: {dnsConfig: {nameservers: [1.1.1.1, 1.1.1.2, 1.1.1.3, x]}, hostAliases: [{ip: x, hostnames: [A]}]}
    refused:
    - spec.dnsConfig.nameservers Invalid
    - spec.dnsConfig.nameservers[3] Invalid
    - spec.hostAliases[0].hostnames[0] Invalid
    - spec.hostAliases[0].ip Invalid
  - set: {nodeSelector: {a: b c}, readinessGates: [{conditionType: a b}], schedulingGates: [{name: a}, {name: a}, {name: a b}]}
    refused:
    - spec.nodeSelector Invalid
    - spec.readinessGates[0].conditionType Invalid
    - spec.schedulingGates[1] Duplicate
    - spec.schedulingGates[2] Invalid
  - set: {schedulingGates: [{name: a}], nodeName: b}
    refused:
    - spec.nodeName Forbidden
  - set: {ephemeralContainers: [{name: e, image: i, targetContainerName: z, ports: [{containerPort: 1}]}]}
    refused:
    - spec.ephemeralContainers Forbidden
    - spec.ephemeralContainers[0].ports Forbidden
    - spec.ephemeralContainers[0].targetContainerName NotFound
  - set: {initContainers: [{name: i, image: i, livenessProbe: {exec: {command: [x]}}}, {name: j, image: i, restartPolicy: Never}]}
    refused:
    - spec.initContainers[0].livenessProbe Forbidden
  - set: {initContainers: [{name: i, image: i, restartPolicy: Always, startupProbe: {grpc: {port: 1}}}]}
    gives: {/spec/initContainers/0/startupProbe: {failureThreshold: 3, grpc: {port: 1, service: ''}, periodSeconds: 10, successThreshold: 1, timeoutSeconds: 1}}
  - set: {hostNetwork: true, containers: [{name: a, image: i, ports: [{containerPort: 1, hostPort: 2}]}]}
    refused:
    - spec.containers[0].ports[0].hostPort Invalid
  - set: {hostNetwork: true, containers: [{name: a, image: i, ports: [{containerPort: 1}]}]}
    gives: {/spec/containers/0/ports: [{containerPort: 1, hostPort: 1, protocol: TCP}]}
  - set: {hostUsers: false, hostNetwork: true, hostPID: true, hostIPC: true, shareProcessNamespace: true}
    refused:
    - spec.HostIPC Forbidden
    - spec.HostPID Forbidden
    - spec.hostNetwork Forbidden
    - spec.securityContext.shareProcessNamespace Invalid
  - set: {securityContext: {runAsUser: -1, fsGroup: -1, supplementalGroups: [-1], fsGroupChangePolicy: x, supplementalGroupsPolicy: x, seLinuxChangePolicy: MountOption}}
    refused:
    - spec.securityContext.fsGroup Invalid
    - spec.securityContext.fsGroupChangePolicy NotSupported
    - spec.securityContext.runAsUser Invalid
    - spec.securityContext.seLinuxChangePolicy NotSupported
    - spec.securityContext.supplementalGroupsPolicy NotSupported
    - spec.securityContext.supplementalGroups[0] Invalid
  - set: {hostNetwork: true, securityContext: {sysctls: [{name: net.a, value: a}, {name: A, value: a}, {name: b, value: a}, {name: b, value: a}]}}
    refused:
    - spec.securityContext.sysctls[0].name Invalid
    - spec.securityContext.sysctls[1].name Invalid
    - spec.securityContext.sysctls[3].name Duplicate
  - set: {securityContext: {seccompProfile: {type: Localhost}, appArmorProfile: {type: Unconfined, localhostProfile: a}}}
    refused:
    - spec.securityContext.appArmorProfile.localhostProfile Invalid
    - spec.securityContext.seccompProfile.localhostProfile Required
  - set: {os: {name: windows}, hostPID: true, securityContext: {runAsUser: 1}}
    refused:
    - spec.hostPID Forbidden
    - spec.securityContext.runAsUser Forbidden
  - set: {os: {name: plan9}}
    refused:
    - spec.os NotSupported
  - set: {tolerations: [{value: a}, {key: a, operator: Exists, value: b}, {key: a, effect: x, tolerationSeconds: 1}, {key: a, operator: x}, {key: a, value: b c}]}
    refused:
    - spec.tolerations[0].operator Invalid
    - spec.tolerations[1].operator Invalid
    - spec.tolerations[2].effect Invalid
    - spec.tolerations[2].effect NotSupported
    - spec.tolerations[3].operator NotSupported
    - spec.tolerations[4].operator Invalid
  - set: {topologySpreadConstraints: [{maxSkew: 0}, {maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway, minDomains: 1, nodeTaintsPolicy: x, matchLabelKeys: [a]}, {maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway}]}
    refused:
    - spec.topologySpreadConstraints[0].maxSkew Invalid
    - spec.topologySpreadConstraints[0].topologyKey Required
    - spec.topologySpreadConstraints[0].whenUnsatisfiable NotSupported
    - spec.topologySpreadConstraints[1].matchLabelKeys Forbidden
    - spec.topologySpreadConstraints[1].minDomains Invalid
    - spec.topologySpreadConstraints[1].nodeTaintsPolicy NotSupported
    - spec.topologySpreadConstraints[1].{topologyKey, whenUnsatisfiable} Duplicate
  - set: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}, preferredDuringSchedulingIgnoredDuringExecution: [{weight: 0, preference: {matchExpressions: [{key: a, operator: Gt}, {key: a, operator: In}], matchFields: [{key: a, operator: Exists}]}}]}}}
    refused:
    - spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].preference.matchExpressions[0].values Required
    - spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].preference.matchExpressions[1].values Required
    - spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].preference.matchFields[0].key Invalid
    - spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].preference.matchFields[0].operator Invalid
    - spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].weight Invalid
    - spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms Required
  - set: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaces: [A], labelSelector: {matchExpressions: [{key: a, operator: x}]}}]}}}
    refused:
    - spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].labelSelector.matchExpressions[0].operator Invalid
    - spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].namespace Invalid
    - spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey Invalid
    - spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey Required
  - set: {resourceClaims: [{name: a}, {name: a, resourceClaimName: A}]}
    refused:
    - spec.resourceClaims[0] Invalid
    - spec.resourceClaims[1].name Duplicate
    - spec.resourceClaims[1].resourceClaimName Invalid
  - set: {resources: {limits: {cpu: 1, memory: 1Gi}}, containers: [{name: a, image: i, resources: {requests: {cpu: 0.1}}}]}
    gives: {/spec/resources: {limits: {cpu: '1', memory: 1Gi}, requests: {cpu: 100m, memory: 1Gi}}}
  - set: {resources: {requests: {cpu: 1}, limits: {cpu: 1}}, containers: [{name: a, image: i, resources: {limits: {cpu: 2}}}]}
    refused:
    - spec.resources.containers[0][cpu].limits Invalid
    - spec.resources.requests[cpu] Invalid
  - set: {resources: {limits: {ephemeral-storage: 1}}}
    refused:
    - spec.resources.limits[ephemeral-storage] NotSupported
  - set: {volumes: [{name: a}, {name: a}, {name: B}, {name: c, emptyDir: {}, hostPath: {path: /}}, {name: d, hostPath: {path: /.., type: x}}]}
    refused:
    - spec.volumes[1].name Duplicate
    - spec.volumes[2].name Invalid
    - spec.volumes[3].hostPath Forbidden
    - spec.volumes[4].hostPath.path Invalid
    - spec.volumes[4].hostPath.type NotSupported
  - set: {volumes: [{name: a, secret: {defaultMode: 512, items: [{path: ..a}, {key: a, path: /a, mode: -1}]}}, {name: b, configMap: {}}, {name: c, persistentVolumeClaim: {}}]}
    refused:
    - spec.volumes[0].secret.defaultMode Invalid
    - spec.volumes[0].secret.items[0].key Required
    - spec.volumes[0].secret.items[0].path Invalid
    - spec.volumes[0].secret.items[1].mode Invalid
    - spec.volumes[0].secret.items[1].path Invalid
    - spec.volumes[0].secret.secretName Required
    - spec.volumes[1].configMap.name Required
    - spec.volumes[2].persistentVolumeClaim.claimName Required
  - set: {volumes: [{name: a, downwardAPI: {items: [{path: a}, {fieldRef: {fieldPath: spec.nodeName}}, {path: c, resourceFieldRef: {resource: limits.cpu}}]}}]}
    refused:
    - spec.volumes[0].downwardAPI Required
    - spec.volumes[0].downwardAPI.fieldRef.fieldPath NotSupported
    - spec.volumes[0].downwardAPI.path Required
    - spec.volumes[0].downwardAPI.resourceFieldRef.containerName Required
  - set: {volumes: [{name: a, projected: {sources: [{serviceAccountToken: {expirationSeconds: 1}}, {secret: {name: s, items: [{key: a, path: a}]}, configMap: {items: [{key: a, path: a}]}}]}}]}
    refused:
    - spec.volumes[0].projected Invalid
    - spec.volumes[0].projected.path Required
    - spec.volumes[0].projected.sources[0].serviceAccountToken.expirationSeconds Invalid
    - spec.volumes[0].projected.sources[1] Forbidden
    - spec.volumes[0].projected.sources[1].configMap.name Required
  - set: {volumes: [{name: a, projected: {sources: [{serviceAccountToken: {path: t}}]}}, {name: b, hostPath: {path: /}}, {name: c, rbd: {monitors: [m], image: i}}]}
    gives: {/spec/volumes: [{name: a, projected: {defaultMode: 420, sources: [{serviceAccountToken: {expirationSeconds: 3600, path: t}}]}}, {hostPath: {path: /, type: ''}, name: b}, {name: c, rbd: {image: i, keyring: /etc/ceph/keyring, monitors: [m], pool: rbd, user: admin}}]}
  - set: {volumes: [{name: a, ephemeral: {}}, {name: b, ephemeral: {volumeClaimTemplate: {metadata: {name: x}, spec: {accessModes: [x]}}}}]}
    refused:
    - spec.volumes[0].ephemeral.volumeClaimTemplate Required
    - spec.volumes[1].ephemeral.volumeClaimTemplate.metadata.name Forbidden
    - spec.volumes[1].ephemeral.volumeClaimTemplate.spec.accessModes NotSupported
    - spec.volumes[1].ephemeral.volumeClaimTemplate.spec.resources[storage] Required
  - set: {volumes: [{name: a, nfs: {path: a}}, {name: b, iscsi: {iqn: x, lun: 256}}, {name: c, fc: {}}, {name: d, flocker: {}}, {name: e, csi: {}}, {name: f, gcePersistentDisk: {partition: 256}}]}
    refused:
    - spec.volumes[0].nfs.path Invalid
    - spec.volumes[0].nfs.server Required
    - spec.volumes[1].iscsi.iqn Invalid
    - spec.volumes[1].iscsi.lun Invalid
    - spec.volumes[1].iscsi.targetPortal Required
    - spec.volumes[2].fc.targetWWNs Required
    - spec.volumes[3].flocker Required
    - spec.volumes[4].csi.driver Invalid
    - spec.volumes[4].csi.driver Required
    - spec.volumes[5].persistentDisk.partition Invalid
    - spec.volumes[5].persistentDisk.pdName Required
  - set: {volumes: [{name: a, azureDisk: {}}, {name: b, quobyte: {}}, {name: c, cephfs: {}}, {name: d, scaleIO: {}}, {name: e, cinder: {secretRef: {}}}, {name: f, image: {reference: a}}]}
    refused:
    - spec.volumes[0].azureDisk.diskName Required
    - spec.volumes[0].azureDisk.diskURI NotSupported
    - spec.volumes[0].azureDisk.diskURI Required
    - spec.volumes[1].quobyte.registry Required
    - spec.volumes[1].quobyte.volume Required
    - spec.volumes[2].cephfs.monitors Required
    - spec.volumes[3].scaleIO.gateway Required
    - spec.volumes[3].scaleIO.system Required
    - spec.volumes[3].scaleIO.volumeName Required
    - spec.volumes[4].cinder.secretRef.name Required
    - spec.volumes[4].cinder.volumeID Required
  - set: {volumes: [{name: v}], containers: [{name: a, image: i, volumeMounts: [{name: v, mountPath: /a, subPath: ../a, mountPropagation: Bidirectional}, {name: v, mountPath: /a, recursiveReadOnly: Enabled}, {}]}]}
    refused:
    - spec.containers[0].volumeMounts.mountPropagation Forbidden
    - spec.containers[0].volumeMounts.recursiveReadOnly Forbidden
    - spec.containers[0].volumeMounts.subPath Invalid
    - spec.containers[0].volumeMounts[1].mountPath Invalid
    - spec.containers[0].volumeMounts[2].mountPath Required
    - spec.containers[0].volumeMounts[2].name NotFound
    - spec.containers[0].volumeMounts[2].name Required
  - set: {volumes: [{name: v}], containers: [{name: a, image: i, volumeDevices: [{name: v, devicePath: /..}, {name: w}]}]}
    refused:
    - spec.containers[0].volumeDevices[0].devicePath Invalid
    - spec.containers[0].volumeDevices[0].name Invalid
    - spec.containers[0].volumeDevices[1].devicePath Required
    - spec.containers[0].volumeDevices[1].name NotFound
  - set: {}
    then: {hostname: h}
    refused:
    - spec Forbidden
  - set: {}
    then: {containers: [{name: a, image: "app:2"}], activeDeadlineSeconds: 5}
  - set: {}
    then: {containers: [{name: a, image: "app:1"}, {name: b, image: i}]}
    refused:
    - spec.containers Forbidden
  - set: {activeDeadlineSeconds: 5}
    then: {activeDeadlineSeconds: 6}
    refused:
    - spec.activeDeadlineSeconds Invalid
  - set: {tolerations: [{key: a}]}
    then: {tolerations: [{key: b}]}
    refused:
    - spec.tolerations Forbidden
  - set: {schedulingGates: [{name: a}]}
    then: {schedulingGates: [{name: b}], nodeSelector: {a: b}}
    refused:
    - spec.schedulingGates[0].name Forbidden
  - set: {schedulingGates: [{name: a}], nodeSelector: {a: b}}
    then: {schedulingGates: null, nodeSelector: {a: c}}
    refused:
    - spec.nodeSelector Invalid
- kind: v1 Pod
  base: *pod
  at: /spec/containers/0
  cases:
  - set: {name: "", image: "", imagePullPolicy: x, terminationMessagePolicy: x, restartPolicy: Always}
    refused:
    - spec.containers[0].image Required
    - spec.containers[0].imagePullPolicy NotSupported
    - spec.containers[0].name Required
    - spec.containers[0].terminationMessagePolicy NotSupported
  - set: {ports: [{}, {containerPort: 70000, name: "1", protocol: x}, {containerPort: 1, hostPort: 1, name: a}, {containerPort: 2, hostPort: 1, name: a}]}
    refused:
    - spec.containers[0].ports[0].containerPort Required
    - spec.containers[0].ports[1].containerPort Invalid
    - spec.containers[0].ports[1].name Invalid
    - spec.containers[0].ports[1].protocol NotSupported
    - spec.containers[0].ports[3].hostPort Duplicate
    - spec.containers[0].ports[3].name Duplicate
  - set: {env: [{}, {name: a=b}, {name: "1 a", valueFrom: {}}, {name: a, value: b, valueFrom: {secretKeyRef: {}}}], envFrom: [{}, {configMapRef: {}}]}
    refused:
    - spec.containers[0].envFrom Invalid
    - spec.containers[0].envFrom[1].configMapRef.name Required
    - spec.containers[0].env[0].name Required
    - spec.containers[0].env[1].name Invalid
    - spec.containers[0].env[2].valueFrom Invalid
    - spec.containers[0].env[3].valueFrom Invalid
    - spec.containers[0].env[3].valueFrom.secretKeyRef.key Required
    - spec.containers[0].env[3].valueFrom.secretKeyRef.name Invalid
  - set: {env: [{name: a, valueFrom: {fieldRef: {fieldPath: x}}}, {name: b, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}, {name: c, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a b']"}}}]}
    refused:
    - spec.containers[0].env[0].valueFrom.fieldRef.fieldPath Invalid
    - spec.containers[0].env[1].valueFrom.fieldRef.fieldPath NotSupported
    - spec.containers[0].env[2].valueFrom.fieldRef Invalid
  - set: {env: [{name: a, valueFrom: {resourceFieldRef: {resource: x}}}, {name: b, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 2}}}]}
    refused:
    - spec.containers[0].env[0].valueFrom.resourceFieldRef.resource NotSupported
    - spec.containers[0].env[1].valueFrom.resourceFieldRef.divisor Invalid
  - set: {livenessProbe: {}, readinessProbe: {exec: {}, tcpSocket: {port: 1}, terminationGracePeriodSeconds: 1}, startupProbe: {httpGet: {scheme: x, httpHeaders: [{name: a b}]}, successThreshold: 2, periodSeconds: -1}}
    refused:
    - spec.containers[0].livenessProbe Required
    - spec.containers[0].readinessProbe.exec.command Required
    - spec.containers[0].readinessProbe.tcpSocket Forbidden
    - spec.containers[0].readinessProbe.terminationGracePeriodSeconds Invalid
    - spec.containers[0].startupProbe.httpGet.httpHeaders Invalid
    - spec.containers[0].startupProbe.httpGet.port Invalid
    - spec.containers[0].startupProbe.httpGet.scheme NotSupported
    - spec.containers[0].startupProbe.periodSeconds Invalid
    - spec.containers[0].startupProbe.successThreshold Invalid
  - set: {lifecycle: {postStart: {}, preStop: {sleep: {seconds: 31}}}}
    refused:
    - spec.containers[0].lifecycle.postStart Required
    - spec.containers[0].lifecycle.preStop.sleep Invalid
  - set: {resources: {requests: {cpu: 2, gpu: 1}, limits: {cpu: 1, memory: -1}, claims: [{name: a}]}}
    refused:
    - spec.containers[0].resources.claims[0] NotFound
    - spec.containers[0].resources.limits[memory] Invalid
    - spec.containers[0].resources.requests Invalid
    - spec.containers[0].resources.requests[gpu] Invalid
    - spec.containers[0].resources.requests[memory] Invalid
  - set: {resources: {requests: {a.test/b: 0.5, hugepages-2Mi: 3Mi}}}
    refused:
    - spec.containers[0].resources Forbidden
    - spec.containers[0].resources.limits Required
    - spec.containers[0].resources.requests[a.test/b] Invalid
    - spec.containers[0].resources.requests[hugepages-2Mi] Invalid
  - set: {resources: {limits: {cpu: "0.0001", memory: 1024Mi}}}
    gives: {/spec/containers/0/resources: {limits: {cpu: 1m, memory: 1Gi}, requests: {cpu: 1m, memory: 1Gi}}}
  - set: {resources: {limits: {cpu: 1, memory: 1Gi}}}
    gives: {/status/qosClass: Guaranteed}
  - set: {resources: {limits: {cpu: 1}}}
    gives: {/status/qosClass: Burstable}
  - set: {resizePolicy: [{resourceName: cpu, restartPolicy: x}, {resourceName: cpu}]}
    refused:
    - spec.containers[0].resizePolicy NotSupported
    - spec.containers[0].resizePolicy Required
    - spec.containers[0].resizePolicy[1] Duplicate
  - set: {securityContext: {runAsGroup: -1, procMount: Unmasked, allowPrivilegeEscalation: false, capabilities: {add: [CAP_SYS_ADMIN]}, seccompProfile: {}}}
    refused:
    - spec.containers[0].securityContext Invalid
    - spec.containers[0].securityContext.procMount Invalid
    - spec.containers[0].securityContext.runAsGroup Invalid
    - spec.containers[0].securityContext.seccompProfile.type Required
- kind: v1 Pod
  base: *pod
  cases:
  - set: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: x, container.apparmor.security.beta.kubernetes.io/z: x, seccomp.security.alpha.kubernetes.io/pod: x}}}
    refused:
    - metadata.annotations.seccomp.security.alpha.kubernetes.io/pod Invalid
    - metadata.annotations[container.apparmor.security.beta.kubernetes.io/z] Invalid
    - metadata.annotations[controller.kubernetes.io/pod-deletion-cost] Invalid
  - set: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/a: unconfined}}}
    gives: {/spec/containers/0/securityContext: {appArmorProfile: {type: Unconfined}}}
  - set: {metadata: {labels: {a: b}}, spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k, labelSelector: {}, matchLabelKeys: [a, c]}]}}}}
    gives: {/spec/affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchExpressions: [{key: a, operator: In, values: [b]}]}, matchLabelKeys: [a, c], topologyKey: k}]}}}
  - set: {}
    status: {podIP: 10.0.0.1, qosClass: null}
    gives: {/status: {phase: Pending, podIP: 10.0.0.1, podIPs: [{ip: 10.0.0.1}], qosClass: BestEffort}}
  - set: {}
    status: {podIPs: [{ip: x}], hostIP: 10.0.0.1, hostIPs: [{ip: 10.0.0.2}], qosClass: Burstable, conditions: [{type: a b}]}
    refused:
    - status.conditions[0].Type Invalid
    - status.hostIPs[0].ip Invalid
    - status.podIPs[0] Invalid
    - status.qosClass Invalid
