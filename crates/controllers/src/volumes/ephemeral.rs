//! Makes a claim for each generic ephemeral volume of a pod. The pod owns it, so it goes with the pod.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use skerry_reconcile::{
    Api, Event, Informer, Key, Meta, Projection, Queue,
    kinds::{Claim, PodSummary},
};

use crate::{
    CONCURRENCY, Context,
    action::{Action, Write},
    executor::{Error, Executor, Subject},
};

const FAILED: &str = "FailedBinding";

#[derive(Deserialize)]
pub struct Pod {
    metadata: Meta,
    spec: Value,
}

pub fn plan(Pod { metadata: pod, spec }: &Pod, claim: impl Fn(&Key) -> Option<Arc<Claim>>) -> Vec<Action> {
    let plan_volume = |volume: &Value| {
        let (name, template) = (volume["name"].as_str()?, volume["ephemeral"].get("volumeClaimTemplate")?);
        let key = Key::new(&pod.namespace, &format!("{}-{name}", pod.name));
        if let Some(claim) = claim(&key) {
            let message =
                format!("ephemeral volume {name}: PVC {key} was not created for pod {} (pod is not owner)", pod.key());
            return (!claim.metadata.is_controlled_by(pod)).then(|| Action::Record(Event::warning(FAILED, message)));
        }
        let metadata = json!({
            "name": key.name,
            "labels": template["metadata"]["labels"],
            "annotations": template["metadata"]["annotations"],
            "ownerReferences": [PodSummary::RESOURCE.controller_reference(pod)],
        });
        Some(
            Write::create(Claim::RESOURCE, &pod.namespace, json!({"metadata": metadata, "spec": template["spec"]}))
                .into(),
        )
    };
    spec["volumes"].as_array().filter(|_| !pod.is_deleting()).into_iter().flatten().filter_map(plan_volume).collect()
}

struct Controller {
    api: Api,
    pods: Informer<PodSummary>,
    claims: Informer<Claim>,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        api: context.api.clone(),
        pods: context.informers.get(),
        claims: context.informers.get(),
        executor: Executor::new(context, "ephemeral_volume"),
    });
    let (Controller { pods, claims, .. }, queue) = (&*controller, Queue::default());
    tokio::join!(pods.synced(), claims.synced());
    let for_pods = queue.clone();
    let _pods = pods.subscribe(move |change| {
        let Some(pod) = change.new.filter(|pod| !pod.claims.is_empty()) else { return };
        if change.old.is_none_or(|old| old.metadata.uid != pod.metadata.uid) {
            for_pods.add(pod.metadata.key());
        }
    });
    let (for_claims, users) = (queue.clone(), pods.clone());
    let _claims = claims.subscribe(move |change| {
        let (None, Claim { metadata: gone, .. }) = (change.new, change.object) else { return };
        let uses_it = |pod: &Arc<PodSummary>| pod.claims.iter().any(|name| **name == *gone.name);
        users
            .in_namespace(&gone.namespace)
            .into_iter()
            .filter(uses_it)
            .for_each(|pod| for_claims.add(pod.metadata.key()));
    });
    queue.run("ephemeral volumes of Pod", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        if !self.pods.get(&key).is_some_and(|pod| self.may_lack_claims(&pod)) {
            return Ok(());
        }
        // The cache holds no templates.
        let pod: Pod = match self.api.get(&PodSummary::RESOURCE, &key).await {
            Err(error) if error.is_not_found() => return Ok(()),
            live => live?.parse()?,
        };
        let subject = Subject { resource: PodSummary::RESOURCE, meta: &pod.metadata, recheck: &|_| () };
        let outcome = self.executor.execute(&subject, plan(&pod, |key| self.claims.get(key))).await;
        if let Some((write, why)) = outcome.as_ref().err().and_then(Error::refusal) {
            let event = Event::warning(FAILED, format!("create PVC {}: {why}", write.key.name));
            self.executor.execute(&subject, vec![Action::Record(event)]).await?;
        }
        outcome
    }

    fn may_lack_claims(&self, PodSummary { metadata: pod, claims, .. }: &PodSummary) -> bool {
        let owns = |name: &str| {
            self.claims.get(&Key::new(&pod.namespace, name)).is_some_and(|claim| claim.metadata.is_controlled_by(pod))
        };
        claims.iter().any(|name| name.starts_with(&*pod.name) && !owns(name))
    }
}
