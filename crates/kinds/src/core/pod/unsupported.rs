//! The fields of a pod that are accepted, but have no effect on Skerry's node. Each use earns a warning.

/// Paths from the pod's spec.
pub const IN_SPEC: &[&str] = &[
    "resourceClaims",
    "securityContext.appArmorProfile",
    "securityContext.seLinuxChangePolicy",
    "securityContext.seLinuxOptions",
    "securityContext.windowsOptions",
];

/// Paths from any container.
pub const IN_CONTAINER: &[&str] = &[
    "resources.claims",
    "securityContext.appArmorProfile",
    "securityContext.seLinuxOptions",
    "securityContext.windowsOptions",
];

/// The types of volume that the node cannot mount.
pub const VOLUMES: &[&str] = &[
    "awsElasticBlockStore",
    "azureDisk",
    "azureFile",
    "cephfs",
    "cinder",
    "csi",
    "fc",
    "flexVolume",
    "flocker",
    "gcePersistentDisk",
    "gitRepo",
    "glusterfs",
    "iscsi",
    "nfs",
    "photonPersistentDisk",
    "portworxVolume",
    "quobyte",
    "rbd",
    "scaleIO",
    "storageos",
    "vsphereVolume",
];
