//! Keeps an application small enough to store. One whose status cannot be written would never finish anything.

use jiff::Timestamp;
use serde_json::{Value, json};
use skerry_kinds::toolkit::Json;

/// Leaves room below the store's 1.5 MiB for managed fields and the owner's edits.
const MAX_BYTES: usize = 1400 << 10;
const MAX_MESSAGE_BYTES: usize = 2048;
const KEPT_FAILURES: usize = 100;
const STATE: &str = "status.operationState";
const RESULTS: &str = "status.operationState.syncResult.resources";

/// Leaves out details, the least useful first, until the application fits.
pub fn fit(app: &mut Value, now: Timestamp) {
    let steps: [&dyn Fn(&mut Value); 4] =
        [&shorten_messages, &drop_past_results, &drop_resources, &|app| give_up(app, now)];
    for step in steps {
        if app.to_string().len() <= MAX_BYTES {
            return;
        }
        step(app);
    }
}

fn is_failure(result: &Value) -> bool {
    matches!(result.text("hookPhase"), "Failed" | "Error")
}

fn is_operating(app: &Value) -> bool {
    matches!(app.at(STATE).text("phase"), "Running" | "Terminating")
}

fn shorten(holder: &mut Value) {
    if let Some(Value::String(message)) = holder.get_mut("message") {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
    }
}

fn shorten_messages(app: &mut Value) {
    app.at_mut(STATE).into_iter().for_each(shorten);
    app.list_mut("status.conditions").iter_mut().for_each(shorten);
    let mut failures = 0;
    for result in app.list_mut(RESULTS) {
        failures += usize::from(is_failure(result));
        if is_failure(result) && failures <= KEPT_FAILURES { shorten(result) } else { drop(result.unset("message")) }
    }
}

/// A running sync needs its results to carry on.
fn drop_past_results(app: &mut Value) {
    if is_operating(app) {
        return;
    }
    if let Some(Value::Array(results)) = app.at_mut(RESULTS) {
        results.retain(is_failure);
        results.truncate(KEPT_FAILURES);
    }
    for request in ["operation.sync.resources", "operation.sync.manifests"] {
        app.at_mut(STATE).and_then(|state| state.unset(request));
    }
}

fn drop_resources(app: &mut Value) {
    if app.unset("status.resources").is_some() {
        let warning = json!({"type": "StatusTooLargeWarning", "message": "There are too many objects to list"});
        let conditions = app.list("status.conditions").iter().cloned().chain([warning]).collect::<Value>();
        app.set("status.conditions", conditions);
    }
}

fn give_up(app: &mut Value, now: Timestamp) {
    if is_operating(app) {
        app.unset("operation");
        let state = app.place(STATE);
        state.set("phase", "Error");
        state.set("message", "the operation is too large to record; split the application");
        state.set("finishedAt", json!(now));
        drop_past_results(app);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each object takes about 200 bytes among the resources, and 400 among the results.
    fn fitted(objects: usize, phase: &str) -> Value {
        let name = "n".repeat(190);
        let mut results = vec![json!({"name": name, "hookPhase": "Running", "message": "m".repeat(170)}); objects];
        results[0] = json!({"hookPhase": "Failed", "message": "é".repeat(5000)});
        let mut app = json!({"operation": {}, "status": {"resources": vec![json!({"name": name}); objects]}});
        app.set(STATE, json!({"phase": phase, "syncResult": {"resources": results}}));
        fit(&mut app, Timestamp::UNIX_EPOCH);
        assert!(app.to_string().len() <= MAX_BYTES);
        assert!(app.list(RESULTS)[0].has("message"));
        app
    }

    #[test]
    fn the_least_useful_details_go_first() {
        for (objects, phase, expected) in [
            (2000, "Running", (true, 2000, 2000, "Running")),
            (3000, "Running", (false, 3000, 3000, "Running")),
            (5000, "Failed", (false, 1, 5000, "Failed")),
            (5000, "Running", (false, 5000, 0, "Running")),
            (9000, "Running", (false, 1, 0, "Error")),
        ] {
            let app = fitted(objects, phase);
            let (results, resources) = (app.list(RESULTS), app.list("status.resources"));
            let has_messages = results.get(1).is_some_and(|result| result.has("message"));
            assert_eq!((has_messages, results.len(), resources.len(), app.at(STATE).text("phase")), expected);
            assert_eq!(app.has("operation"), expected.3 != "Error");
            assert_eq!(app.has("status.conditions"), resources.is_empty());
        }
    }
}
