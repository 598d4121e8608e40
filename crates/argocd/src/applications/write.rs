//! Creating applications, and changing what their owners may change. The status and the operation are not among that.

use serde_json::{Value, json};
use skerry_gitops::{APPLICATIONS, Application, NAMESPACE};
use skerry_reconcile::Key;
use skerry_schema::patch;

use super::{CHANGE, Target, answer, cached, edit, parse, view};
use crate::call::Call;
use crate::message::{Fields, Payload, normalized, parse_json};
use crate::status::{Code, Result, Status};

const OWNERS_METADATA: [&str; 3] = ["labels", "annotations", "finalizers"];

pub async fn create(call: Call) -> Result<Payload> {
    let sent = &call.message["application"];
    let key = key_of(sent)?;
    // As in Kubernetes, a right to create is not limited by name.
    call.require(&["create"], &APPLICATIONS, &Key::new(&key.namespace, ""))?;
    let wanted = checked(&call, &key, sent).await?;
    let app = match call.server.api.create(&APPLICATIONS, &key.namespace, &wanted).await {
        Err(error) if error.is_already_exists() => create_again(&call, &key, &wanted).await?,
        outcome => {
            let app = cached(&call, outcome?).await?;
            call.record(APPLICATIONS, &app.meta, "ResourceCreated", "created application");
            app
        }
    };
    answer(&call, &app)
}

/// Creating what exists changes nothing, unless the request says `upsert`.
async fn create_again(call: &Call, key: &Key, wanted: &Value) -> Result<Application> {
    let upsert = call.message.flag("upsert");
    call.require(if upsert { CHANGE } else { &["get"] }, &APPLICATIONS, key)?;
    let stored = call.server.api.get(&APPLICATIONS, key).await?;
    let (app, existing): (Application, Value) = (stored.parse()?, stored.parse()?);
    let merge = |object: &mut Value| {
        object["spec"] = wanted["spec"].clone();
        patch::merge(&mut object["metadata"], &wanted["metadata"]).map_err(Status::invalid)
    };
    let mut merged = existing.clone();
    merge(&mut merged)?;
    match (merged == existing, upsert) {
        (true, _) => Ok(app),
        (false, true) => save(call, &app, merge).await,
        (false, false) => {
            Err(Status::invalid("existing application spec is different, use upsert flag to force update"))
        }
    }
}

pub async fn update(call: Call) -> Result<Payload> {
    let sent = &call.message["application"];
    let app = Target { key: key_of(sent)?, ..Target::of(&call.message) }.open(&call, CHANGE)?;
    answer(&call, &replace(&call, &app, sent).await?)
}

pub async fn update_spec(call: Call) -> Result<Payload> {
    let app = Target::of(&call.message).open(&call, CHANGE)?;
    let wanted = checked(&call, &app.meta.key(), &json!({"spec": call.message["spec"]})).await?;
    let change = |object: &mut Value| {
        object["spec"] = wanted["spec"].clone();
        Ok(())
    };
    Ok(save(&call, &app, change).await?.to_value()["spec"].take().into())
}

pub async fn patch(call: Call) -> Result<Payload> {
    let app = Target::of(&call.message).open(&call, CHANGE)?;
    let apply = match call.message.text("patchType") {
        "" | "json" => patch::json,
        "merge" => patch::merge,
        other => return Err(Status::invalid(format_args!("patch type {other:.100?} is not supported"))),
    };
    // A JSON patch can copy and test, so it gets no more than its author could read.
    let mut object = view::of(&call, &app);
    apply(&mut object, &parse_json(call.message.text("patch"))?).map_err(Status::invalid)?;
    answer(&call, &replace(&call, &app, &object).await?)
}

async fn replace(call: &Call, app: &Application, sent: &Value) -> Result<Application> {
    let wanted = checked(call, &app.meta.key(), sent).await?;
    let change = |object: &mut Value| {
        object["spec"] = wanted["spec"].clone();
        for field in OWNERS_METADATA {
            object["metadata"][field] = wanted["metadata"][field].clone();
        }
        Ok(())
    };
    save(call, app, change).await
}

async fn save(call: &Call, app: &Application, change: impl Fn(&mut Value) -> Result<()>) -> Result<Application> {
    let app = edit(call, app, change).await?;
    call.record(APPLICATIONS, &app.meta, "ResourceUpdated", "updated application spec");
    Ok(app)
}

fn key_of(sent: &Value) -> Result<Key> {
    match sent["metadata"].text("name") {
        "" => Err(Status::invalid("the application has no name")),
        name => Ok(Key::new(sent["metadata"].text_or("namespace", NAMESPACE), name)),
    }
}

/// The owner's part of `sent`, if its project allows it and, unless the request opts out, it renders.
async fn checked(call: &Call, key: &Key, sent: &Value) -> Result<Value> {
    let mut wanted = json!({"metadata": {"namespace": key.namespace, "name": key.name}, "spec": sent["spec"]});
    for field in OWNERS_METADATA {
        wanted["metadata"][field] = sent["metadata"][field].clone();
    }
    let mut wanted = normalized("Application", wanted)?;
    wanted["spec"]["project"] = wanted["spec"].text_or("project", "default").into();

    let delivery = &call.server.delivery;
    let app = parse(&wanted)?;
    if !delivery.counts(&app) {
        let (namespace, project) = (&key.namespace, &app.spec.project);
        let message = format!("project {project:?} does not permit applications in namespace {namespace:?}");
        return Err(Code::PermissionDenied.because(message));
    }
    delivery.validate(&wanted, call.message["validate"] != false).await?;
    Ok(wanted)
}
