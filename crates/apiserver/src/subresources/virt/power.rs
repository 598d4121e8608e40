//! Start, stop and restart: each edits the VirtualMachine, and its controller does the rest.

use http::StatusCode;
use serde_json::{Value, json};

use super::{Options, has_ended, instance, pod_of};
use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::pipeline::{DeleteOptions, Part, Write, delete};
use crate::value::ValueExt;
use crate::wire::{Response, response};

#[derive(Debug, Default, PartialEq)]
struct Edit {
    /// Whether the machine is switched on or off for good.
    running: Option<bool>,
    requests: Vec<Value>,
}

pub async fn handle(call: &Call, options: &Options) -> Result<Response> {
    let (action, mut write) = (call.target.subresource.as_str(), Write::new(call, Part::Whole)?);
    write.options.dry_run = options.is_dry_run(call)?;
    match (action, options.grace_period) {
        (_, Some(..=-1)) => return Err(ApiError::bad_request("the grace period may not be negative")),
        ("restart", Some(1..)) => return Err(ApiError::bad_request("a forced restart supports only gracePeriod=0")),
        _ => {}
    }
    let instance = instance(call).ok();
    let edit = |machine: &mut Value| {
        let edit = plan(action, run_strategy(machine), instance.as_ref(), options);
        edit.and_then(|edit| edit.apply(machine)).map_err(|why| ApiError::conflict(call.subject(), why))
    };
    write.amend(&edit).await?;
    if let (Some(seconds), Some(instance), false) = (options.grace_period, &instance, write.options.dry_run)
        && action != "start"
        && let Some(pod) = pod_of(call, instance)?
    {
        // With no grace at all, the pod would be forgotten before QEMU has let go of its disks.
        let (for_pod, options) = (call.about("", "pods", pod.name())?, json!({"gracePeriodSeconds": seconds.max(1)}));
        match delete(&for_pod, pod.name(), &DeleteOptions::from_value(&for_pod, &options)?).await {
            Err(error) if error.code != StatusCode::NOT_FOUND => return Err(error),
            _ => {}
        }
    }
    Ok(response(StatusCode::ACCEPTED, "text/plain", ()))
}

fn run_strategy(machine: &Value) -> &str {
    match machine["spec"]["running"].as_bool() {
        Some(true) => "Always",
        Some(false) => "Halted",
        None => machine["spec"]["runStrategy"].text(),
    }
}

fn plan(action: &str, strategy: &str, instance: Option<&Value>, options: &Options) -> Result<Edit, String> {
    let is_live = instance.is_some_and(|instance| !has_ended(instance));
    let stop = instance.map(|instance| json!({"action": "Stop", "uid": instance["metadata"]["uid"]}));
    let mut start = json!({"action": "Start"});
    if options.paused {
        start["data"] = json!({"paused": "true"});
    }
    let requests = match (action, strategy) {
        ("start", _) if is_live => return Err("VM is already running".into()),
        ("start", "Halted") => {
            return Ok(Edit { running: Some(true), requests: options.paused.then_some(start).into_iter().collect() });
        }
        ("stop", "Always" | "Once") => return Ok(Edit { running: Some(false), ..Edit::default() }),
        ("start", "Always" | "Once") | ("restart", "Halted" | "Once") => {
            return Err(format!("{strategy} does not support manual {action} requests"));
        }
        ("stop", _) if !is_live => return Err("VM is not running".into()),
        ("restart", _) if instance.is_none() => return Err("VM is not running".into()),
        ("stop", "Halted") if options.grace_period.is_some() => [None, None],
        ("stop", "Halted") => {
            return Err("Halted only supports manual stop requests with a shorter grace period".into());
        }
        ("stop", _) => [stop, None],
        _ => [stop, Some(start)],
    };
    Ok(Edit { running: None, requests: requests.into_iter().flatten().collect() })
}

impl Edit {
    fn apply(self, machine: &mut Value) -> Result<(), String> {
        let is_stop = self.running == Some(false) || matches!(&self.requests[..], [only] if only["action"] == "Stop");
        let status = &mut machine["status"];
        if is_stop {
            status.remove("stateChangeRequests");
        }
        if !self.requests.is_empty() {
            if !status["stateChangeRequests"].items().is_empty() {
                return Err("unable to complete request: stop/start already underway".into());
            }
            status["stateChangeRequests"] = self.requests.into();
        }
        if status.is_null() {
            machine.remove("status");
        }
        let Some(running) = self.running else { return Ok(()) };
        match machine["spec"]["running"].is_boolean() {
            true => machine["spec"]["running"] = running.into(),
            false => machine["spec"]["runStrategy"] = if running { "Always" } else { "Halted" }.into(),
        }
        machine["metadata"]["generation"] = (machine["metadata"]["generation"].as_i64().unwrap_or(0) + 1).into();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn the_run_strategy_decides_what_a_request_does() {
        for (strategy, phase, wanted) in [
            ("Always", Some("Running"), ["409", "Halted", "Stop Start"]),
            ("Always", None, ["409", "Halted", "409"]),
            ("Halted", None, ["Always", "409", "409"]),
            ("Halted", Some("Running"), ["409", "409", "409"]),
            ("Manual", None, ["Start", "409", "409"]),
            ("Manual", Some("Failed"), ["Stop Start", "409", "Stop Start"]),
            ("RerunOnFailure", Some("Running"), ["409", "Stop", "Stop Start"]),
            ("Once", Some("Succeeded"), ["409", "Halted", "409"]),
        ] {
            let instance = phase.map(|phase| json!({"status": {"phase": phase}}));
            let found = ["start", "stop", "restart"].map(|action| {
                match plan(action, strategy, instance.as_ref(), &Options::default()) {
                    Err(_) => "409".to_owned(),
                    Ok(Edit { running: Some(running), .. }) => if running { "Always" } else { "Halted" }.to_owned(),
                    Ok(edit) => edit.requests.iter().map(|request| request["action"].text()).join(" "),
                }
            });
            assert_eq!(found, wanted, "{strategy} {phase:?}");
        }
    }

    #[test]
    fn only_a_stop_overrides_a_waiting_request() {
        let mut machine = json!({"spec": {"running": true}, "status": {"stateChangeRequests": [{"action": "Start"}]}});
        assert!(Edit { running: None, requests: vec![json!({"action": "Start"})] }.apply(&mut machine).is_err());
        Edit { running: Some(false), requests: Vec::new() }.apply(&mut machine).unwrap();
        assert_eq!(machine, json!({"metadata": {"generation": 1}, "spec": {"running": false}, "status": {}}));
    }
}
