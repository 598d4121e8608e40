//! `deployments/rollback`, which only retired versions have: asks the controller to restore a revision.

use http::StatusCode;
use serde_json::{Value, json};
use skerry_schema::field::{FieldErrors, Path};

use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::pipeline::{Part, Proposal, Write};
use crate::value::ValueExt;
use crate::wire::Response;

pub async fn handle(call: &Call, body: &[u8]) -> Result<Response> {
    let write = Write::new(call, Part::Whole)?;
    let rollback = call.read_subresource(&write, body)?;
    validate(call, &rollback)?;
    let propose = |old: Option<&Value>| {
        let mut deployment = old.cloned().unwrap_or_default();
        call.served().reveal(&mut deployment);
        for (key, value) in rollback["updatedAnnotations"].as_object().into_iter().flatten() {
            deployment["metadata"]["annotations"][key] = value.clone();
        }
        deployment["spec"]["rollbackTo"] = rollback["rollbackTo"].clone();
        call.served().absorb(&mut deployment, old);
        Ok(Proposal::Whole(deployment))
    };
    write.update(false, &propose).await?;
    let message = format!("rollback request for deployment {:?} succeeded", call.target.name);
    call.format().respond_with_success(StatusCode::CREATED, json!({"message": message, "code": 201}))
}

fn validate(call: &Call, rollback: &Value) -> Result<()> {
    let (errors, revision) = (&mut FieldErrors::default(), &rollback["rollbackTo"]["revision"]);
    match rollback["name"].text() {
        "" => errors.required(&Path::new("name"), "name is required"),
        name if name != call.target.name => {
            return Err(ApiError::bad_request("name in URL does not match name in DeploymentRollback object"));
        }
        _ => {}
    }
    if revision.as_i64().is_some_and(i64::is_negative) {
        errors.invalid(&Path::new("rollback.version"), revision, "must be greater than or equal to 0");
    }
    ApiError::check(call.endpoint.wire.subject(&call.target.name), errors)
}
