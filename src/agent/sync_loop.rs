//! Makes a pass whenever Git changes or a rollout moves, and a repair whenever a managed object is
//! edited.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::watch;

use super::Shared;
use super::feed::Reading;
use super::journal::Journal;
use crate::apply::{SyncPhase, SyncStatus, Syncer};
use crate::client::CacheEvent;
use crate::desired::Desired;
use crate::object::{Json, Key, Object, kinds};
use crate::plan::{Agent, Plan};
use crate::process::metrics;

const LEAST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_REST: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(60);

struct Loop {
    syncer: Arc<Syncer>,
    shared: Arc<Shared>,
    journal: Journal,
    /// What was read, and the copy that passes adjust to the server.
    current: Option<(Arc<Desired>, Desired)>,
    last: Option<Plan>,
    retry: Option<Duration>,
    /// When a pass is due even if nothing changes.
    alarm: Option<Instant>,
    /// A rollout changes something all the time, and must leave the reconcilers their share of the
    /// processor.
    rested: Instant,
    /// Likewise, for a pass that only follows the progress of a rollout.
    well_rested: Instant,
}

pub async fn run(syncer: Arc<Syncer>, mut readings: watch::Receiver<Reading>, shared: Arc<Shared>) {
    let mut changes = syncer.cache.subscribe();
    let journal = Journal::default();
    let mut this = Loop {
        syncer,
        shared,
        journal,
        current: None,
        last: None,
        retry: None,
        alarm: None,
        rested: Instant::now(),
        well_rested: Instant::now(),
    };
    loop {
        let alarm = this.alarm;
        tokio::select! {
            biased;
            result = readings.changed() => match result {
                Err(_) => return,
                Ok(()) if this.is_old_news(&readings.borrow()) => continue,
                Ok(()) => {}
            },
            () = tokio::time::sleep_until(alarm.unwrap_or_else(Instant::now).into()), if alarm.is_some_and(|it| it <= Instant::now()) => {}
            Some(first) = changes.recv() => {
                let burst = std::iter::successors(Some(first), |_| changes.try_recv().ok()).collect();
                this.attend(burst).await;
                continue;
            }
            () = tokio::time::sleep_until(alarm.unwrap_or_else(Instant::now).into()), if alarm.is_some() => {}
        }
        while changes.try_recv().is_ok() {}
        let reading = readings.borrow_and_update().clone();
        this.pass(reading).await;
    }
}

impl Loop {
    /// While something is held or under way, the record or the clock may change the plan, and
    /// neither is watched.
    fn is_old_news(&self, reading: &Reading) -> bool {
        let is_same = self
            .current
            .as_ref()
            .zip(reading.desired.as_ref())
            .is_some_and(|((read, _), latest)| Arc::ptr_eq(read, latest));
        is_same
            && reading.failure.is_none()
            && self.shared.sync_status.borrow().state == SyncPhase::Settled
    }

    async fn attend(&mut self, changes: Vec<CacheEvent>) {
        let Some((_, desired)) = &self.current else { return };
        let (edits, progress): (Vec<&CacheEvent>, Vec<&CacheEvent>) =
            changes.iter().partition(|change| is_edit(change, &self.syncer.agent));
        let edited: BTreeSet<Key> =
            edits.into_iter().flat_map(CacheEvent::objects).map(|object| object.key()).collect();
        // After errors the next pass is left to the timer, unless other clusters are waiting their
        // turn.
        let is_waiting = |plan: &Plan| {
            !plan.deferred.is_empty() || !plan.waiting.is_empty() && plan.errors.is_empty()
        };
        let has_moved =
            self.last.as_ref().is_some_and(is_waiting) && progress.into_iter().any(is_cluster_api);
        let mut needs_pass = false;
        match &self.last {
            _ if edited.is_empty() => {}
            Some(last) => {
                let repair = self.syncer.repair(desired, last, &edited).await;
                self.journal.applied(&repair.applied);
                needs_pass |= repair.needs_pass;
            }
            None => needs_pass = true,
        }
        self.alarm =
            [self.alarm, needs_pass.then_some(self.rested), has_moved.then_some(self.well_rested)]
                .into_iter()
                .flatten()
                .min();
    }

    async fn pass(&mut self, Reading { desired, failure, faulty }: Reading) {
        let started = Instant::now();
        if let Some(desired) = desired
            .filter(|it| self.current.as_ref().is_none_or(|(read, _)| !Arc::ptr_eq(read, it)))
        {
            self.journal.reading(&desired);
            self.current = Some((desired.clone(), Desired::clone(&desired)));
        }
        let outcome = match &mut self.current {
            Some((_, desired)) => Some(self.syncer.pass(desired).await),
            None => None,
        };
        self.journal.pass(failure.as_deref(), outcome.as_ref());
        let commit = self.current.as_ref().and_then(|(read, _)| read.commit.clone());
        let mut sync_status = match &outcome {
            Some(Ok(pass)) => SyncStatus::of(&pass.plan, commit),
            Some(Err(error)) => SyncStatus {
                state: SyncPhase::Failed,
                commit,
                errors: vec![format!("{error:#}")],
                is_unreachable: true,
                held: Vec::new(),
            },
            None => SyncStatus::default(),
        };
        self.retry = (sync_status.state == SyncPhase::Failed)
            .then(|| self.retry.map_or(FIRST_RETRY, |last| (last * 2).min(LAST_RETRY)));
        if let Some(failure) = failure {
            sync_status.errors.insert(0, failure);
            sync_status = SyncStatus {
                state: SyncPhase::Failed,
                is_unreachable: faulty.is_none(),
                commit: faulty.or(sync_status.commit),
                ..sync_status
            };
        }
        let result = if sync_status.state == SyncPhase::Failed { "error" } else { "ok" };
        metrics::SYNCS.get_or_create(&vec![("result", result.to_owned())]).inc();
        metrics::SYNC_SECONDS.observe(started.elapsed().as_secs_f64());
        self.shared
            .sync_status
            .send_if_modified(|shown| std::mem::replace(shown, sync_status) != *shown);

        self.last = outcome.and_then(Result::ok).map(|pass| pass.plan);
        self.rested = Instant::now() + started.elapsed().clamp(LEAST_PAUSE, FIRST_RETRY);
        self.well_rested =
            Instant::now() + (started.elapsed() * 4).clamp(LEAST_PAUSE, LONGEST_REST);
        let wake_in = self.last.as_ref().and_then(|plan| {
            Duration::try_from(
                plan.wake_at?.duration_since(Timestamp::now()).max(jiff::SignedDuration::ZERO),
            )
            .ok()
        });
        self.alarm = self.retry.into_iter().chain(wake_in).min().map(|delay| self.rested + delay);
    }
}

fn is_cluster_api(change: &CacheEvent) -> bool {
    change.objects().any(|object| object.kind().is_cluster_api() || change.new.is_none())
}

/// Whether something other than a status has changed, in an object that a plan may depend on.
fn is_edit(change: &CacheEvent, agent: &Agent) -> bool {
    let is_followed = |object: &Arc<Object>| {
        let kind = object.kind();
        agent.owns(object)
            || kind.is_template()
            || kind.is_pool()
            || kind == kinds::CLUSTER
            || crate::plan::guards::hand_over::APPLIERS.contains(&kind)
    };
    change.objects().any(is_followed)
        && change
            .old
            .as_ref()
            .zip(change.new.as_ref())
            .is_none_or(|(old, new)| !substance(old).eq(substance(new)))
}

fn substance(object: &Object) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    let fields = object.entries("").filter(|(name, _)| *name != "status" && *name != "metadata");
    fields.chain(
        object
            .entries("/metadata")
            .filter(|(name, _)| *name != "resourceVersion" && *name != "managedFields"),
    )
}
