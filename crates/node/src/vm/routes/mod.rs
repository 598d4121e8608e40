//! `/guest/{namespace}/{pod}/…`: what virtctl does to a running guest.

mod control;
mod port_forward;
mod seats;
mod sessions;

use std::fmt::Display;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Path};
use axum::routing::{get, put};
use http::StatusCode;
use http::request::Parts;
use serde::Deserialize;
use skerry_reconcile::Key;

use self::seats::Seats;
use super::Guest;
use crate::logs::Refusal;
use crate::pods::Pods;

struct Shared {
    pods: Arc<Pods>,
    consoles: Seats,
    screens: Seats,
}

pub fn router(pods: Arc<Pods>) -> axum::Router {
    let actions = axum::Router::new()
        .route("/pause", put(control::pause))
        .route("/unpause", put(control::unpause))
        .route("/softreboot", put(control::soft_reboot))
        .route("/reset", put(control::reset))
        .route("/screenshot", get(control::screenshot))
        .route("/console", get(sessions::console))
        .route("/vnc", get(sessions::vnc))
        .route("/portforward/{port}/{protocol}", get(port_forward::forward));
    let shared = Shared { pods, consoles: Seats::default(), screens: Seats::default() };
    axum::Router::new().nest("/guest/{namespace}/{pod}", actions).with_state(Arc::new(shared))
}

impl FromRequestParts<Arc<Shared>> for Guest {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, shared: &Arc<Shared>) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Names {
            namespace: String,
            pod: String,
        }
        let names = Path::<Names>::from_request_parts(request, shared).await;
        let Path(Names { namespace, pod }) = names.map_err(|rejection| (rejection.status(), rejection.body_text()))?;
        super::find(&shared.pods, &Key::new(&namespace, &pod)).await
    }
}

fn failed(error: impl Display) -> Refusal {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}
