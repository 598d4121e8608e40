//! The types of volume that name storage on a host, a network or a cloud.

use skerry_schema::names;

use crate::formats::{self, ensure};
use crate::toolkit::{Field, Json};

const HOST_PATH_TYPES: &[&str] =
    &["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];

pub fn check(kind: &str, source: Field) {
    source.require_all(required_fields(kind));
    match kind {
        "hostPath" => {
            source.field("path").required().format(formats::no_backsteps);
            source.field("type").one_of(HOST_PATH_TYPES);
        }
        "gitRepo" => _ = source.field("directory").format(formats::relative_path),
        "gcePersistentDisk" | "awsElasticBlockStore" => _ = source.field("partition").between(0, 255),
        "nfs" => _ = source.field("path").format(|path| ensure(path.starts_with('/'), "must be an absolute path")),
        "iscsi" => check_iscsi(source),
        "fc" => check_fibre_channel(source),
        "flocker" => check_flocker(source),
        "flexVolume" => check_flex_options(source.field("options")),
        "azureDisk" => check_azure_disk(source),
        "quobyte" => _ = source.field("registry").unless_empty().format(host_port_pairs),
        "storageos" => {
            source.field("volumeName").format(names::dns_label);
            source.field("volumeNamespace").format(names::dns_label);
        }
        "csi" => {
            source.field("driver").max_bytes(63).format(|name| names::dns_subdomain(&name.to_lowercase()));
            source.with("nodePublishSecretRef", |secret| {
                secret.field("name").required();
                source.field("name").holding(&secret.value["name"]).format(names::dns_subdomain);
            });
        }
        _ => {}
    }
    if matches!(kind, "cinder" | "storageos") {
        source.with("secretRef", |secret| _ = secret.require_all(&["name"]));
    }
}

fn required_fields(kind: &str) -> &'static [&'static str] {
    match kind {
        "awsElasticBlockStore" | "cinder" | "portworxVolume" => &["volumeID"],
        "azureDisk" => &["diskName", "diskURI"],
        "azureFile" => &["secretName", "shareName"],
        "cephfs" => &["monitors"],
        "csi" | "flexVolume" => &["driver"],
        "gcePersistentDisk" => &["pdName"],
        "gitRepo" => &["repository"],
        "glusterfs" => &["endpoints", "path"],
        "iscsi" => &["targetPortal", "iqn"],
        "nfs" => &["server", "path"],
        "photonPersistentDisk" => &["pdID"],
        "quobyte" => &["registry", "volume"],
        "rbd" => &["monitors", "image"],
        "scaleIO" => &["gateway", "system", "volumeName"],
        "storageos" => &["volumeName"],
        "vsphereVolume" => &["volumePath"],
        _ => &[],
    }
}

fn check_iscsi(source: Field) {
    source.field("iqn").unless_empty().format(iscsi_name);
    source.field("initiatorName").format(iscsi_name);
    source.field("lun").between(0, 255);
    if (source.value.flag("chapAuthDiscovery") || source.value.flag("chapAuthSession"))
        && !source.value.has("secretRef")
    {
        source.field("secretRef").missing("");
    }
}

fn iscsi_name(name: &str) -> Result<(), String> {
    let identifier = |id: &str, length| id.len() == length && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let valid = match name.split_once('.') {
        Some(("iqn", rest)) => {
            rest.split_once('.').is_some_and(|(date, target)| date.len() == 7 && target.contains(':'))
        }
        Some(("eui", id)) => identifier(id, 16),
        Some(("naa", id)) => identifier(id, 32),
        _ => false,
    };
    ensure(valid, "must be valid format starting with iqn, eui, or naa")
}

fn check_fibre_channel(source: Field) {
    let targets = source.field("targetWWNs");
    match (targets.is_set(), source.value.has("wwids")) {
        (false, false) => targets.missing("must specify either targetWWNs or wwids, but not both"),
        (true, true) => targets.invalid("targetWWNs and wwids can not be specified simultaneously"),
        _ => {}
    }
    if targets.is_set() {
        source.field("lun").required().between(0, 255);
    }
}

fn check_flocker(source: Field) {
    match source.count_set(&["datasetName", "datasetUUID"]) {
        0 => source.missing("one of datasetName and datasetUUID is required"),
        1 => {}
        _ => source.invalid("datasetName and datasetUUID can not be specified simultaneously"),
    }
    source.field("datasetName").format(|name| ensure(!name.contains('/'), "must not contain '/'"));
}

fn check_flex_options(options: Field) {
    for (key, option) in options.entries() {
        let domain = format!(".{}", key.split('/').next().unwrap_or(key).to_lowercase());
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            option.invalid_value(&key.into(), "kubernetes.io and k8s.io namespaces are reserved");
        }
    }
}

fn check_azure_disk(source: Field) {
    source.field("cachingMode").one_of(&["None", "ReadOnly", "ReadWrite"]);
    let kind = source.field("kind").one_of(&["Dedicated", "Managed", "Shared"]);
    let prefix = if kind.str() == "Managed" { "/subscriptions/" } else { "https://" };
    if !source.value.text("diskURI").starts_with(prefix) {
        source.field("diskURI").unsupported(&[&format!("{prefix}…")]);
    }
}

fn host_port_pairs(list: &str) -> Result<(), String> {
    ensure(list.split(',').all(|pair| pair.contains(':')), "must be host:port pairs, separated by commas")
}
