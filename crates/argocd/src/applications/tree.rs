//! An application's resource tree, once or as a stream.

use futures::{StreamExt, stream};
use serde_json::Value;
use skerry_tree::{Filter, Tree};

use super::{READ, Target};
use crate::call::Call;
use crate::message::{Fields, Frames, Payload};
use crate::status::Result;
use crate::transport::is_grpc;

pub async fn snapshot(call: Call) -> Result<Payload> {
    let (target, mut filter) = (target(&call.message), filter(&call.message));
    // `argocd app get --output tree` repeats the application's name in `name`, and means the whole tree.
    if is_grpc(&call.headers) && filter.name == *target.key.name && filter.kind.is_empty() {
        filter.name.clear();
    }
    Ok(Payload::Tree(current(&call, &target, &filter).await?))
}

pub async fn watch(call: Call) -> Result<Frames> {
    let target = target(&call.message);
    target.open(&call, READ)?;
    let trees = call.server.delivery.live().watch(&target.key, filter(&call.message));
    // Had it been deleted meanwhile, the stream would wait for another of its name.
    target.reopen(&call)?;
    let frames = trees.map(|tree| Ok(Payload::Tree(tree))).chain(stream::iter([Err(target.not_found())]));
    Ok(call.guard(frames, move |call| target.reopen(call)))
}

/// The unfiltered tree, for a caller who may get the application.
pub(super) async fn whole(call: &Call, target: &Target) -> Result<Tree> {
    current(call, target, &Filter::default()).await
}

async fn current(call: &Call, target: &Target, filter: &Filter) -> Result<Tree> {
    let delivery = &call.server.delivery;
    target.open(call, READ)?;
    delivery.settled(&target.key).await;
    delivery.live().tree(&target.key, filter).ok_or_else(|| target.not_found())
}

fn target(query: &Value) -> Target {
    Target::named(query, query.text("applicationName"))
}

fn filter(query: &Value) -> Filter {
    Filter {
        namespace: query.text("namespace").into(),
        name: query.text("name").into(),
        group: query.text("group").into(),
        version: query.text("version").into(),
        kind: query.text("kind").into(),
    }
}
