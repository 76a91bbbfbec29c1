//! How a cluster or a rollout stands, in one word.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::Records;
use crate::desired::Commit;
use crate::live::Live;
use crate::object::kinds;
use crate::plan::records::rollout::{self, Edit, PoolHistory, Rollout, Sort};

/// The more urgent, the earlier. The names are published.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Stalled,
    Unhealthy,
    Unavailable,
    Held,
    Paused,
    Suspended,
    Deleting,
    Rolling,
    Starting,
    Approval,
    Soaking,
    Queued,
    Reverted,
    Superseded,
    Finished,
    Available,
}

impl State {
    pub fn of(rollout: &Rollout, records: &Records) -> Self {
        let stage = records.stage(rollout.stage.as_deref());
        let lacks_approval =
            stage.is_some_and(|it| it.needs_approval) && !rollout.is_approved && !rollout.is_revert;
        match rollout.state {
            rollout::State::Queued if lacks_approval => Self::Approval,
            rollout::State::Queued => Self::Queued,
            rollout::State::Superseded => Self::Superseded,
            rollout::State::Reverted => Self::Reverted,
            _ if rollout.paused.is_some() => Self::Paused,
            _ if rollout.stall.is_some() => Self::Stalled,
            rollout::State::Starting | rollout::State::Rolling => Self::Rolling,
            _ if rollout.ailment().is_some() => Self::Unhealthy,
            _ if rollout.soak.is_some() && !rollout.is_proven => Self::Soaking,
            rollout::State::Finished => Self::Finished,
        }
    }
}

/// A rollout that the agent is following.
#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    /// The pool, or the Cluster for all the pools of its topology.
    kind: String,
    subject: String,
    r#type: Sort,
    pub state: State,
    commit: Option<Commit>,
    causes: Vec<Edit>,
    started: Option<Timestamp>,
    #[serde(flatten)]
    machines: Tally,
    soak_until: Option<Timestamp>,
    /// Why it is stalled, or its cluster unhealthy.
    pub trouble: Option<String>,
}

impl Progress {
    pub fn of(rollout: &Rollout, records: &Records, live: &Live) -> Self {
        let stall = rollout.stall.as_ref().map(ToString::to_string);
        Self {
            kind: rollout.subject.kind.name.to_string(),
            subject: rollout.subject.name.clone(),
            r#type: rollout.sort,
            state: State::of(rollout, records),
            commit: rollout.commit.clone(),
            causes: rollout.causes.clone(),
            started: rollout.started,
            machines: Tally::of(rollout, live),
            soak_until: soak_end(rollout, records),
            trouble: stall.or(rollout.ailment().map(str::to_owned)),
        }
    }
}

pub fn soak_end(rollout: &Rollout, records: &Records) -> Option<Timestamp> {
    let soak = rollout.soak.as_ref().filter(|_| State::of(rollout, records) == State::Soaking)?;
    let length = records.stage(rollout.stage.as_deref())?.soak_seconds;
    soak.since.checked_add(SignedDuration::from_secs(length)).ok()
}

/// The machines that have gone, of those that are to.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub removed: usize,
    pub to_remove: usize,
}

impl Tally {
    /// The record is not written for each machine, so those that are left are counted.
    pub fn of(rollout: &Rollout, live: &Live) -> Self {
        let removed = |pool: &PoolHistory| {
            // Not every provider makes Machines for a MachinePool's instances.
            if !rollout.is_under_way() || pool.key.kind == kinds::MACHINE_POOL {
                return pool.removed.len();
            }
            let keys = pool.before.iter().map(|name| kinds::MACHINE.key(&pool.key.namespace, name));
            keys.filter(|key| live.get(key).is_none()).count().max(pool.removed.len())
        };
        let removed: usize = rollout.pools.iter().map(removed).sum();
        let forecast: usize = rollout.pools.iter().map(|it| it.forecast.remove as usize).sum();
        Self { removed, to_remove: forecast.max(removed) }
    }
}
