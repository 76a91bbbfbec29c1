//! Which pools may start to roll now.
//!
//! A draft says which of its pools roll and which want to. [`grant`] gives out turns over the whole
//! fleet.
//! A pool without one is applied with its triggers pinned, so that all else still reaches it.

mod candidate;
mod expedite;
mod triggers;
mod turns;

use self::candidate::Candidate;
pub use self::expedite::Override;
pub use self::triggers::{pinned, recorded};
pub use self::turns::{Obstacle, Turns, grant};
use super::diff::changes::{self, Outcomes};
use super::draft::Draft;
use super::pool::{PlannedPool, PoolKind};
use super::remarks::Remarks;
use super::revision::Targets;
use super::unit::Unit;
use super::{Change, Hold, HoldReason, PlanInput};
use crate::object::Key;

/// One cluster's pools, as far as turns go.
#[derive(PartialEq)]
pub struct Rollouts {
    cluster: Key,
    pools: Vec<Candidate>,
    is_expedited: bool,
}

impl Rollouts {
    /// `None` for a unit with nothing that is paced.
    pub fn of(input: PlanInput, unit: &Unit, outcomes: &Outcomes) -> Option<Self> {
        let cluster = unit.cluster()?;
        let mut paced = Vec::new();
        for outcome in outcomes.values() {
            if let Some(kind) = PoolKind::of(outcome)
                && kind.is_paced()
            {
                paced.push(PlannedPool::new(input, kind, outcome, Some(cluster)));
            }
        }
        if paced.is_empty() {
            return None;
        }

        let candidate = |pool: &PlannedPool| Candidate::of(input, &unit.targets[pool.key()], pool);
        Some(Self {
            cluster: cluster.clone(),
            pools: paced.iter().filter_map(candidate).collect(),
            is_expedited: expedite::consent(input, cluster).is_some(),
        })
    }
}

/// A draft's diff, with the pools that have no turn as they are while pinned.
pub struct Paced {
    pub changes: Vec<Change>,
    pub deferred: Vec<Change>,
    pub unrecorded: Vec<Change>,
    pub outcomes: Outcomes,
    pub remarks: Remarks,
}

pub fn enforce(input: PlanInput, draft: &Draft, turns: &Turns) -> Paced {
    let cluster = draft.unit.cluster();
    let rulings = cluster.and_then(|cluster| turns.get(cluster));

    let mut pinned = Targets::new();
    let mut held = Vec::new();
    for ruling in rulings.into_iter().flatten() {
        let Some(obstacle) = ruling.obstacle.clone() else { continue };
        let pool = ruling.pool.clone();
        pinned.insert(pool.clone(), draft.pinned[&pool].clone());
        held.push(Hold { cluster: cluster.cloned(), reason: HoldReason::Turn { pool, obstacle } });
    }

    let all = draft.diff.changes.iter().cloned();
    let (deferred, mut changes): (Vec<Change>, Vec<Change>) =
        all.partition(|change| pinned.contains_key(&change.key));
    if let Some(rulings) = rulings
        && let Some(consent) = cluster.and_then(|cluster| expedite::consent(input, cluster))
    {
        changes = consent.spend(input, rulings, changes);
    }

    let meanwhile = changes::compare(input, &pinned);
    let mut outcomes = draft.diff.outcomes.clone();
    outcomes.extend(meanwhile.outcomes);
    Paced {
        changes: [changes, meanwhile.changes].concat(),
        deferred,
        unrecorded: [&draft.diff.unrecorded[..], &meanwhile.unrecorded].concat(),
        outcomes,
        remarks: Remarks::held(held).and(Remarks::warnings(meanwhile.warnings)),
    }
}
