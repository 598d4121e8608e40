//! The objects that DNS records are made from.

use std::sync::Arc;

use skerry_reconcile::kinds::{EndpointSlice, Namespace, Service};
use skerry_reconcile::{Informer, Informers, Key};

use crate::directory::slices_of;

pub(super) trait Catalog: Send + Sync {
    fn has_namespace(&self, name: &str) -> bool;
    fn service(&self, key: &Key) -> Option<Arc<Service>>;
    fn slices_of(&self, service: &Key) -> Vec<Arc<EndpointSlice>>;
    fn services(&self) -> Vec<Arc<Service>>;
    fn slices(&self) -> Vec<Arc<EndpointSlice>>;
}

/// The shared informers. The server keeps no records of its own.
pub(super) struct Caches {
    namespaces: Informer<Namespace>,
    services: Informer<Service>,
    slices: Informer<EndpointSlice>,
}

impl Caches {
    pub async fn open(informers: &Informers) -> Self {
        let caches = Self { namespaces: informers.get(), services: informers.get(), slices: informers.get() };
        tokio::join!(caches.namespaces.synced(), caches.services.synced(), caches.slices.synced());
        caches
    }
}

impl Catalog for Caches {
    fn has_namespace(&self, name: &str) -> bool {
        self.namespaces.get(&Key::cluster(name)).is_some()
    }

    fn service(&self, key: &Key) -> Option<Arc<Service>> {
        self.services.get(key)
    }

    fn slices_of(&self, service: &Key) -> Vec<Arc<EndpointSlice>> {
        slices_of(&self.slices, service)
    }

    fn services(&self) -> Vec<Arc<Service>> {
        self.services.list()
    }

    fn slices(&self) -> Vec<Arc<EndpointSlice>> {
        self.slices.list()
    }
}

/// A fixed cluster with the one namespace `shop`.
#[cfg(test)]
pub(super) mod fixture {
    use serde_json::{Value, json};

    use super::*;

    pub struct Shop(Vec<Arc<Service>>, Vec<Arc<EndpointSlice>>);

    fn service(name: &str, spec: Value) -> Arc<Service> {
        serde_json::from_value(json!({"metadata": {"name": name, "namespace": "shop"}, "spec": spec})).unwrap()
    }

    fn slice(service: &str, endpoints: Value) -> Arc<EndpointSlice> {
        let metadata = json!({"namespace": "shop", "labels": {EndpointSlice::SERVICE_LABEL: service}});
        let ports = json!([{"name": "sql", "port": 5433}]);
        let slice = json!({"metadata": metadata, "addressType": "IPv4", "ports": ports, "endpoints": endpoints});
        serde_json::from_value(slice).unwrap()
    }

    pub fn shop() -> Shop {
        let web_ports = json!([{"name": "http", "port": 80}, {"name": "quic", "port": 443, "protocol": "UDP"}]);
        let headless = json!({"clusterIP": "None", "ports": [{"name": "sql", "port": 5432}]});
        let alias = |name, target| service(name, json!({"type": "ExternalName", "externalName": target}));
        let services = vec![
            service("web", json!({"clusterIP": "10.43.0.5", "ports": web_ports})),
            service("db", headless.clone()),
            service("empty", headless.clone()),
            service("many", headless),
            alias("outer", "example.test"),
            alias("inner", "web.shop.svc.cluster.local."),
            alias("circle", "circle.shop.svc.cluster.local"),
        ];
        let db = json!([
            {"addresses": ["10.42.0.2"], "hostname": "db-0"},
            {"addresses": ["10.42.0.3"]},
            {"addresses": ["10.42.0.4"], "hostname": "db-2", "conditions": {"ready": false}},
        ]);
        let many = (1..=60).map(|host| json!({"addresses": [format!("10.42.1.{host}")]})).collect();
        // An endpoint is in two slices while it moves.
        Shop(services, vec![slice("db", db.clone()), slice("db", db), slice("many", many)])
    }

    impl Catalog for Shop {
        fn has_namespace(&self, name: &str) -> bool {
            name == "shop"
        }

        fn service(&self, key: &Key) -> Option<Arc<Service>> {
            self.0.iter().find(|service| service.metadata.key() == *key).cloned()
        }

        fn slices_of(&self, service: &Key) -> Vec<Arc<EndpointSlice>> {
            self.1.iter().filter(|slice| slice.service_key().as_ref() == Some(service)).cloned().collect()
        }

        fn services(&self) -> Vec<Arc<Service>> {
            self.0.clone()
        }

        fn slices(&self) -> Vec<Arc<EndpointSlice>> {
            self.1.clone()
        }
    }
}
