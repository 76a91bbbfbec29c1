//! One pass against a server: observe, plan, and carry the plan out.

mod drift_conflicts;
mod execute;
pub mod install;
mod observe;
mod preview;
mod repair;
mod sync_status;

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow};
use jiff::{SignedDuration, Timestamp};

use self::drift_conflicts::DriftConflicts;
pub use self::sync_status::{SyncPhase, SyncStatus};
use crate::client::Cache;
use crate::desired::Desired;
use crate::fleet::Dialect;
use crate::plan::{Agent, Change, Plan, Record};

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
    memory: Mutex<Memory>,
}

/// What only saves writes, and so may be lost.
#[derive(Default)]
struct Memory {
    drift_conflicts: DriftConflicts,
    /// The names of the last plan's Events.
    told: BTreeSet<String>,
}

/// Its messages are fit for a log, a status or a terminal. Its keys are the real ones.
pub struct Pass {
    pub plan: Plan,
    /// Fit to be shown, keys too.
    pub applied: Vec<Change>,
}

impl Syncer {
    pub fn new(cache: Cache, agent: Agent) -> Self {
        Self { cache, agent, dialect: None, only_reports_drift: false, memory: Mutex::default() }
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An empty one where there is none, or no right to read it.
    /// The inner error says that it is damaged.
    pub async fn recall(&self) -> Result<Result<Record, String>> {
        match self.cache.server.get(&Record::key(&self.agent)).await {
            Err(error) if error.is_passing() => Err(error.into()),
            Ok(Some(stored)) => Ok(Record::read(&stored)),
            _ => Ok(Ok(Record::default())),
        }
    }

    /// All that the agent and `sync` say of a pass comes through here.
    pub async fn pass(&self, desired: &mut Desired) -> Result<Pass> {
        let outcome = self.attempt_until_unraced(desired).await;
        let secrets = &desired.confidential;
        let mut pass = outcome.map_err(|error| match format!("{error:#}") {
            message if desired.conceal(&message) == message => error,
            message => anyhow!(desired.conceal(&message)),
        })?;
        pass.plan.conceal_messages(secrets);
        pass.applied.iter_mut().for_each(|change| change.conceal(secrets));
        Ok(pass)
    }

    async fn attempt_until_unraced(&self, desired: &mut Desired) -> Result<Pass> {
        desired.refuse_sealed();
        let (mut applied, mut warnings, mut refusals, mut attempt) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        loop {
            attempt += 1;
            let mut observed = self.observe(&self.cache, desired, &refusals).await?;
            if observed.plan.deletions().next().is_some() {
                // Watches lag each by its own amount, so only lists that start now can show that
                // nothing uses an object.
                self.cache.discover().await?;
                observed = self.observe(&self.cache.afresh(), desired, &refusals).await?;
            }
            let raced = self.execute(desired, &mut observed, &mut applied).await?;
            let mut plan = observed.plan;
            warnings.append(&mut plan.warnings);
            // A cluster that the server refused has taken a turn, which another can have.
            let frees_a_turn = !plan.deferred.is_empty() && plan.errors.len() > refusals.len();
            if raced.is_empty() && !frees_a_turn || attempt == ATTEMPTS {
                plan.warnings = warnings;
                plan.add_errors_and_withhold(raced);
                let now = Timestamp::now();
                let next_look = (!plan.vacating.is_empty()).then(|| now + LOOK_AGAIN_AFTER);
                plan.wake_at =
                    [plan.wake_at, self.memory().drift_conflicts.next_cooldown_end(now), next_look]
                        .into_iter()
                        .flatten()
                        .min();
                return Ok(Pass { plan, applied });
            }
            refusals = plan.errors;
        }
    }
}
