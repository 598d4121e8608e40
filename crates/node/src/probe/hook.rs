//! One run of a postStart or preStop hook. It has no time limit of its own.

use std::time::Duration;

use jiff::Timestamp;

use super::{Target, endpoint, http};
use crate::pod::spec::Hook;

const USER_AGENT: &str = "kube-lifecycle/1.34";
/// Of a failed command's output, which goes into the pod's status.
const QUOTED_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HookKind {
    PostStart,
    PreStop,
}

impl HookKind {
    /// A sleep counts from `since`, so that it goes on where an earlier server left it.
    pub async fn run(self, target: &Target, since: Timestamp) -> Result<(), String> {
        let hooks = &target.container.lifecycle;
        let hook = if self == Self::PostStart { &hooks.post_start } else { &hooks.pre_stop };
        match hook.as_deref() {
            Some(Hook { exec: Some(exec), .. }) => {
                let output = target.task.exec(&exec.command).await.map_err(|error| error.to_string())?;
                let quote = &output.text[..output.text.floor_char_boundary(QUOTED_BYTES)];
                output.success.then_some(()).ok_or_else(|| format!("Exec lifecycle hook failed: {quote:?}"))
            }
            // As upstream, any answer will do.
            Some(Hook { http_get: Some(get), .. }) => {
                let (host, port) = endpoint(target, get)?;
                http::get(&host, port, get, USER_AGENT).await.map(drop)
            }
            Some(Hook { sleep: Some(sleep), .. }) => {
                let slept = Timestamp::now().duration_since(since).try_into().unwrap_or_default();
                tokio::time::sleep(Duration::from_secs(sleep.seconds).saturating_sub(slept)).await;
                Ok(())
            }
            _ => Err("a hook must have an exec, httpGet or sleep handler".into()),
        }
    }
}
