use std::convert::Infallible;

use bytes::Bytes;
use futures::{FutureExt, StreamExt, channel::mpsc};
use http_body::Frame;
use http_body_util::StreamBody;
use serde_json::{Value, json};

use super::*;
use crate::{
    Key,
    kinds::{PodSummary, Service},
};

/// The server's end of a watch. Dropping it closes the stream.
struct Watch {
    uri: String,
    body: mpsc::UnboundedSender<Bytes>,
}

impl Watch {
    /// In pieces, as a network may deliver it.
    fn send(&self, r#type: &str, object: Value) {
        let line = format!("{}\n", json!({"type": r#type, "object": object}));
        line.as_bytes().chunks(7).for_each(|piece| self.body.unbounded_send(Bytes::copy_from_slice(piece)).unwrap());
    }

    fn list(&self, version: u64, objects: impl IntoIterator<Item = Value>) {
        objects.into_iter().for_each(|object| self.send("ADDED", object));
        let annotations = json!({"k8s.io/initial-events-end": "true"});
        self.send(
            "BOOKMARK",
            json!({"metadata": {"resourceVersion": version.to_string(), "annotations": annotations}}),
        );
    }
}

fn server() -> (kube::Client, mpsc::UnboundedReceiver<Watch>) {
    let (sender, watches) = mpsc::unbounded();
    let service = tower::service_fn(move |request: http::Request<kube::client::Body>| {
        let (body, pieces) = mpsc::unbounded();
        sender.unbounded_send(Watch { uri: request.uri().to_string(), body }).unwrap();
        let frames = pieces.map(|piece| Ok::<_, Infallible>(Frame::data(piece)));
        async { Ok::<_, Infallible>(http::Response::new(StreamBody::new(frames))) }
    });
    (kube::Client::new(service, "default"), watches)
}

fn object(name: &str, uid: &str, version: u64) -> Value {
    json!({"metadata": {"namespace": "ns", "name": name, "uid": uid, "resourceVersion": version.to_string()}})
}

fn names<T: Object>(objects: Vec<Arc<T>>) -> String {
    objects.iter().map(|object| &*object.meta().name).collect()
}

#[tokio::test(start_paused = true)]
async fn a_watch_resumes_and_a_relist_reports_what_was_missed() {
    let (client, mut watches) = server();
    let pods = Informers::new(client).get::<PodSummary>();
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = heard.clone();
    let _faulty = pods.subscribe(|_| panic!("a bug in another subscriber"));
    let _subscription = pods.subscribe(move |change| {
        let sign = if change.old.is_none() {
            '+'
        } else if change.new.is_none() {
            '-'
        } else {
            '~'
        };
        log.lock().push(format!("{sign}{}", change.object.metadata.uid));
    });

    let first = watches.next().await.unwrap();
    first.list(10, [object("a", "a", 3), object("b", "b", 2), object("c", "c", 1)]);
    first.send("MODIFIED", object("a", "a", 11));
    drop(first);
    let resumed = watches.next().await.unwrap();
    assert!(resumed.uri.ends_with("&resourceVersion=11"), "{}", resumed.uri);
    resumed.send("ERROR", json!({"kind": "Status", "code": 410, "reason": "Expired"}));

    // A list that breaks off proves nothing: neither that `b` exists, nor that the others are gone.
    watches.next().await.unwrap().send("ADDED", object("b", "b", 2));
    let relist = watches.next().await.unwrap();
    assert!(relist.uri.contains("sendInitialEvents=true") && pods.reached(12).now_or_never().is_none());
    relist.list(20, [object("a", "a", 11), object("c", "c2", 15)]);
    pods.reached(20).await;
    assert_eq!(heard.lock().join(" "), "+a +b +c ~a -c +c2 -b");
}

#[tokio::test(start_paused = true)]
async fn a_withdrawn_kind_keeps_its_cache_and_is_listed_anew() {
    let (client, mut watches) = server();
    let services = Informers::new(client).get::<Service>();
    let first = watches.next().await.unwrap();
    first.list(1, [object("a", "a", 1)]);
    first.send("ERROR", json!({"kind": "Status", "code": 404}));
    services.untyped().withdrawn().await;
    assert_eq!(names(services.list()), "a");
    assert!(watches.next().await.unwrap().uri.contains("sendInitialEvents=true"));
}

#[tokio::test]
async fn indexes_follow_changes() {
    let (client, mut watches) = server();
    let pods = Informers::new(client).get::<PodSummary>();
    let pod = |name, version, tier, owner, node| {
        let mut pod = object(name, name, version);
        pod["metadata"]["labels"] = json!({"app": "web", "tier": tier});
        pod["metadata"]["ownerReferences"] = json!([{"uid": owner, "controller": owner == "set"}]);
        pod["spec"]["nodeName"] = json!(node);
        pod
    };
    let front: Labels = [("app", "web"), ("tier", "front")].into_iter().collect();
    let found =
        || [pods.owned_by("set"), pods.uncontrolled("ns"), pods.on_node("n1"), pods.labelled("ns", &front)].map(names);
    let watch = watches.next().await.unwrap();
    watch.list(
        3,
        [pod("b", 1, "front", "set", "n1"), pod("a", 2, "back", "set", "n2"), pod("c", 3, "front", "x", "n1")],
    );
    pods.synced().await;
    assert_eq!(found(), ["ab", "c", "bc", "bc"]);

    watch.send("MODIFIED", pod("a", 4, "front", "x", "n1"));
    watch.send("DELETED", pod("b", 5, "front", "set", "n1"));
    pods.untyped().saw_deletion(&Key::new("ns", "b"), "b").await;
    assert_eq!(found(), ["", "ac", "ac", "ac"]);
    assert_eq!([pods.in_namespace("ns"), pods.in_namespace("other")].map(names), ["ac", ""]);
}

#[tokio::test]
async fn selectors_are_found_from_labels_and_an_odd_object_is_skipped() {
    let (client, mut watches) = server();
    let services = Informers::new(client).get::<Service>();
    let selectors =
        [("a", json!({"app": "web"})), ("b", json!({"app": "web", "v": "2"})), ("c", json!(7)), ("d", json!({}))];
    let watch = watches.next().await.unwrap();
    let with_selector =
        |(name, selector)| json!({"metadata": object(name, name, 1)["metadata"], "spec": {"selector": selector}});
    watch.list(1, selectors.map(with_selector));
    services.synced().await;
    let pod =
        Meta { namespace: "ns".into(), labels: [("app", "web"), ("v", "1")].into_iter().collect(), ..Meta::default() };
    assert_eq!([services.selecting(&pod), services.list()].map(names), ["a", "abd"]);
}

#[tokio::test]
async fn a_private_watch_escapes_its_name_and_ends_with_its_informer() {
    let (client, mut watches) = server();
    let informer = Informer::<Service>::single(client, &Key::new("ns", "a,b&c"));
    let watch = watches.next().await.unwrap();
    assert!(watch.uri.starts_with("/api/v1/namespaces/ns/services?") && watch.uri.contains("name%3Da%5C%2Cb%26c"));
    drop(informer);
    assert!(watches.next().await.is_none() && watch.body.is_closed());
}
