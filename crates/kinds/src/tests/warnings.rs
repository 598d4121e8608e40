//! What is accepted but has no effect says so.

use super::{Endpoint, parse};
use crate::Change;

#[test]
fn warnings_name_their_fields() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("v1 Pod", "{spec: {containers: [{name: a}]}}", &[]),
        ("v1 Pod", "{spec: {resources: {}, containers: [{securityContext: {seLinuxOptions: {}}}]}}", &[]),
        (
            "v1 Pod",
            "{spec: {volumes: [{nfs: {}}],
              containers: [{securityContext: {seLinuxOptions: {level: s0}}, env: [{name: a}, {name: a, valueFrom: {fileKeyRef: {}}}]}]}}",
            &[
                "spec.volumes[0].nfs",
                "spec.containers[0].env[1].valueFrom.fileKeyRef",
                "spec.containers[0].securityContext.seLinuxOptions",
                "spec.containers[0].env[1]",
            ],
        ),
        (
            "apps/v1 Deployment",
            "{spec: {template: {spec: {nodeSelector: {beta.kubernetes.io/os: linux}}}}}",
            &["spec.template.spec.nodeSelector[beta.kubernetes.io/os]"],
        ),
        ("v1 Pod", "{spec: {hostNetwork: true, hostUsers: true, containers: [{ports: [{containerPort: 1}]}]}}", &[]),
        ("v1 PersistentVolume", "{spec: {local: {path: /a}}}", &[]),
        ("v1 PersistentVolume", "{spec: {nfs: {}, volumeMode: Block}}", &["spec.volumeMode", "spec.nfs"]),
        ("storage.k8s.io/v1 StorageClass", "{provisioner: skerry.dev/local}", &[]),
        ("storage.k8s.io/v1 StorageClass", "{provisioner: example.com/far}", &["provisioner"]),
        ("kubevirt.io/v1 VirtualMachineInstance", "{spec: {domain: {cpu: {cores: 2}}}}", &[]),
        ("kubevirt.io/v1 VirtualMachineInstance", "{spec: {domain: {resources: {overcommitGuestOverhead: true}}}}", &[]),
        (
            "kubevirt.io/v1 VirtualMachine",
            "{spec: {template: {spec: {evictionStrategy: LiveMigrate, domain: {devices: {disks: [{}, {io: native}]}}}}}}",
            &["spec.template.spec.domain.devices.disks.io"],
        ),
        (
            "kubevirt.io/v1 VirtualMachineInstancePreset",
            "{spec: {domain: {cpu: {cores: 2}, devices: {}, memory: {guest: 1G}}}}",
            &["spec.domain.memory.guest", "VirtualMachineInstancePreset"],
        ),
        ("argoproj.io/v1alpha1 Application", "{spec: {source: {directory: {jsonnet: {}}}}}", &[]),
        (
            "argoproj.io/v1alpha1 Application",
            "{spec: {sources: [{}, {plugin: {}, directory: {jsonnet: {libs: [a]}}}], sourceHydrator: {}}}",
            &["spec.sources.plugin", "spec.sources.directory.jsonnet.libs", "spec.sourceHydrator"],
        ),
        ("argoproj.io/v1alpha1 AppProject", "{spec: {roles: [], syncWindows: [{}], orphanedResources: {}}}", &[]),
        (
            "argoproj.io/v1alpha1 AppProject",
            "{spec: {roles: [{}], signatureKeys: [{}], sourceIntegrity: {}, destinationServiceAccounts: [{}]}}",
            &["spec.roles", "spec.signatureKeys", "spec.sourceIntegrity", "spec.destinationServiceAccounts"],
        ),
        ("v1 Service", "{spec: {}}", &[]),
        ("v1 Service", "{spec: {type: NodePort, sessionAffinity: ClientIP}}", &[]),
        ("v1 Service", "{spec: {type: LoadBalancer, loadBalancerIP: 192.0.2.1}}", &["spec.loadBalancerIP"]),
        ("networking.k8s.io/v1 Ingress", "{spec: {tls: [{}], defaultBackend: {resource: {name: a}}}}", &["spec"]),
        ("networking.k8s.io/v1 Ingress", "{spec: {defaultBackend: {resource: {name: a}}, ingressClassName: other}}", &[]),
    ];
    for (kind, object, want) in cases {
        let endpoint = Endpoint::of(kind);
        let new = endpoint.decode(parse(object));
        let warnings =
            endpoint.version.strategy.warnings(Change { new: &new, old: None, api_version: &endpoint.api_version });
        let fields: Vec<_> = warnings.iter().map(|warning| warning.split_once(": ").unwrap().0).collect();
        assert_eq!(fields, *want, "{object}");
    }
}
