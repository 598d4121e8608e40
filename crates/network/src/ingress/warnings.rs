//! Tells the owner of an Ingress, through Events, which parts of it the proxy cannot honour.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use skerry_reconcile::kinds::{Protocol, Service, ServicePort};
use skerry_reconcile::{Event, Informer, Key, ObjectRef, Projection, Recorder};

use super::object::{IngressSummary, PortRef, ServiceTarget};
use crate::pending::Pending;

/// Annotations that configure other ingress controllers have these domains, or subdomains of them.
const FOREIGN_DOMAINS: [&str; 8] = [
    "ingress.kubernetes.io",
    "nginx.org",
    "nginx.com",
    "haproxy.org",
    "haproxy-ingress.github.io",
    "konghq.com",
    "projectcontour.io",
    "ingress.cilium.io",
];

/// A reason and a message.
type Warning = (&'static str, String);

/// Reports each problem once, and again if it comes back.
pub(super) async fn report(events: Recorder, ingresses: Informer<IngressSummary>, services: Informer<Service>) {
    let changed = Pending::default();
    let (by_ingress, by_service) = (changed.clone(), changed.clone());
    let _subscriptions = [
        ingresses.subscribe(move |change| by_ingress.add(change.object.metadata.key())),
        services.subscribe(move |change| by_service.add(change.object.metadata.key())),
    ];
    let mut reported_by_namespace = HashMap::new();
    loop {
        changed.wait().await;
        for namespace in changed.take().into_iter().map(|key| key.namespace).collect::<HashSet<_>>() {
            let mut current = HashSet::new();
            for ingress in ingresses.in_namespace(&namespace).iter().filter(|ingress| ingress.is_served()) {
                let object = ObjectRef::new(IngressSummary::RESOURCE, &ingress.metadata);
                let found = warnings(ingress, |name| services.get(&Key::new(&namespace, name)));
                current.extend(found.into_iter().map(|warning| (object.clone(), warning)));
            }
            let reported = reported_by_namespace.remove(&namespace).unwrap_or_default();
            for (object, (reason, message)) in current.difference(&reported) {
                events.record(object.clone(), Event::warning(reason, message));
            }
            if !current.is_empty() {
                reported_by_namespace.insert(namespace, current);
            }
        }
    }
}

/// A missing Service is no cause for one: it is often applied a moment later, and `kubectl describe` shows it anyway.
fn warnings(ingress: &IngressSummary, service: impl Fn(&str) -> Option<Arc<Service>>) -> BTreeSet<Warning> {
    let paths = ingress.spec.rules.iter().flat_map(|rule| &rule.http.paths);
    let targets = paths.map(|path| &path.backend).chain(&ingress.spec.default_backend).flat_map(|it| &it.service);
    let unusable = targets.filter_map(|target| why_unusable(target, &*service(&target.name)?));
    let mut warnings: BTreeSet<_> = unusable.map(|message| ("UnusableBackend", message)).collect();

    let foreign: Vec<_> =
        ingress.metadata.annotations.iter().map(|(key, _)| key).filter(|key| is_foreign(key)).collect();
    if !foreign.is_empty() {
        warnings.insert(("IgnoredAnnotations", format!("The Ingress is served without {}", foreign.join(", "))));
    }
    warnings
}

fn why_unusable(ServiceTarget { name, port }: &ServiceTarget, service: &Service) -> Option<String> {
    let is_meant = |offered: &ServicePort| {
        let is_named = !port.name.is_empty() && offered.name == port.name;
        offered.protocol == Protocol::Tcp && (is_named || i32::from(offered.port) == port.number)
    };
    let cause = match port {
        _ if service.spec.r#type == "ExternalName" => "ExternalName Services are not supported".to_owned(),
        _ if service.spec.ports.iter().any(is_meant) => return None,
        PortRef { name, number: 0 } => format!("it has no TCP port named {name:?}"),
        PortRef { number, .. } => format!("it has no TCP port {number}"),
    };
    Some(format!("Requests for the Service {name} get 503: {cause}"))
}

fn is_foreign(annotation: &str) -> bool {
    let Some((domain, _)) = annotation.split_once('/') else { return false };
    let mut subdomains = FOREIGN_DOMAINS.iter().filter_map(|foreign| domain.strip_suffix(foreign));
    subdomains.any(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn messages(ingress: Value, service: Option<Value>) -> Vec<String> {
        let service = service.map(|spec| Arc::new(serde_json::from_value(json!({"spec": spec})).unwrap()));
        let found = warnings(&serde_json::from_value(ingress).unwrap(), |_| service.clone());
        found.into_iter().map(|(_, message)| message).collect()
    }

    #[test]
    fn a_backend_that_can_never_answer_is_named_once() {
        let ports = || Some(json!({"ports": [{"name": "web", "port": 80}, {"port": 53, "protocol": "UDP"}]}));
        for (port, service, cause) in [
            (json!({"number": 80}), ports(), None),
            (json!({"name": "web"}), ports(), None),
            (json!({"number": 80}), None, None),
            (json!({"number": 53}), ports(), Some("it has no TCP port 53")),
            (json!({"number": 81}), Some(json!({"ports": [{"port": 80}]})), Some("it has no TCP port 81")),
            (json!({"name": "http"}), ports(), Some("it has no TCP port named \"http\"")),
            (
                json!({"number": 80}),
                Some(json!({"type": "ExternalName"})),
                Some("ExternalName Services are not supported"),
            ),
        ] {
            let backend = json!({"service": {"name": "shop", "port": port}});
            let spec = json!({"defaultBackend": backend, "rules": [{"http": {"paths": [{"backend": backend}]}}]});
            let expected = cause.map(|cause| format!("Requests for the Service shop get 503: {cause}"));
            assert_eq!(messages(json!({"spec": spec}), service), Vec::from_iter(expected));
        }
    }

    #[test]
    fn only_the_annotations_of_other_ingress_controllers_are_named() {
        let annotations = json!({
            "nginx.ingress.kubernetes.io/auth-url": "",
            "konghq.com/plugins": "",
            "kubernetes.io/ingress.class": "skerry",
            "meta.helm.sh/release-name": "",
            "mynginx.org/owner": "",
            "nginx.org": "",
        });
        assert_eq!(
            messages(json!({"metadata": {"annotations": annotations}}), None),
            ["The Ingress is served without konghq.com/plugins, nginx.ingress.kubernetes.io/auth-url"]
        );
    }
}
