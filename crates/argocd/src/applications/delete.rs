//! Deleting an application. Its finalizer tells the controller what becomes of its objects.

use serde_json::{Value, json};
use skerry_gitops::{APPLICATIONS, FINALIZER};

use super::{Target, edit};
use crate::call::Call;
use crate::message::{Fields, Payload};
use crate::status::{Result, Status};

pub async fn delete(call: Call) -> Result<Payload> {
    let target = Target::of(&call.message);
    let app = target.open(&call, &["delete"])?;
    let finalizer = finalizer(&call.message)?;
    let change = |object: &mut Value| {
        set_finalizer(&mut object["metadata"], finalizer.as_deref());
        Ok(())
    };
    let server = &call.server;
    server.tombstones.add(app.clone());
    edit(&call, &app, change).await?;
    match server.api.delete(&APPLICATIONS, &target.key, &json!({"preconditions": {"uid": app.meta.uid}})).await {
        // Taking the finalizer away has completed an earlier deletion.
        Err(error) if error.is_not_found() => {}
        outcome => drop(outcome?),
    }
    server.delivery.applications().untyped().saw_deletion(&target.key, &app.meta.uid).await;
    call.record(APPLICATIONS, &app.meta, "ResourceDeleted", "deleted application");
    Ok(json!({}).into())
}

fn finalizer(request: &Value) -> Result<Option<String>> {
    match (request["cascade"] != false, request.text("propagationPolicy").to_lowercase().as_str()) {
        (false, "") => Ok(None),
        (false, _) => Err(Status::invalid("a propagation policy needs a cascading deletion")),
        (true, "") => Ok(Some(FINALIZER.into())),
        (true, policy @ ("foreground" | "background")) => Ok(Some(format!("{FINALIZER}/{policy}"))),
        (true, other) => Err(Status::invalid(format_args!("invalid propagation policy: {other:.100}"))),
    }
}

fn set_finalizer(metadata: &mut Value, wanted: Option<&str>) {
    // An object that is being deleted takes no new finalizer.
    if wanted.is_some() && !metadata["deletionTimestamp"].is_null() {
        return;
    }
    let others = metadata.texts("finalizers").filter(|held| held.split('/').next() != Some(FINALIZER));
    metadata["finalizers"] = others.chain(wanted).collect();
}
