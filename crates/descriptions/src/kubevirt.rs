//! Text for KubeVirt's kinds and their main fields, in every version.

pub const PACKAGE: &str = "io.kubevirt.";
/// The kind that reaches every Kubernetes type that KubeVirt's kinds use.
pub const LENDER: &str = "io.k8s.api.core.v1.Pod";

pub fn kind(short_name: &str) -> Option<&'static str> {
    Some(match short_name {
        "VirtualMachine" => "A guest that can be stopped and started. While it runs, it has an instance of its name.",
        "VirtualMachineInstance" => "One run of a guest, in a pod of its own. Its spec cannot be changed.",
        "VirtualMachineInstanceMigration" => "Moves a running instance to another node. Deleting it calls that off.",
        "VirtualMachineInstancePreset" => "Hardware that new instances are given if their labels match.",
        "VirtualMachineInstanceReplicaSet" => "Keeps a number of like instances running.",
        "VirtualMachineInstancetype" => "Processors and memory for the machines of a namespace that name it.",
        "VirtualMachineClusterInstancetype" => "Processors and memory for any machine that names it.",
        "VirtualMachinePreference" => "Defaults for the machines of a namespace that name it.",
        "VirtualMachineClusterPreference" => "Defaults for any machine that names it.",
        _ => return None,
    })
}

pub fn field(short_name: &str, field: &str) -> Option<&'static str> {
    Some(match (short_name.trim_start_matches("VirtualMachine"), field) {
        (_, "spec") => "What is wanted.",
        (_, "status") if kind(short_name).is_some() => "What was last observed.",
        (_, "template") => "What new instances are made from.",
        ("Spec", "running") => "Whether the guest should run. Excludes runStrategy.",
        ("Spec", "runStrategy") => "When the guest runs: Always, Halted, Manual, Once or RerunOnFailure.",
        ("Spec", "instancetype") => "Names the instancetype that decides the processors and the memory.",
        ("Spec", "preference") => "Names the preference that fills the template's gaps.",
        ("InstanceSpec", "domain") => "The virtual hardware.",
        ("InstanceSpec", "evictionStrategy") => "On eviction: None, LiveMigrate, LiveMigrateIfPossible or External.",
        ("InstanceSpec", "networks") => "The networks that interfaces join: the pod network, or none.",
        ("InstanceSpec", "volumes") => "Where the content of the disks comes from.",
        ("InstanceSpec", "livenessProbe") => "A check whose failure ends the instance.",
        ("InstanceSpec", "readinessProbe") => "A check that decides whether Services send traffic to the guest.",
        ("InstanceSpec", "terminationGracePeriodSeconds") => "How long the guest has to power off. 30 by default.",
        ("InstanceMigrationSpec", "addedNodeSelector") => "Labels that the new node must have, beside the instance's.",
        ("InstanceMigrationSpec", "vmiName") => "The instance to move.",
        ("InstancePresetSpec", "domain") => "The hardware that matching instances get where they name none.",
        ("InstancePresetSpec", "selector") => "The labels of the instances that it applies to.",
        ("InstanceReplicaSetSpec", "paused") => "Suspends scaling.",
        ("InstanceReplicaSetSpec", "replicas") => "How many instances there should be. 1 by default.",
        ("InstanceReplicaSetSpec", "selector") => "The labels of its instances, which the template must have.",
        ("DomainSpec", "clock") => "The offset of the guest's clock, and its timers.",
        ("DomainSpec", "cpu") => "The number, the layout and the model of the processors.",
        ("DomainSpec", "devices") => "Disks, network interfaces and other devices.",
        ("DomainSpec", "features") => "Switches of the platform, such as ACPI and SMM.",
        ("DomainSpec", "firmware") => "How the guest boots, and the identity that it sees.",
        ("DomainSpec", "machine") => "The chipset. q35 by default.",
        ("DomainSpec", "memory") => "The memory that the guest sees. By default, what is requested.",
        ("DomainSpec", "resources") => "The requests and limits of the instance's pod, before QEMU's overhead.",
        ("Devices", "disks") => "Disks and CD-ROM drives, each with its volume.",
        ("Devices", "interfaces") => "Network interfaces, each named as its network is.",
        ("Disk", "volumeName") => "The volume that holds the disk's content.",
        ("Volume", "cloudInitConfigDrive" | "cloudInitNoCloud") => "A disk from which cloud-init reads its data.",
        ("Volume", "containerDisk" | "registryDisk") => "A disk in a container image. Writes end with the instance.",
        ("Volume", "emptyDisk") => "A blank disk that ends with the instance.",
        ("Volume", "ephemeral") => "A claim's disk, with writes that end with the instance.",
        ("Volume", "persistentVolumeClaim") => "The file disk.img on a claim, which keeps what is written.",
        _ => return None,
    })
}
