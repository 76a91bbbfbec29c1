//! Makes a pass whenever Git or a managed object changes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::State;
use super::feed::Reading;
use super::journal::Journal;
use crate::api::Object;
use crate::apply::Syncer;
use crate::live::Change;
use crate::plan::Agent;
use crate::render::Desired;

const LEAST_PAUSE: Duration = Duration::from_millis(20);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(60);

pub async fn run(syncer: Syncer, mut readings: watch::Receiver<Reading>, state: watch::Sender<State>) {
    let (mut changes, mut journal) = (syncer.cache.subscribe(), Journal::default());
    // What was read, and the copy that passes adjust to the server.
    let mut current: Option<(Arc<Desired>, Desired)> = None;
    let (mut is_waiting, mut retry): (bool, Option<Duration>) = (false, None);
    loop {
        let matters = async {
            while let Some(change) = changes.recv().await {
                if current.is_some() && (is_waiting && is_cluster_api(&change) || is_edit(&change, &syncer.agent)) {
                    return;
                }
            }
        };
        tokio::select! {
            result = readings.changed() => if result.is_err() { return },
            () = matters => {}
            () = tokio::time::sleep(retry.unwrap_or_default()), if retry.is_some() => {}
        }
        let started = Instant::now();
        while changes.try_recv().is_ok() {}
        let Reading { desired, failure } = readings.borrow_and_update().clone();
        if let Some(desired) =
            desired.filter(|desired| current.as_ref().is_none_or(|(read, _)| !Arc::ptr_eq(read, desired)))
        {
            journal.reading(&desired);
            current = Some((desired.clone(), Desired::clone(&desired)));
        }
        let outcome = match &mut current {
            Some((_, desired)) => Some(syncer.pass(desired).await),
            None => None,
        };
        journal.pass(failure.as_deref(), outcome.as_ref());
        let plan = outcome.as_ref().and_then(|outcome| outcome.as_ref().ok()).map(|pass| &pass.plan);
        let has_failed = outcome.is_some() && plan.is_none_or(|plan| !plan.errors.is_empty());
        retry = has_failed.then(|| retry.map_or(FIRST_RETRY, |last| (last * 2).min(LAST_RETRY)));
        is_waiting = plan.is_some_and(|plan| !plan.waiting.is_empty() && plan.errors.is_empty());
        state.send_replace(match plan {
            Some(plan) if !has_failed && failure.is_none() && plan.is_settled() => State::Settled,
            Some(_) if !has_failed && failure.is_none() => State::Working,
            _ => State::Troubled,
        });
        // A rollout changes something all the time, and must leave the reconcilers their share of the processor.
        tokio::time::sleep(started.elapsed().clamp(LEAST_PAUSE, FIRST_RETRY)).await;
    }
}

fn is_cluster_api(change: &Change) -> bool {
    change.objects().any(|object| object.kind().is_cluster_api() || change.new.is_none())
}

/// Whether something other than a status has changed, in an object that a plan may depend on.
fn is_edit(change: &Change, agent: &Agent) -> bool {
    let is_followed = |object: &Arc<Object>| {
        let kind = object.kind();
        agent.owns(object) || kind.is_template() || kind.is_pool() || kind == crate::api::kinds::CLUSTER
    };
    let substance = |object: &Object| {
        let mut object = object.clone();
        for pointer in ["/status", "/metadata/resourceVersion", "/metadata/managedFields"] {
            crate::api::Json::cut(&mut object.0, pointer);
        }
        object
    };
    change.objects().any(is_followed) && change.old.as_deref().map(substance) != change.new.as_deref().map(substance)
}
