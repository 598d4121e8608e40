//! The types from which all others can be reached.

use k8s_openapi::api::{
    admissionregistration, apps, authentication, authorization, autoscaling, batch, certificates, coordination, core,
    discovery, events, networking, node, policy, rbac, resource, scheduling, storage,
};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions;
use k8s_openapi::apimachinery::pkg::apis::meta;
use k8s_openapi::apimachinery::pkg::util;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration;
use schemars::{JsonSchema, Schema, SchemaGenerator};

/// Adds a type, and those that it reaches, to the generator's definitions.
pub type Generate = fn(&mut SchemaGenerator) -> Schema;

macro_rules! roots {
    ($($group:ident::$version:ident: $($root:ident)+;)+) => {
        pub fn find(name: &str) -> Option<Generate> {
            $($(if $group::$version::$root::schema_name() == name {
                return Some(SchemaGenerator::subschema_for::<$group::$version::$root>);
            })+)+
            None
        }
    };
}

roots! {
    admissionregistration::v1: MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
        ValidatingWebhookConfiguration;
    apiextensions::v1: CustomResourceDefinition;
    apiregistration::v1: APIService;
    apps::v1: ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet;
    authentication::v1: SelfSubjectReview TokenRequest TokenReview;
    authorization::v1: LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview;
    autoscaling::v1: HorizontalPodAutoscaler Scale;
    autoscaling::v2: HorizontalPodAutoscaler;
    batch::v1: CronJob Job;
    certificates::v1: CertificateSigningRequest;
    coordination::v1: Lease;
    core::v1: Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume
        PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount;
    discovery::v1: EndpointSlice;
    events::v1: Event;
    meta::v1: APIResourceList DeleteOptions ListMeta ObjectMeta Status;
    networking::v1: IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR;
    node::v1: RuntimeClass;
    policy::v1: Eviction PodDisruptionBudget;
    rbac::v1: ClusterRole ClusterRoleBinding Role RoleBinding;
    resource::v1: DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice;
    scheduling::v1: PriorityClass;
    storage::v1: CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass;
    util::intstr: IntOrString;
}
