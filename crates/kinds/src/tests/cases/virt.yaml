- kind: kubevirt.io/v1 VirtualMachineInstance
  base: {spec: {domain: {resources: {requests: {memory: 64M}}}}}
  at: /spec
  cases:
  - set: {}
    gives:
      /metadata/finalizers: [kubevirt.io/foregroundDeleteVirtualMachine]
      /spec/networks: [{name: default, pod: {}}]
      /spec/domain:
        cpu: {sockets: 1, cores: 1, threads: 1, model: host-model}
        devices: {interfaces: [{name: default, bridge: {}}]}
        features: {acpi: {enabled: true}}
        machine: {type: q35}
        memory: {guest: 64M}
        resources: {requests: {memory: 64M}}
  - set: {domain: {resources: {requests: {cpu: 1, memory: null}, limits: {cpu: 2500m, memory: 1Gi}}}}
    gives: {/spec/domain/cpu/sockets: 3, /spec/domain/memory/guest: 1Gi, /spec/domain/resources/requests/memory: 1Gi}
  - set: {domain: {cpu: {cores: 2}, resources: {requests: {cpu: 2}}}}
    gives: {/spec/domain/cpu/sockets: 1, /spec/domain/cpu/cores: 2}
  - set:
      domain: {devices: {autoattachPodInterface: false, disks: [{name: b, cdrom: {}}], watchdog: {name: w}}}
      volumes: [{name: a, emptyDisk: {capacity: 1Gi}}, {name: b, configMap: {name: c}}]
    gives:
      /spec/networks: null
      /spec/domain/devices/watchdog/i6300esb/action: reset
      /spec/domain/devices/disks: [{name: b, cdrom: {bus: sata, readonly: true, tray: closed}}, {name: a, disk: {bus: sata}}]
  - set: {}
    then: {domain: {cpu: null, machine: null}}
    gives: {/spec/domain/machine/type: q35}
  - set: {}
    then: {hostname: other}
    refused: [spec Forbidden]
  - set: {domain: {resources: null}}
    refused: [spec.domain.resources.requests.memory Required]
  - set: {domain: {resources: {requests: {memory: 64}}}, hostname: a.b, startStrategy: Later}
    refused: [spec.domain.resources.requests.memory Invalid, spec.hostname Invalid, spec.startStrategy NotSupported]
  - set: {domain: {memory: {guest: 2G}, resources: {requests: {cpu: 2}, limits: {cpu: 1, memory: 1G, example.com/gpu: 1}}}}
    refused:
    - spec.domain.memory.guest Invalid
    - spec.domain.resources.limits[example.com/gpu] Forbidden
    - spec.domain.resources.requests.cpu Invalid
  - set: {domain: {cpu: {cores: 16, sockets: 16, model: "max,x=y"}, machine: {type: microvm}, firmware: {uuid: x}}}
    refused:
    - spec.domain.cpu Forbidden
    - spec.domain.cpu.model Invalid
    - spec.domain.firmware.uuid Invalid
    - spec.domain.machine.type Invalid
  - set: {domain: {firmware: {bootloader: {efi: {}}, kernelBoot: {container: {image: i, kernelPath: /../k}}}}}
    refused:
    - spec.domain.firmware.bootloader.efi.secureBoot Forbidden
    - spec.domain.firmware.kernelBoot.container.kernelPath Invalid
  - set: {domain: {firmware: {bootloader: {efi: {}}}, features: {smm: {}}}}
  - set:
      domain:
        devices:
          disks:
          - {name: a, bootOrder: 1, disk: {bus: ide}, cdrom: {bus: virtio}}
          - {name: a, bootOrder: 0, serial: "x,y"}
          - {name: lost, disk: {readonly: true}}
          interfaces: [{name: default, bootOrder: 1}]
      networks: [{name: default, pod: {}}]
      volumes: [{name: a, containerDisk: {}, secret: {secretName: s}}, {name: b}]
    refused:
    - spec.domain.devices.disks[0] Forbidden
    - spec.domain.devices.disks[0].cdrom.bus NotSupported
    - spec.domain.devices.disks[0].disk.bus NotSupported
    - spec.domain.devices.disks[1].bootOrder Invalid
    - spec.domain.devices.disks[1].name Duplicate
    - spec.domain.devices.disks[1].serial Invalid
    - spec.domain.devices.disks[2].disk.bus Invalid
    - spec.domain.devices.disks[2].name NotFound
    - spec.domain.devices.interfaces[0].bootOrder Duplicate
    - spec.volumes[0] Forbidden
    - spec.volumes[0].containerDisk.image Required
    - spec.volumes[1] Required
  - set: {volumes: [{name: a, cloudInitNoCloud: {userData: a, userDataBase64: "!"}}, {name: b, cloudInitConfigDrive: {}}]}
    refused:
    - spec.volumes Forbidden
    - spec.volumes[0].cloudInitNoCloud Forbidden
    - spec.volumes[0].cloudInitNoCloud.userDataBase64 Invalid
    - spec.volumes[1].cloudInitConfigDrive Required
  - set:
      domain: {devices: {interfaces: [{name: a, macAddress: "01:00:00:00:00:01", ports: [{port: 0, protocol: SCTP}]}]}}
      networks: [{name: a, pod: {vmNetworkCIDR: 10.0.0.0/31}}, {name: b, pod: {}}]
    refused:
    - spec.domain.devices.interfaces[0].macAddress Invalid
    - spec.domain.devices.interfaces[0].ports[0].port Invalid
    - spec.domain.devices.interfaces[0].ports[0].protocol NotSupported
    - spec.networks[0].pod.vmNetworkCIDR Invalid
    - spec.networks[1].name Invalid
    - spec.networks[1].pod Forbidden
  - set: {volumes: [{name: a, persistentVolumeClaim: {claimName: c, readOnly: true}}]}
    refused: ["spec.domain.devices.disks[0].disk.bus Invalid"]
  - set: {readinessProbe: {}, livenessProbe: {tcpSocket: {port: 22}, successThreshold: 2}}
    refused: [spec.livenessProbe.successThreshold Invalid, spec.readinessProbe Required]
  - set:
      domain:
        cpu: {dedicatedCpuPlacement: true}
        memory: {hugepages: {pageSize: 2Mi}}
        devices: {gpus: [{name: g}], tpm: {}, interfaces: [{name: a, sriov: {}}]}
      networks: [{name: a, multus: {networkName: m}}]
      volumes: [{name: a, dataVolume: {name: d}}, {name: b, hostDisk: {path: /a, type: Disk}}]
      readinessProbe: {exec: {command: ["true"]}}
    refused:
    - spec.domain.cpu.dedicatedCpuPlacement Forbidden
    - spec.domain.devices.gpus Forbidden
    - spec.domain.devices.interfaces[0].sriov Forbidden
    - spec.domain.devices.tpm Forbidden
    - spec.domain.memory.hugepages Forbidden
    - spec.networks[0].multus Forbidden
    - spec.readinessProbe.exec Forbidden
    - spec.volumes[0].dataVolume Forbidden
    - spec.volumes[1].hostDisk Forbidden
  - set: {domain: {cpu: {dedicatedCpuPlacement: false}, devices: {tpm: {enabled: false}}}}
- kind: kubevirt.io/v1alpha2 VirtualMachineInstance
  base: {spec: {domain: {machine: {type: ""}, resources: {requests: {memory: 64M}}}, volumes: [{name: v, registryDisk: {image: i}}]}}
  at: /spec/domain
  cases:
  - set: {devices: {disks: [{name: d, volumeName: v, disk: {bus: ide}}]}}
    then: {}
    gives:
      /metadata/annotations: null
      /metadata/finalizers: [foregroundDeleteVirtualMachine]
      /spec/domain/cpu: {cores: 1, model: host-model}
      /spec/domain/devices/disks: [{name: d, volumeName: v, disk: {bus: ide}}]
      /spec/volumes: [{name: v, registryDisk: {image: i}}]
  - set: {devices: {disks: [{name: d, volumeName: lost}, {name: f, volumeName: v, floppy: {}}]}}
    refused: ["spec.domain.devices.disks[0].volumeName NotFound", "spec.domain.devices.disks[1].floppy Forbidden"]
- kind: kubevirt.io/v1 VirtualMachine
  base: {spec: {runStrategy: Halted, template: {spec: {domain: {devices: {}}}}}}
  at: /spec
  cases:
  - set: {instancetype: {name: small, kind: virtualmachineinstancetypes}}
    gives: {/spec/template: {spec: {domain: {devices: {}}}}, /status: {}}
  - set: {runStrategy: null, template: null}
    refused: [spec.runStrategy Required, spec.template Required]
  - set: {running: false, runStrategy: Sometimes, dataVolumeTemplates: [{}]}
    refused: [spec.dataVolumeTemplates Forbidden, spec.runStrategy NotSupported, spec.running Forbidden]
  - set:
      instancetype: {name: small}
      preference: {kind: Pod, inferFromVolume: a}
      template: {metadata: {annotations: {hooks.kubevirt.io/hookSidecars: "[]"}}, spec: {domain: {cpu: {cores: 1}, memory: {guest: 1G}}}}
    refused:
    - spec.preference.inferFromVolume Forbidden
    - spec.preference.kind NotSupported
    - spec.template.metadata.annotations[hooks.kubevirt.io/hookSidecars] Forbidden
    - spec.template.spec.domain.cpu.cores Forbidden
    - spec.template.spec.domain.memory.guest Forbidden
- kind: kubevirt.io/v1 VirtualMachineInstanceReplicaSet
  base: {spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}}
  at: /spec
  cases:
  - set: {}
    gives: {/spec/replicas: 1}
  - set: {replicas: 0}
    gives: {/spec/replicas: 0}
  - set: {replicas: -1, selector: {matchLabels: {a: c}}}
    refused: [spec.replicas Invalid, spec.template.metadata.labels Invalid]
- kind: kubevirt.io/v1 VirtualMachineInstancePreset
  base: {spec: {}}
  at: /spec
  cases:
  - set: {selector: {}}
  - set: {domain: {cpu: {numa: {}}}}
    refused: [spec.domain.cpu.numa Forbidden, spec.selector Required]
- kind: instancetype.kubevirt.io/v1beta1 VirtualMachineClusterInstancetype
  base: {spec: {}}
  at: /spec
  cases:
  - set: {cpu: {guest: 2}, memory: {guest: 1Gi}}
  - set: {gpus: [{name: g}]}
    refused: [spec.cpu.guest Required, spec.gpus Forbidden, spec.memory.guest Required]
- kind: instancetype.kubevirt.io/v1beta1 VirtualMachinePreference
  base: {spec: {}}
  at: /spec
  cases:
  - set: {devices: {preferredDiskBus: virtio}}
  - set: {devices: {preferredDiskBus: usb, preferredTPM: {}}}
    refused: [spec.devices.preferredDiskBus NotSupported, spec.devices.preferredTPM Forbidden]
- kind: kubevirt.io/v1 VirtualMachineInstanceMigration
  base: {spec: {vmiName: a}}
  at: /spec
  cases:
  - set: {addedNodeSelector: {zone: b}}
    gives:
      /metadata/finalizers: [kubevirt.io/migrationJobFinalize]
      /metadata/labels: {kubevirt.io/vmi-name: a}
  - set: {vmiName: null, priority: urgent}
    refused: [spec.priority NotSupported, spec.vmiName Required]
  - set: {receive: {migrationID: a}}
    refused: [spec.receive Forbidden]
