//! One pass against a server: observe, plan, and carry the plan out.
//!
//! What a plan shows is what is sent, and nothing else writes Git's objects. The process may die
//! between any two writes, and a deletion rests only on lists that started after it was decided.

mod confirm;
mod drift_conflicts;
mod execute;
pub mod install;
mod observe;
mod preview;
pub mod record;
#[cfg(test)]
mod simulation;
mod sync_status;

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;
use tracing::Instrument;

use self::drift_conflicts::DriftConflicts;
pub use self::sync_status::{SyncPhase, SyncStatus};
use crate::client::Cache;
use crate::desired::Desired;
use crate::fleet::Dialect;
use crate::plan::records::history::Notice;
use crate::plan::records::rollout::Rollout;
use crate::plan::{Agent, Change, Dirty, Plan};

/// A pass that loses a race with another writer is planned again, this many times.
const ATTEMPTS: usize = 8;
/// What keeps a dropped Namespace is of a kind that is not watched.
const LOOK_AGAIN_AFTER: SignedDuration = SignedDuration::from_mins(5);

pub struct Syncer {
    pub cache: Cache,
    pub agent: Agent,
    /// Known to an agent. Other commands take it from the record.
    pub dialect: Option<Dialect>,
    pub only_reports_drift: bool,
    /// Those in the record, as it was last read or written.
    pub notices: watch::Sender<Vec<Notice>>,
    memory: Mutex<Memory>,
}

/// What only saves writes, and so may be lost.
#[derive(Default)]
struct Memory {
    drift_conflicts: DriftConflicts,
    /// The names of the last plan's Events.
    told: BTreeSet<String>,
    /// Those that have started, with the machines that have come and gone since the last write.
    rollouts: Vec<Rollout>,
}

/// Its messages are fit for a log, a status or a terminal. Its keys are the real ones.
pub struct Pass {
    pub plan: Plan,
    /// Fit to be shown, keys too.
    pub applied: Vec<Change>,
    /// When the plan may become another one, although nothing that is watched has changed.
    pub wake_at: Option<Timestamp>,
}

impl Syncer {
    pub fn new(cache: Cache, agent: Agent) -> Self {
        let (notices, memory) = Default::default();
        // A first sync has thousands of writes, and remediation must not wait behind them.
        let cache = cache.with_own_queue();
        Self { cache, agent, dialect: None, only_reports_drift: false, notices, memory }
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// All that the agent and `sync` say of a pass comes through here.
    pub async fn pass(&self, desired: &Desired, dirty: &Dirty<'_>) -> Result<Pass> {
        let commit = desired.commit.as_ref().map(|commit| commit.id.as_str());
        let span = tracing::debug_span!("pass", commit, whole = dirty.is_all());

        let mut pass = match self.attempt_until_unraced(desired, dirty).instrument(span).await {
            Ok(pass) => pass,
            Err(error) => {
                let message = format!("{error:#}");
                let concealed = desired.conceal(&message);
                return Err(if concealed == message { error } else { anyhow!(concealed) });
            }
        };

        pass.plan.conceal_messages(&desired.confidential);
        for change in &mut pass.applied {
            change.conceal(&desired.confidential);
        }
        Ok(pass)
    }

    async fn attempt_until_unraced(&self, desired: &Desired, dirty: &Dirty<'_>) -> Result<Pass> {
        let mut applied = Vec::new();
        let mut warnings = Vec::new();
        let mut refusals = desired.unappliable();
        let mut attempt = 0;

        loop {
            attempt += 1;
            let mut observed = self.observe(&self.cache, desired, dirty, &refusals).await?;
            if !dirty.may_apply(&observed.plan) {
                return Ok(Pass { plan: observed.plan, applied, wake_at: None });
            }
            if observed.plan.deletions().next().is_some() {
                // Watches lag each by its own amount, so only lists that start now can show that
                // nothing uses an object.
                observed = match self.confirm_nearby(observed, desired, dirty, &refusals).await? {
                    Some(confirmed) => confirmed,
                    None => {
                        self.cache.discover().await?;
                        self.observe(&self.cache.afresh(), desired, dirty, &refusals).await?
                    }
                };
            }

            let raced = self.execute(&mut observed, dirty, &mut applied).await?;
            let mut plan = observed.plan;
            warnings.append(&mut plan.warnings);

            // A cluster that the server refused has taken a turn, which another can have.
            let frees_a_turn = !plan.deferred.is_empty() && plan.errors.len() > refusals.len();
            if raced.is_empty() && !frees_a_turn || attempt == ATTEMPTS {
                plan.warnings = warnings;
                plan.add_errors_and_withhold(raced);
                return Ok(Pass { wake_at: self.wake_at(&plan), plan, applied });
            }
            refusals = plan.errors;
        }
    }

    fn wake_at(&self, plan: &Plan) -> Option<Timestamp> {
        let now = Timestamp::now();
        let mut times = Vec::from_iter(plan.next_opening());
        times.extend(plan.next_look);
        times.extend(self.memory().drift_conflicts.next_cooldown_end(now));
        if !plan.vacating().is_empty() {
            times.push(now + LOOK_AGAIN_AFTER);
        }
        let turns = plan.record.ledger.turns.values();
        times.extend(turns.map(|turn| now + turn.quiet.min(SignedDuration::from_mins(1))));
        times.into_iter().min()
    }
}
