//! The Events of one object.

use serde_json::{Value, json};
use skerry_reconcile::Resource;

use crate::call::Call;
use crate::message::Payload;
use crate::status::Result;

const EVENTS: Resource = Resource::new("v1", "Event", "events");

/// `namespace` is empty for a cluster-scoped object.
pub async fn about(call: &Call, namespace: &str, uid: &str) -> Result<Payload> {
    let selector = format!("involvedObject.uid={uid}");
    let query = form_urlencoded::Serializer::new(String::new()).append_pair("fieldSelector", &selector).finish();
    let path = format!("{}?{query}", EVENTS.collection_path(namespace));
    let list: Value = call.server.api.get_path(&path, "application/json").await?.parse()?;
    Ok(json!({"metadata": list["metadata"], "items": list["items"]}).into())
}
