//! The files that cloud-init looks for, in its two layouts.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{Contents, Source, read_projection};
use crate::Error;
use crate::spec::{CloudInit, Instance, given};

pub fn no_cloud(instance: &Instance, spec: &CloudInit, source: Option<&Source>) -> Result<Contents, Error> {
    let (user, network) = data(spec, source)?;
    let meta = json!({"instance-id": identity(instance), "local-hostname": instance.hostname()});
    Ok(contents([
        ("meta-data", Some(meta.to_string().into_bytes())),
        // cloud-init ignores a disk without this file.
        ("user-data", Some(user.unwrap_or_default())),
        ("network-config", network),
    ]))
}

pub fn config_drive(instance: &Instance, spec: &CloudInit, source: Option<&Source>) -> Result<Contents, Error> {
    let (user, network) = data(spec, source)?;
    let id = identity(instance);
    let meta = json!({"instance_id": id, "uuid": id, "name": instance.metadata.name, "hostname": instance.hostname()});
    Ok(contents([
        ("openstack/latest/meta_data.json", Some(meta.to_string().into_bytes())),
        ("openstack/latest/user_data", user),
        ("openstack/latest/network_data.json", network),
    ]))
}

type Data = Option<Vec<u8>>;

fn contents(files: [(&str, Data); 3]) -> Contents {
    files.into_iter().filter_map(|(path, data)| Some((path.to_owned(), data?))).collect()
}

/// cloud-init sets a guest up again whenever this changes, so it has to outlast the instance.
fn identity(instance: &Instance) -> String {
    let uuid = given(&instance.spec.domain.firmware.uuid);
    uuid.map_or_else(|| format!("{}.{}", instance.metadata.name, instance.metadata.namespace), str::to_owned)
}

/// The user data and the network data.
fn data(spec: &CloudInit, source: Option<&Source>) -> Result<(Data, Data), Error> {
    let (user_secret, network_secret) = match source {
        Some(Source::CloudInit { user_secret, network_secret }) => (user_secret.as_deref(), network_secret.as_deref()),
        _ => (None, None),
    };
    let user = find("userData", &spec.user_data, &spec.user_data_base64, user_secret)?;
    let network = find("networkData", &spec.network_data, &spec.network_data_base64, network_secret)?;
    for (key, found, secret) in
        [("userdata", &user, &spec.secret_ref), ("networkdata", &network, &spec.network_data_secret_ref)]
    {
        if let (None, Some(secret)) = (found, secret) {
            return Err(Error::invalid(format!("the Secret {:?} has no key {key}", secret.name)));
        }
    }
    Ok((user, network))
}

fn find(field: &str, text: &Option<String>, encoded: &Option<String>, secret: Option<&Path>) -> Result<Data, Error> {
    if let Some(text) = given(text) {
        return Ok(Some(text.into()));
    }
    if let Some(encoded) = given(encoded) {
        let decoded = BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], ""));
        return decoded.map(Some).map_err(|error| Error::invalid(format!("{field}Base64 is not base64: {error}")));
    }
    let mut keys = secret.map(read_projection).transpose()?.unwrap_or_default();
    Ok(keys.remove(&field.to_lowercase()).or_else(|| keys.remove(field)))
}
