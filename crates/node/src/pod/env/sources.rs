//! Values that come from ConfigMaps, Secrets and the pod itself.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use skerry_reconcile::kinds::Resources;
use skerry_reconcile::{Api, ApiError, Key};

use super::super::downward;
use super::super::spec::{Container, Pod, Reference, ResourceReference, ValueSource};
use super::{Environment, Error};
use crate::objects::{Data, Kind};

fn either<'a>(map: &'a Option<Reference>, secret: &'a Option<Reference>) -> Option<(Kind, &'a Reference)> {
    map.as_ref().map(|map| (Kind::ConfigMap, map)).or(secret.as_ref().map(|secret| (Kind::Secret, secret)))
}

/// All that one container's variables draw on.
pub struct Sources<'a> {
    pod: &'a Pod,
    capacity: &'a Resources,
    host: Ipv4Addr,
    address: Ipv4Addr,
    /// Holds nothing for an object that does not exist.
    objects: BTreeMap<(Kind, &'a str), Option<Data>>,
}

impl<'a> Sources<'a> {
    pub fn new(pod: &'a Pod, capacity: &'a Resources, host: Ipv4Addr, address: Ipv4Addr) -> Self {
        Self { pod, capacity, host, address, objects: BTreeMap::new() }
    }

    /// Reads each object that the container names, once.
    pub async fn fetch(&mut self, api: &Api, container: &'a Container) -> Result<(), ApiError> {
        let whole = container.env_from.iter().filter_map(|from| either(&from.config_map_ref, &from.secret_ref));
        let sources = container.env.iter().filter_map(|variable| variable.value_from.as_deref());
        let single = sources.filter_map(|from| either(&from.config_map_key_ref, &from.secret_key_ref));
        self.objects = whole.chain(single).map(|(kind, object)| ((kind, object.name.as_str()), None)).collect();
        for ((kind, name), data) in &mut self.objects {
            *data = read(api, *kind, &Key::new(&self.pod.meta.namespace, name)).await?;
        }
        Ok(())
    }

    /// Later variables replace earlier ones, and `env` comes after `envFrom`.
    pub fn fill(&self, container: &Container, environment: &mut Environment) -> Result<(), Error> {
        for from in &container.env_from {
            let Some((kind, reference)) = either(&from.config_map_ref, &from.secret_ref) else { continue };
            for (key, value) in self.data(kind, reference)?.into_iter().flatten() {
                environment.set(&format!("{}{key}", from.prefix), value)?;
            }
        }
        container.env.iter().try_for_each(|variable| match &variable.value_from {
            Some(source) => {
                self.value(container, source)?.map_or(Ok(()), |value| environment.set(&variable.name, &value))
            }
            None => environment.declare(&variable.name, &variable.value),
        })
    }

    fn data(&self, kind: Kind, reference: &'a Reference) -> Result<Option<&Data>, Error> {
        match self.objects.get(&(kind, reference.name.as_str())).and_then(Option::as_ref) {
            None if !reference.optional => Err(Error::NoObject { kind, name: reference.name.clone() }),
            data => Ok(data),
        }
    }

    fn value(&self, container: &Container, source: &ValueSource) -> Result<Option<Vec<u8>>, Error> {
        if let Some(reference) = &source.resource_field_ref {
            return Ok(Some(self.resource(container, reference)?.into()));
        }
        let Some((kind, reference)) = either(&source.config_map_key_ref, &source.secret_key_ref) else {
            return source.field_ref.as_ref().map(|field| self.field(&field.field_path).map(Vec::from)).transpose();
        };
        match self.data(kind, reference)?.and_then(|data| data.get(&reference.key)) {
            None if !reference.optional => {
                let object = format!("{} {}/{}", kind.resource().kind, self.pod.meta.namespace, reference.name);
                Err(Error::NoKey { key: reference.key.clone(), object })
            }
            value => Ok(value.cloned()),
        }
    }

    fn field(&self, path: &str) -> Result<String, Error> {
        Ok(match path {
            "spec.nodeName" | "spec.host" => self.pod.spec.node_name.clone(),
            "spec.serviceAccountName" => self.pod.spec.service_account_name.clone(),
            "status.hostIP" | "status.hostIPs" => self.host.to_string(),
            "status.podIP" | "status.podIPs" => self.address.to_string(),
            _ => downward::metadata(&self.pod.meta, path).ok_or_else(|| Error::NoField(path.to_owned()))?,
        })
    }

    fn resource(&self, own: &Container, reference: &ResourceReference) -> Result<String, Error> {
        let container = match reference.container_name.as_str() {
            "" => Some(own),
            name => self.pod.containers().find(|container| container.name == name),
        };
        container.and_then(|container| downward::resource(container, reference, self.capacity)).ok_or_else(|| {
            Error::NoField(format!("{} of the container {:?}", reference.resource, reference.container_name))
        })
    }
}

async fn read(api: &Api, kind: Kind, key: &Key) -> Result<Option<Data>, ApiError> {
    let reply = match api.get(&kind.resource(), key).await {
        Err(error) if error.is_not_found() => return Ok(None),
        reply => reply?,
    };
    Ok(Some(match kind {
        Kind::ConfigMap => reply.parse::<ConfigMap>()?.data.into_iter().flatten().map(|(k, v)| (k, v.into())).collect(),
        Kind::Secret => reply.parse::<Secret>()?.data.into_iter().flatten().map(|(k, v)| (k, v.0)).collect(),
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::super::fixture::pod_with;
    use super::*;

    /// What `$(A)` is in this container, or why it cannot start.
    fn value_of_a(container: Value) -> String {
        let pod = pod_with(json!({"containers": [container]}));
        let capacity = Resources { milli_cpu: 2000, ..Resources::default() };
        let mut sources = Sources::new(&pod, &capacity, Ipv4Addr::LOCALHOST, Ipv4Addr::new(10, 42, 0, 2));
        sources.objects.insert((Kind::ConfigMap, "map"), Some([("A".into(), "$$".into())].into()));
        sources.objects.insert((Kind::Secret, "key"), Some([("A".into(), vec![0xff])].into()));
        let mut environment = Environment::new(Ipv4Addr::LOCALHOST);
        let filled = sources.fill(pod.container(0), &mut environment);
        filled.and_then(|()| environment.expand("$(A)")).unwrap_or_else(|error| error.to_string())
    }

    #[test]
    fn values_are_found_or_named_as_missing() {
        let from = |source| json!({"env": [{"name": "A", "valueFrom": source}]});
        let prefixed = json!([{"prefix": "X", "configMapRef": {"name": "map"}}]);
        for (container, expected) in [
            (json!({"envFrom": prefixed, "env": [{"name": "A", "value": "<$(XA)>"}]}), "<$$>"),
            (json!({"envFrom": [{"secretRef": {"name": "map"}}]}), "secret \"map\" not found"),
            (json!({"envFrom": [{"secretRef": {"name": "map", "optional": true}}]}), "$(A)"),
            (from(json!({"configMapKeyRef": {"name": "map", "key": "A"}})), "$$"),
            (
                from(json!({"configMapKeyRef": {"name": "map", "key": "B"}})),
                "couldn't find key B in ConfigMap shop/map",
            ),
            (from(json!({"configMapKeyRef": {"name": "map", "key": "B", "optional": true}})), "$(A)"),
            (
                from(json!({"secretKeyRef": {"name": "key", "key": "A"}})),
                "the variable A is not UTF-8 text, or holds a NUL",
            ),
            (from(json!({"resourceFieldRef": {"resource": "limits.cpu"}})), "2"),
            (from(json!({"fieldRef": {"fieldPath": "status.podIP"}})), "10.42.0.2"),
            (from(json!({"fieldRef": {"fieldPath": "metadata.labels['none']"}})), ""),
        ] {
            assert_eq!(value_of_a(container), expected);
        }
    }
}
