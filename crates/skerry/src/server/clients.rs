//! The ways of the server's own parts to its API.

use skerry_apiserver::{Component, Server};

pub fn client(server: &Server, component: Component<'_>) -> kube::Client {
    conditional_client(server, component, || true)
}

/// A client whose requests fail unless `is_leading`.
pub fn conditional_client(
    server: &Server,
    component: Component<'_>,
    is_leading: impl Fn() -> bool + Send + 'static,
) -> kube::Client {
    let connection = server.local(component);
    let service = tower::service_fn(move |request: http::Request<kube::client::Body>| {
        let response = is_leading().then(|| connection.send(request.map(axum::body::Body::new)));
        async { Ok::<_, axum::BoxError>(response.ok_or("this server does not lead")?.await) }
    });
    kube::Client::new(service, "default")
}
