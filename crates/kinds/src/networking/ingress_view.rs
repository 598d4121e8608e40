//! An Ingress in the retired versions, which have `backend`, `serviceName` and `servicePort`.

use serde_json::{Map, Value};

use crate::toolkit::{Json, Retired};

pub const EXTENSIONS: Retired = Retired { default, to_stored, to_view, ..Retired::new("extensions/v1beta1") };
pub const V1BETA1: Retired = Retired { api_version: "networking.k8s.io/v1beta1", ..EXTENSIONS };

fn routes(ingress: &mut Value) -> impl Iterator<Item = &mut Value> {
    ingress.list_mut("spec.rules").iter_mut().flat_map(|rule| rule.list_mut("http.paths"))
}

fn edit_backends(ingress: &mut Value, edit: fn(&mut Value)) {
    ingress.edit("spec.defaultBackend", edit);
    routes(ingress).for_each(|route| route.edit("backend", edit));
}

fn default(ingress: &mut Value) {
    routes(ingress).for_each(|route| route.set_default("pathType", "ImplementationSpecific"));
}

fn to_stored(ingress: &mut Value) {
    ingress.rename("spec.backend", "spec.defaultBackend");
    edit_backends(ingress, |backend| {
        backend.rename("serviceName", "service.name");
        match backend.unset("servicePort").filter(|port| *port != 0 && *port != "") {
            Some(port) if port.is_string() => backend.set("service.port.name", port),
            Some(port) => backend.set("service.port.number", port),
            None => backend.edit("service", |service| service.set("port", Map::new())),
        }
    });
}

fn to_view(ingress: &mut Value) {
    edit_backends(ingress, |backend| {
        backend.set("servicePort", 0);
        backend.rename("service.name", "serviceName");
        backend.rename("service.port.name", "servicePort");
        backend.rename("service.port.number", "servicePort");
        backend.unset("service");
    });
    ingress.rename("spec.defaultBackend", "spec.backend");
}
