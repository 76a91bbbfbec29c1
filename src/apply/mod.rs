//! One pass against a server: observe, plan, and carry the plan out.

mod execute;
pub mod install;
mod observe;

use anyhow::Result;

use crate::fleet::Dialect;
use crate::live::Cache;
use crate::plan::{Agent, Change, Plan, Record};
use crate::render::Desired;

use observe::Purpose;

/// A pass that loses a race with another writer is planned again, this many times.
const ATTEMPTS: usize = 8;

pub struct Syncer {
    pub cache: Cache,
    pub agent: Agent,
    /// Known to an agent. Other commands take it from the record.
    pub dialect: Option<Dialect>,
}

pub struct Pass {
    pub plan: Plan,
    pub applied: Vec<Change>,
}

impl Syncer {
    /// Writes nothing.
    pub async fn preview(&self, desired: &mut Desired) -> Result<Plan> {
        Ok(self.observe(&self.cache, desired, Purpose::Preview).await?.plan)
    }

    pub async fn last_good_commit(&self) -> Option<String> {
        Record::read(&self.cache.server.get(&Record::key(&self.agent)).await.ok()??).ok()?.commit
    }

    pub async fn pass(&self, desired: &mut Desired) -> Result<Pass> {
        desired.refuse_sealed();
        let (mut applied, mut warnings, mut attempt) = (Vec::new(), Vec::new(), 0);
        loop {
            attempt += 1;
            let mut observed = self.observe(&self.cache, desired, Purpose::Sync).await?;
            if observed.plan.deletions().next().is_some() {
                // Watches lag each by its own amount, so only lists that start now can show that nothing uses an object.
                self.cache.discover().await?;
                observed = self.observe(&Cache::listing(self.cache.server.clone()), desired, Purpose::Sync).await?;
            }
            let raced = self.execute(desired, &mut observed, &mut applied).await?;
            warnings.append(&mut observed.plan.warnings);
            if raced.is_empty() || attempt == ATTEMPTS {
                observed.plan.warnings = warnings;
                observed.plan.refuse(raced);
                return Ok(Pass { plan: observed.plan, applied });
            }
        }
    }
}
