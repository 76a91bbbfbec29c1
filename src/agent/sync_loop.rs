//! Makes a pass over the clusters that a commit or an edit touches, and over the fleet after a commit
//! and whenever a rollout moves.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::watch;

use super::Shared;
use super::feed::Reading;
use super::journal::Journal;
use crate::apply::{Pass, SyncPhase, SyncStatus, Syncer};
use crate::client::CacheEvent;
use crate::desired::Desired;
use crate::object::{Json, Key, Object, kinds, names};
use crate::plan::guards::hand_over::APPLIERS;
use crate::plan::{Agent, Dirty, Plan};
use crate::process::backoff::Backoff;
use crate::process::metrics;
use crate::report::outlook::outlook;

const LEAST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_REST: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(60);
/// How long a failure has to last before anyone is told: one of the commit's, and one of the network's.
const BRIEF_ERROR: Duration = Duration::from_secs(3);
const BRIEF_OUTAGE: Duration = Duration::from_secs(60);

struct Loop {
    syncer: Arc<Syncer>,
    shared: Arc<Shared>,
    journal: Journal,
    current: Option<Arc<Desired>>,
    /// Of the whole fleet, at `current`.
    last: Option<Plan>,
    /// The clusters in which anything has happened since `last`. `None` if that may be any.
    stirred: Option<BTreeSet<Key>>,
    retry: Backoff,
    /// Whether anyone gets notices.
    is_heard: bool,
    failing_since: Option<Instant>,
    /// When a pass is due even if nothing changes.
    alarm: Option<Instant>,
    /// A rollout changes something all the time, and must leave the reconcilers their share of the
    /// processor.
    rested: Instant,
    /// Likewise, for a pass that only follows the progress of a rollout.
    well_rested: Instant,
}

pub async fn run(syncer: Arc<Syncer>, mut readings: watch::Receiver<Reading>, shared: Arc<Shared>) {
    let is_heard = !syncer.notices.is_closed();
    let mut changes = syncer.cache.subscribe();
    let journal = Journal::default();
    let mut this = Loop {
        syncer,
        shared,
        journal,
        current: None,
        last: None,
        stirred: None,
        retry: Backoff::new(FIRST_RETRY, LAST_RETRY),
        is_heard,
        failing_since: None,
        alarm: None,
        rested: Instant::now(),
        well_rested: Instant::now(),
    };

    loop {
        let alarm = this.alarm;
        let is_overdue = alarm.is_some_and(|it| it <= Instant::now());
        let ringing = || tokio::time::sleep_until(alarm.unwrap_or_else(Instant::now).into());
        tokio::select! {
            biased;
            result = readings.changed() => match result {
                Err(_) => return,
                Ok(()) if this.is_old_news(&readings.borrow()) => continue,
                Ok(()) => {}
            },
            // A stream of changes must not keep a pass from its time.
            () = ringing(), if is_overdue => {}
            Some(first) = changes.recv() => {
                let burst = std::iter::successors(Some(first), |_| changes.try_recv().ok());
                this.attend(burst.collect()).await;
                continue;
            }
            () = ringing(), if alarm.is_some() => {}
        }
        while let Ok(change) = changes.try_recv() {
            this.note(&change);
        }
        let reading = readings.borrow_and_update().clone();
        this.pass(reading).await;
    }
}

impl Loop {
    /// While something is held or under way, the record or the clock may change the plan, and
    /// neither is watched.
    fn is_old_news(&self, reading: &Reading) -> bool {
        reading.desired.as_ref().is_some_and(|latest| self.is_current(latest))
            && reading.failure.is_none()
            && self.shared.sync_status.borrow().state == SyncPhase::Settled
    }

    fn is_current(&self, desired: &Arc<Desired>) -> bool {
        self.current.as_ref().is_some_and(|current| Arc::ptr_eq(current, desired))
    }

    fn wake_by(&mut self, time: Instant) {
        self.alarm = Some(self.alarm.map_or(time, |alarm| alarm.min(time)));
    }

    fn note(&mut self, change: &CacheEvent) {
        let (Some(stirred), Some(last)) = (&mut self.stirred, &self.last) else { return };
        let served = |object: &Arc<Object>| {
            Vec::from_iter(
                last.clusters_of(object.identity()).iter().cloned().chain(object.cluster()),
            )
        };
        let clusters: Vec<Key> = change.objects().flat_map(served).collect();
        // Nothing leads to a revision that was collected, so it matters to no cluster.
        let is_collected =
            change.new.is_none() && change.objects().all(|it| it.kind().is_template());
        if clusters.is_empty() && !is_collected && is_edit(change, &self.syncer.agent) {
            self.stirred = None;
        } else {
            stirred.extend(clusters);
        }
    }

    /// Applies a commit ahead of the pass over the fleet, which tells of a failure if it lasts.
    async fn pass_over_commit(&mut self, desired: &Desired) {
        let (Some(before), Some(last), Some(stirred)) = (&self.current, &self.last, &self.stirred)
        else {
            return;
        };
        if let Some(dirty) = Dirty::of_commit(before, desired, stirred, last)
            && let Ok(pass) = self.syncer.pass(desired, &dirty).await
        {
            self.journal.applied(&pass.applied);
        }
    }

    async fn attend(&mut self, changes: Vec<CacheEvent>) {
        changes.iter().for_each(|change| self.note(change));
        if self.current.is_none() {
            return;
        }
        let (edits, progress): (Vec<&CacheEvent>, Vec<&CacheEvent>) =
            changes.iter().partition(|change| is_edit(change, &self.syncer.agent));

        let edited: BTreeSet<Key> =
            edits.into_iter().flat_map(CacheEvent::objects).map(|object| object.key()).collect();
        if !edited.is_empty() && !self.pass_over_clusters(&edited).await {
            self.wake_by(self.rested);
        }

        // After errors the next pass is left to the timer, unless other clusters are waiting their
        // turn.
        let is_waiting = |plan: &Plan| {
            !plan.deferred.is_empty()
                || !plan.record.history.open.is_empty()
                || !plan.waiting.is_empty() && plan.errors.is_empty()
        };
        if self.last.as_ref().is_some_and(is_waiting) && progress.into_iter().any(is_cluster_api) {
            self.wake_by(self.well_rested);
        }
    }

    /// Returns whether that was all that the edits call for.
    async fn pass_over_clusters(&mut self, edited: &BTreeSet<Key>) -> bool {
        let (Some(desired), Some(last)) = (&self.current, &self.last) else { return false };
        let Some(dirty) = Dirty::clusters_of(edited, last) else { return false };
        // The pass over the fleet will tell of the failure, if it lasts.
        let Ok(pass) = self.syncer.pass(desired, &dirty).await else { return false };

        self.journal.applied(&pass.applied);
        dirty.is_settled_by(&pass.plan)
    }

    async fn pass(&mut self, Reading { desired, failure, faulty }: Reading) {
        let started = Instant::now();
        if let Some(desired) = desired
            && !self.is_current(&desired)
        {
            self.journal.reading(&desired);
            self.pass_over_commit(&desired).await;
            self.current = Some(desired);
        }
        self.stirred = Some(BTreeSet::new());
        let outcome = match &self.current {
            Some(desired) => Some(self.syncer.pass(desired, &Dirty::All).await),
            None => None,
        };
        self.journal.pass(failure.as_deref(), outcome.as_ref());

        let mut status = self.status_after(outcome.as_ref());
        let mut delays = Vec::new();
        if status.state == SyncPhase::Failed {
            delays.push(self.retry.next_delay());
        } else {
            self.retry.reset();
        }
        // The feed has its own retries, for a source that fails.
        if let Some(failure) = failure {
            status.errors.insert(0, failure);
            status.state = SyncPhase::Failed;
            status.is_unreachable = faulty.is_none();
            status.commit = faulty.or(status.commit);
        }

        let pass = outcome.and_then(Result::ok);
        if self.is_heard {
            let has_told = pass.as_ref().map(|pass| pass.plan.record.history.is_failing);
            delays.extend(self.tell_of_failure(&status, has_told).await);
        }

        let result = if status.state == SyncPhase::Failed { "error" } else { "ok" };
        metrics::SYNCS.get_or_create(&vec![("result", result.to_owned())]).inc();
        metrics::SYNC_SECONDS.observe(started.elapsed().as_secs_f64());
        self.shared
            .sync_status
            .send_if_modified(|shown| std::mem::replace(shown, status) != *shown);

        if let Some(wake_at) = pass.as_ref().and_then(|pass| pass.wake_at) {
            delays.push(wake_at.duration_since(Timestamp::now()).try_into().unwrap_or_default());
        }
        self.last = pass.map(|pass| pass.plan);
        self.rested = Instant::now() + started.elapsed().clamp(LEAST_PAUSE, FIRST_RETRY);
        self.well_rested =
            Instant::now() + (started.elapsed() * 4).clamp(LEAST_PAUSE, LONGEST_REST);
        self.alarm = delays.into_iter().min().map(|delay| self.rested + delay);
    }

    /// `has_told` is what the record says, if it could be read. Returns when to come back.
    async fn tell_of_failure(
        &mut self,
        status: &SyncStatus,
        has_told: Option<bool>,
    ) -> Option<Duration> {
        let is_failing = status.state == SyncPhase::Failed;
        self.failing_since = is_failing.then(|| self.failing_since.unwrap_or_else(Instant::now));
        if has_told == Some(is_failing) || status.state == SyncPhase::Starting {
            return None;
        }

        let brief = if status.is_unreachable { BRIEF_OUTAGE } else { BRIEF_ERROR };
        if let Some(rest) = self.failing_since.and_then(|since| brief.checked_sub(since.elapsed()))
        {
            return Some(rest);
        }
        let commit = status.commit.clone().filter(|_| !status.is_unreachable);
        self.syncer.tell_of_failure(&status.errors, commit).await.is_err().then_some(BRIEF_ERROR)
    }

    fn status_after(&self, outcome: Option<&anyhow::Result<Pass>>) -> SyncStatus {
        let commit = self.current.as_ref().and_then(|desired| desired.commit.clone());
        match outcome {
            Some(Ok(pass)) => SyncStatus {
                outlook: self.current.as_ref().map(|it| outlook(&pass.plan, it, Timestamp::now())),
                ..SyncStatus::of(&pass.plan, commit)
            },
            Some(Err(error)) => SyncStatus {
                state: SyncPhase::Failed,
                commit,
                errors: vec![format!("{error:#}")],
                is_unreachable: true,
                ..SyncStatus::default()
            },
            None => SyncStatus::default(),
        }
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
            || APPLIERS.contains(&kind)
            || object.annotation(names::REPLACE).is_some()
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
