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
use super::removal::Sizes;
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
    pub fn of(input: PlanInput, unit: &Unit, outcomes: &Outcomes, sizes: &Sizes) -> Option<Self> {
        let cluster = unit.cluster()?;
        let mut paced = Vec::new();
        for outcome in outcomes.values() {
            if let Some(kind) = PoolKind::of(outcome)
                && kind.is_paced()
            {
                paced.push(PlannedPool::new(input, kind, outcome, Some(cluster)));
            }
        }

        let candidate =
            |pool: &PlannedPool| Candidate::of(input, &unit.targets[pool.key()], pool, sizes);
        let leaving = unit.dropped.iter().filter_map(|object| Candidate::leaving(object, sizes));
        let pools: Vec<Candidate> = paced.iter().filter_map(candidate).chain(leaving).collect();
        if paced.is_empty() && pools.is_empty() {
            return None;
        }

        Some(Self {
            cluster: cluster.clone(),
            pools,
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
    /// The pools whose turn will never come, as they stay.
    pub refused: Outcomes,
    /// The dropped pools that have to wait.
    pub without_a_turn: Vec<Key>,
    pub remarks: Remarks,
}

pub fn enforce(input: PlanInput, draft: &Draft, turns: &Turns) -> Paced {
    let cluster = draft.unit.cluster();
    let rulings = cluster.and_then(|cluster| turns.get(cluster));

    let mut pinned = Targets::new();
    let mut without_a_turn = Vec::new();
    let mut held = Vec::new();
    let mut hold = |reason: HoldReason| held.push(Hold { cluster: cluster.cloned(), reason });
    for ruling in rulings.into_iter().flatten() {
        let Some(obstacle) = ruling.obstacle.clone() else { continue };
        let pool = ruling.pool.clone();
        match draft.pinned.get(&pool) {
            Some(target) => drop(pinned.insert(pool.clone(), target.clone())),
            None => without_a_turn.push(pool.clone()),
        }
        hold(HoldReason::Turn { pool, obstacle });
    }
    for (pool, target) in &draft.unit.targets {
        if draft.sizes.frozen.contains(pool) {
            pinned.extend(draft.pinned.get(pool).map(|target| (pool.clone(), target.clone())));
        }
        if let Some(successor) = draft.sizes.successor_of(pool)
            && !pinned.contains_key(pool)
        {
            pinned.insert(pool.clone(), draft.sizes.meanwhile(input, target.clone()));
            hold(HoldReason::Successor { pool: pool.clone(), successor: successor.clone() });
        }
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
    let mut refused = Outcomes::new();
    for ruling in rulings.into_iter().flatten().filter(|ruling| ruling.is_refused) {
        let outcome = meanwhile.outcomes.get(&ruling.pool);
        refused.extend(outcome.map(|outcome| (ruling.pool.clone(), outcome.clone())));
    }

    let mut outcomes = draft.diff.outcomes.clone();
    outcomes.extend(meanwhile.outcomes);
    Paced {
        changes: [changes, meanwhile.changes].concat(),
        deferred,
        unrecorded: [&draft.diff.unrecorded[..], &meanwhile.unrecorded].concat(),
        outcomes,
        refused,
        without_a_turn,
        remarks: Remarks::held(held).and(Remarks::warnings(meanwhile.warnings)),
    }
}
