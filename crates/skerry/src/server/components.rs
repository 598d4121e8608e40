//! The long-running parts of the process, and their ways to the API.

use std::convert::Infallible;

use anyhow::anyhow;
use skerry_apiserver::{Component, Server};
use tokio::task::JoinSet;

pub fn client(server: &Server, component: Component<'_>) -> kube::Client {
    let connection = server.local(component);
    let service = tower::service_fn(move |request: http::Request<kube::client::Body>| {
        let response = connection.send(request.map(axum::body::Body::new));
        async { Ok::<_, Infallible>(response.await) }
    });
    kube::Client::new(service, "default")
}

/// Tasks that are meant to run as long as the server does.
#[derive(Default)]
pub struct Components(JoinSet<&'static str>);

impl Components {
    pub fn start(&mut self, name: &'static str, task: impl Future + Send + 'static) {
        self.0.spawn(async move {
            task.await;
            name
        });
    }

    /// Waits for one of them to end. A server without it would only seem to work.
    pub async fn failure(&mut self) -> anyhow::Error {
        match self.0.join_next().await {
            Some(Ok(name)) => anyhow!("the {name} has stopped"),
            Some(Err(cause)) => anyhow!("a part of the server has failed: {cause}"),
            None => std::future::pending().await,
        }
    }
}
