use serde_json::{Value, json};

use super::apply;

fn applied(instancetype: &Value, preference: &Value, spec: Value) -> Result<Value, String> {
    let mut instance = json!({"spec": spec});
    apply(instancetype, preference, &mut instance).map(|()| instance["spec"].take())
}

fn sized(cpus: u32) -> Value {
    json!({"cpu": {"guest": cpus}, "memory": {"guest": "1Gi", "overcommitPercent": 25}})
}

#[test]
fn cpus_are_laid_out_as_preferred() {
    let cases = [
        (json!({}), [8, 1, 1]),
        (json!({"preferredCPUTopology": "preferCores"}), [1, 8, 1]),
        (json!({"preferredCPUTopology": "threads"}), [1, 1, 8]),
        (json!({"preferredCPUTopology": "spread"}), [4, 2, 1]),
        (json!({"preferredCPUTopology": "spread", "spreadOptions": {"across": "SocketsCoresThreads"}}), [2, 2, 2]),
    ];
    for (cpu, [sockets, cores, threads]) in cases {
        let spec = applied(&sized(8), &json!({"cpu": cpu}), json!({})).unwrap();
        assert_eq!(spec["domain"]["cpu"], json!({"sockets": sockets, "cores": cores, "threads": threads}));
        assert_eq!(spec["domain"]["resources"]["requests"]["memory"], "768Mi");
    }
}

#[test]
fn disagreements_are_named() {
    let cases = [
        (json!({}), json!({"domain": {"cpu": {"cores": 2}}}), "spec.template.spec.domain.cpu.cores"),
        (json!({"cpu": {"preferredCPUTopology": "spread"}}), json!({}), "3 vCPUs cannot be spread"),
        (json!({"requirements": {"cpu": {"guest": 4}}}), json!({}), "has 3 of cpu"),
        (json!({"requirements": {"memory": {"guest": "2Gi"}}}), json!({}), "requires 2Gi"),
    ];
    for (preference, spec, part) in cases {
        let message = applied(&sized(3), &preference, spec).unwrap_err();
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_preference_fills_only_what_is_unset() {
    let preference = json!({
        "devices": {"preferredDiskBus": "virtio", "preferredCdromBus": "scsi", "preferredInterfaceModel": "e1000"},
        "firmware": {"preferredUseEfi": true},
        "machine": {"preferredMachineType": "q35"},
        "clock": {"preferredClockOffset": {"utc": {}}},
        "preferredTerminationGracePeriodSeconds": 5,
    });
    let own = json!({"name": "own", "disk": {"bus": "sata"}});
    let devices = json!({"disks": [own, {"name": "cd", "cdrom": {}}]});
    let domain = json!({"devices": devices, "clock": {"timezone": "Europe/Oslo"}, "machine": {"type": ""}});
    let volumes = json!([{"name": "own"}, {"name": "cd"}, {"name": "bare"}]);
    let spec = json!({"domain": domain, "volumes": volumes, "terminationGracePeriodSeconds": 0});
    assert_eq!(applied(&Value::Null, &Value::Null, spec.clone()).unwrap(), spec);

    let spec = applied(&Value::Null, &preference, spec).unwrap();
    let expected = json!({
        "devices": {
            "disks": [own, {"name": "cd", "cdrom": {"bus": "scsi"}}, {"name": "bare", "disk": {"bus": "virtio"}}],
            "interfaces": [{"name": "default", "model": "e1000", "bridge": {}}],
        },
        "clock": {"timezone": "Europe/Oslo"},
        "machine": {"type": "q35"},
        "firmware": {"bootloader": {"efi": {"secureBoot": false}}},
    });
    assert_eq!(spec["domain"], expected);
    assert_eq!(spec["terminationGracePeriodSeconds"], 0);
}
