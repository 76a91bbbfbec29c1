//! Which pools may start to roll now.
//!
//! A draft says which of its pools roll and which want to. [`grant`] gives out turns over the whole
//! fleet.
//! A pool without one is applied with its triggers pinned, so that all else still reaches it.

pub mod bookings;
mod candidate;
pub mod departure;
mod expedite;
mod fleet;
mod triggers;
mod turns;

use std::collections::BTreeMap;

use self::bookings::Booking;
use self::candidate::Candidate;
pub use self::departure::Departure;
pub use self::expedite::{Override, expedited_by};
pub use self::fleet::{Fleet, Standing};
pub use self::triggers::{pinned, recorded};
pub use self::turns::{Obstacle, Turns, grant};
use super::arbitration::Grants;
use super::diff::changes::{self, Outcomes};
use super::draft::Draft;
use super::pool::{PlannedPool, PoolKind};
use super::records::ledger::{Ledger, Turn};
use super::remarks::Remarks;
use super::removal::Sizes;
use super::revision::{Target, Targets};
use super::topology::Outlook;
use super::unit::Unit;
use super::{Change, Hold, HoldReason, PlanInput, SyncWait, Waiting};
use crate::desired::Windows;
use crate::object::{Key, Object, kinds, names};

/// One cluster's pools, as far as turns go.
#[derive(PartialEq)]
pub struct Rollouts {
    cluster: Key,
    pools: Vec<Candidate>,
    bookings: Vec<Booking>,
    is_expedited: bool,
    /// By `remuda pause`.
    is_paused: bool,
    /// Of its stage, in their order.
    place: usize,
    windows: Windows,
}

impl Rollouts {
    /// `None` for a unit with nothing that is paced.
    pub fn of(
        input: PlanInput,
        unit: &Unit,
        outcomes: &Outcomes,
        sizes: &Sizes,
        outlook: Option<&Outlook>,
    ) -> Option<Self> {
        let cluster = unit.cluster()?;
        let mut paced = Vec::new();
        for outcome in outcomes.values() {
            if let Some(kind) = PoolKind::of(outcome)
                && kind.is_paced()
            {
                paced.push(PlannedPool::new(input, kind, outcome, Some(cluster), |key| {
                    outcomes.get(key)
                }));
            }
        }

        let candidate =
            |pool: &PlannedPool| match outlook.filter(|_| pool.kind == PoolKind::Topology) {
                Some(outlook) => Candidate::of_topology(input, outlook, sizes),
                None => Candidate::of(input, &unit.targets[pool.key()], pool, sizes),
            };
        let leaving =
            unit.dropped.iter().filter_map(|object| Candidate::leaving(input, object, sizes));
        let pools: Vec<Candidate> = paced.iter().filter_map(candidate).chain(leaving).collect();
        if paced.is_empty() && pools.is_empty() {
            return None;
        }

        let limits = &input.desired.config.rollouts;
        let live = input.live.get(cluster).map(|live| &**live);
        let unknown = Object::new(cluster, kinds::CORE_VERSION);
        let labelled = outcomes.get(cluster).or(live).unwrap_or(&unknown);
        Some(Self {
            is_paused: live.is_some_and(|it| it.annotation(names::ROLLOUTS_PAUSED).is_some()),
            place: limits.place_of(labelled),
            windows: limits.windows_of(labelled),
            cluster: cluster.clone(),
            pools,
            bookings: paced.iter().filter_map(|pool| Booking::of(pool, input.now)).collect(),
            is_expedited: expedite::consent(input, cluster).is_some(),
        })
    }
}

/// When each pool got its turn whose provider may show no rollout, for as long as that lasts.
pub fn clocks<'a>(
    input: PlanInput,
    fleet: impl Iterator<Item = &'a Rollouts>,
    turns: &Turns,
) -> BTreeMap<String, Turn> {
    let mut clocks = BTreeMap::new();
    for Rollouts { cluster, pools, .. } in fleet {
        for pool in pools {
            let entry = Ledger::turn_entry(&pool.key);
            let mut rulings = turns.get(cluster).into_iter().flatten();
            let starts = rulings.any(|it| it.pool == pool.key && it.obstacle.is_none());

            if let Some(quiet) = pool.clock.filter(|_| starts) {
                clocks.insert(entry, Turn { start: input.now, quiet });
            } else if pool.is_on_the_clock {
                clocks.extend(input.record.ledger.turns.get(&entry).map(|turn| (entry, *turn)));
            }
        }
    }
    clocks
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

pub fn enforce(input: PlanInput, draft: &Draft, grants: &Grants) -> Paced {
    let cluster = draft.unit.cluster();
    let rulings = cluster.and_then(|cluster| grants.turns.get(cluster));

    let mut pinned = Targets::new();
    let mut without_a_turn = Vec::new();
    let mut held = Vec::new();
    let mut waiting = Vec::new();
    let mut hold = |reason: HoldReason| held.push(Hold { cluster: cluster.cloned(), reason });
    for ruling in rulings.into_iter().flatten() {
        let pool = &ruling.pool;
        match draft.pinned.get(pool) {
            _ if ruling.obstacle.is_none() => continue,
            Some(targets) => pinned.extend(targets.clone()),
            None => without_a_turn.push(pool.clone()),
        }
        for obstacle in ruling.obstacles() {
            hold(HoldReason::Turn { pool: pool.clone(), obstacle: obstacle.clone() });
        }
    }
    for (pool, target) in &draft.unit.targets {
        if draft.sizes.frozen.contains(pool) {
            pinned.extend(draft.pinned.get(pool).cloned().unwrap_or_default());
        }
        if let Some(successor) = draft.sizes.successor_of(pool)
            && !pinned.contains_key(pool)
        {
            pinned.insert(pool.clone(), draft.sizes.meanwhile(input, target.clone()));
            hold(HoldReason::Successor { pool: pool.clone(), successor: successor.clone() });
        }
        if draft.classes.holds(pool) {
            pinned.insert(pool.clone(), Target { is_left_alone: true, ..target.clone() });
            waiting.push(Waiting { key: pool.clone(), reason: SyncWait::Clusters });
        }
        if let Some(&time) = grants.refused_bookings.get(pool) {
            let wanted = pinned.remove(pool).unwrap_or_else(|| target.clone());
            pinned.insert(pool.clone(), triggers::unbooked(input, wanted, time));
            hold(HoldReason::Turn { pool: pool.clone(), obstacle: Obstacle::Later(time) });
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
        remarks: Remarks { held, waiting, warnings: meanwhile.warnings, ..Remarks::default() },
    }
}
