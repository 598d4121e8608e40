//! The logs of an application's pods, as one stream.

mod lines;
mod pods;

use std::future::ready;

use futures::{StreamExt, TryStreamExt, future, stream};
use jiff::Timestamp;
use serde_json::{Value, json};
use skerry_reconcile::{Key, Resource};

use self::lines::{Line, Lines};
use super::{Target, tree};
use crate::call::Call;
use crate::message::{Fields, Frames, Payload};
use crate::status::{Result, Status};

const PODS: Resource = Resource::new("v1", "Pod", "pods");
/// What RBAC is asked about.
const POD_LOGS: Resource = Resource::new("v1", "Pod", "pods/log");
const MAX_PODS: usize = 100;

pub async fn logs(call: Call) -> Result<Frames> {
    let (query, target) = (&call.message, Target::of(&call.message));
    let pods = pods::selected(&tree::whole(&call, &target).await?.nodes, query);
    check_rights(&call, &pods)?;
    if pods.len() > MAX_PODS {
        return Err(Status::invalid(format_args!("more than {MAX_PODS} pods match; name a resource")));
    }
    let (until, filter, client) = (until(query)?, TextFilter::of(query), call.own_client());
    let logs = future::try_join_all(pods.iter().map(|pod| open(&client, pod, query))).await?;
    let before_end = move |line: &Line| ready(Ok(until.is_none_or(|until| line.time <= until)));
    let logs = logs.into_iter().map(|log| log.try_take_while(before_end).boxed());
    // A followed log may stay silent, so no line can wait for the other logs' next ones.
    let lines = if query.flag("follow") { stream::select_all(logs).boxed() } else { lines::in_order(logs.collect()) };
    let entries = lines.try_filter(move |line| ready(filter.passes(&line.text))).map_ok(|line| entry(&line, false));
    let last = stream::once(async { Ok(entry(&Line::note("".into(), String::new()), true)) });
    Ok(call.guard(entries.chain(last), move |call| target.reopen(call).and(check_rights(call, &pods))))
}

fn check_rights(call: &Call, pods: &[Key]) -> Result<()> {
    pods.iter().try_for_each(|pod| call.require(&["get"], &POD_LOGS, pod))
}

/// A pod that has no such log yet, or no longer, says so in a line and does not hide the others.
async fn open(client: &kube::Client, pod: &Key, query: &Value) -> Result<Lines> {
    let request = http::Request::get(format!("{}/log?{}", PODS.object_path(pod), options(query))).body(Vec::new());
    match client.request_stream(request.map_err(Status::internal)?).await {
        Ok(log) => Ok(lines::read(pod.name.clone(), log)),
        Err(kube::Error::Api(status)) if matches!(status.code, 400 | 404) => {
            Ok(stream::iter([Ok(Line::note(pod.name.clone(), status.message))]).boxed())
        }
        Err(kube::Error::Api(status)) => Err(Status::of_api(status.code, status.message)),
        Err(error) => Err(Status::internal(error)),
    }
}

fn options(query: &Value) -> String {
    let mut options = form_urlencoded::Serializer::new(String::new());
    options.append_pair("timestamps", "true");
    for name in ["follow", "previous"].into_iter().filter(|name| query.flag(name)) {
        options.append_pair(name, "true");
    }
    for name in ["container", "sinceTime"].into_iter().filter(|name| !query.text(name).is_empty()) {
        options.append_pair(name, query.text(name));
    }
    for name in ["sinceSeconds", "tailLines"].into_iter().filter(|name| query.number(name) > 0) {
        options.append_pair(name, &query.number(name).to_string());
    }
    options.finish()
}

fn until(query: &Value) -> Result<Option<Timestamp>> {
    let text = Some(query.text("untilTime")).filter(|text| !text.is_empty());
    text.map(str::parse).transpose().map_err(|error| Status::invalid(format_args!("invalid untilTime: {error}")))
}

fn entry(Line { pod, time, text }: &Line, last: bool) -> Payload {
    let (seconds, exact) = (format!("{time:.0}"), time.to_string());
    json!({"podName": pod, "content": text, "timeStamp": seconds, "timeStampStr": exact, "last": last}).into()
}

/// Text that a line must hold or, after a `!`, must not.
struct TextFilter {
    text: String,
    excludes: bool,
    matches_case: bool,
}

impl TextFilter {
    fn of(query: &Value) -> Self {
        let (filter, matches_case) = (query.text("filter"), query.flag("matchCase"));
        let (text, excludes) = filter.strip_prefix('!').map_or((filter, false), |text| (text, true));
        Self { text: if matches_case { text.into() } else { text.to_lowercase() }, excludes, matches_case }
    }

    fn passes(&self, line: &str) -> bool {
        let holds =
            || if self.matches_case { line.contains(&self.text) } else { line.to_lowercase().contains(&self.text) };
        self.text.is_empty() || holds() != self.excludes
    }
}
