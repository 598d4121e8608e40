//! Just enough of an API server to feed informers and take status patches.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use http::{Method, Request, Response};
use http_body_util::{Either, Full, StreamBody};
use hyper::body::Frame;
use parking_lot::Mutex;
use serde_json::{Value, json};
use skerry_reconcile::Informers;

#[derive(Clone, Default)]
pub struct Api(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    revision: u64,
    /// By plural and name.
    objects: HashMap<(String, String), Value>,
    watchers: Vec<(String, UnboundedSender<Value>)>,
}

impl State {
    fn publish(&mut self, plural: &str, event: &str, object: &mut Value) {
        self.revision += 1;
        object["metadata"]["resourceVersion"] = self.revision.to_string().into();
        let event = json!({"type": event, "object": object});
        self.watchers.retain(|(watched, events)| watched != plural || events.unbounded_send(event.clone()).is_ok());
    }
}

impl Api {
    pub fn client(&self) -> kube::Client {
        let api = self.clone();
        let service = tower::service_fn(move |request: Request<kube::client::Body>| {
            let api = api.clone();
            async move {
                let (head, body) = request.into_parts();
                let path: Vec<_> = head.uri.path().rsplit('/').collect();
                let body = if head.method == Method::PATCH {
                    let patch: Value = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap();
                    assert_eq!(path[0], "status");
                    let patched = api.put(path[2], path[1], json!({"status": patch["status"]}));
                    Either::Left(Full::<Bytes>::from(patched.to_string()))
                } else {
                    let frame = |event| Ok::<_, Infallible>(Frame::data(Bytes::from(format!("{event}\n"))));
                    Either::Right(StreamBody::new(api.watch(path[0]).map(frame)))
                };
                Ok::<_, Infallible>(Response::new(body))
            }
        });
        kube::Client::new(service, "default")
    }

    pub fn informers(&self) -> Informers {
        Informers::new(self.client())
    }

    fn watch(&self, plural: &str) -> impl futures::Stream<Item = Value> + use<> {
        let (mut state, (sender, events)) = (self.0.lock(), unbounded());
        for (_, object) in state.objects.iter().filter(|((held, _), _)| held == plural) {
            sender.unbounded_send(json!({"type": "ADDED", "object": object})).unwrap();
        }
        let end = json!({"resourceVersion": state.revision.to_string(), "annotations": {"k8s.io/initial-events-end": "true"}});
        sender.unbounded_send(json!({"type": "BOOKMARK", "object": {"metadata": end}})).unwrap();
        state.watchers.push((plural.into(), sender));
        events
    }

    /// Creates an object, or replaces the given top-level fields of it.
    pub fn put(&self, plural: &str, name: &str, fields: Value) -> Value {
        let (mut state, key) = (self.0.lock(), (plural.to_owned(), name.to_owned()));
        let mut object = state.objects.remove(&key).unwrap_or_else(|| json!({}));
        object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        for (field, value) in [("name", name), ("uid", name), ("namespace", "default")] {
            object["metadata"][field] = value.into();
        }
        state.publish(plural, "MODIFIED", &mut object);
        state.objects.insert(key, object.clone());
        object
    }

    pub fn get(&self, plural: &str, name: &str) -> Value {
        self.0.lock().objects[&(plural.into(), name.into())].clone()
    }

    pub fn delete(&self, plural: &str, name: &str) {
        let mut state = self.0.lock();
        let mut object = state.objects.remove(&(plural.into(), name.into())).unwrap();
        state.publish(plural, "DELETED", &mut object);
    }

    /// A Service with port 80, named `web` for TCP and `udp` for UDP, whose endpoints listen on 8080.
    pub fn put_service(&self, name: &str, cluster_ip: &str, endpoints: &[&str]) {
        let ports =
            |port: u16| json!([{"name": "web", "port": port}, {"name": "udp", "port": port, "protocol": "UDP"}]);
        let endpoints: Vec<_> = endpoints.iter().map(|address| json!({"addresses": [address]})).collect();
        let metadata = json!({"labels": {"kubernetes.io/service-name": name}});
        self.put("services", name, json!({"spec": {"clusterIP": cluster_ip, "ports": ports(80)}}));
        let slice = json!({"metadata": metadata, "addressType": "IPv4", "ports": ports(8080), "endpoints": endpoints});
        self.put("endpointslices", name, slice);
    }
}
