//! Keeps the nftables rules of ClusterIP Services equal to the cluster's state.

mod deletions;
mod flows;
mod plan;
mod rules;

use std::time::Duration;

use skerry_reconcile::Informers;
use skerry_reconcile::kinds::Protocol;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use self::deletions::Deletions;
use self::plan::Plan;
use self::rules::{Frontend, Ports, Script};
use crate::directory::Directory;
use crate::nft::{self, NftError};
use crate::{Config, table};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(30);
const LONGEST_REST: Duration = Duration::from_secs(1);

/// Runs until dropped, which leaves the rules in force. Needs [`PodNetwork::set_up`](crate::PodNetwork::set_up) first.
pub async fn run(informers: Informers, config: Config) {
    let directory = Directory::open(&informers).await;
    let deletions = Deletions::subscribe();
    let mut plan = Plan::default();
    let (mut is_table_known, mut retry) = (false, FIRST_RETRY);
    loop {
        let started = Instant::now();
        for service in directory.changed.take() {
            plan.set_service(service.clone(), directory.ports(&service));
        }
        let outcome =
            if is_table_known { write(&mut plan, String::new()).await } else { rewrite(&mut plan, &config).await };
        if let Err(error) = outcome {
            tracing::error!("cannot update the rules of Services: {error}");
            sleep(retry).await;
            (is_table_known, retry) = (false, (retry * 2).min(LAST_RETRY));
            continue;
        }
        // Resting for as long as the work took gathers a burst into few transactions, on half a core at most.
        sleep(started.elapsed().min(LONGEST_REST)).await;
        retry = FIRST_RETRY;
        is_table_known = tokio::select! {
            () = directory.changed.wait() => true,
            () = deletions.next() => has_table().await,
        };
    }
}

/// Replaces whatever an earlier run left. Deleting the table would be simpler, but a packet that
/// crosses the commit could miss both the old hooks and the new.
async fn rewrite(plan: &mut Plan, config: &Config) -> Result<(), NftError> {
    let chains = nft::chains().await?;
    plan.start_over(
        chains.iter().filter(|chain| table::owns(chain)).filter_map(|chain| Frontend::from_chain(&chain.name)),
    );
    if let Some(warning) = table::forwarding_warning(&chains) {
        tracing::warn!("{warning}");
    }
    write(plan, table::skeleton(config)).await
}

async fn write(plan: &mut Plan, preamble: String) -> Result<(), NftError> {
    let changes = plan.take_changes();
    let script = format!("{preamble}{}", Script(&changes));
    if !script.is_empty() {
        nft::apply(&script).await?;
    }
    forget_stale_flows(changes).await;
    Ok(())
}

async fn forget_stale_flows(mut changes: Ports) {
    changes.retain(|frontend, _| frontend.protocol == Protocol::Udp);
    if !changes.is_empty()
        && let Ok(Err(error)) = spawn_blocking(move || flows::forget_stale(&changes)).await
    {
        tracing::warn!("UDP clients may stay with endpoints that are gone: {error}");
    }
}

async fn has_table() -> bool {
    nft::chains().await.is_ok_and(|chains| chains.iter().any(table::owns))
}
