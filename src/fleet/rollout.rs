//! One step of a rollout: what a MachineDeployment does to its sets' `replicas`.

use std::fmt;

use jiff::Timestamp;

use super::victims::Rank;
use super::{Dialect, Pool, Set, Strategy};
use crate::api::types::pool::Order;

#[derive(Clone, Debug, PartialEq)]
pub enum RolloutStep {
    /// No set matches the template; make one with this many replicas.
    AddSet(u32),
    /// New `replicas`, by index of set.
    Scale(Vec<(usize, u32)>),
    /// The rollout is over; these sets are empty.
    Retire(Vec<usize>),
    Wait(RolloutWait),
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RolloutWait {
    Paused,
    Deleting(u32),
    Unavailable(u32),
    /// Under OnDelete, outdated machines stay until someone deletes them.
    Outdated(u32),
}

impl fmt::Display for RolloutWait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Paused => write!(out, "the rollout is paused"),
            Self::Deleting(count) => write!(out, "waiting for {count} being deleted"),
            Self::Unavailable(count) => write!(out, "waiting for {count} to become available"),
            Self::Outdated(count) => write!(out, "{count} outdated, kept until deleted"),
        }
    }
}

pub fn step(pool: &Pool, now: Timestamp) -> RolloutStep {
    if pool.paused {
        return while_paused(pool, now);
    }
    let Some(current) = pool.current(now) else { return RolloutStep::AddSet(grown(pool, 0)) };
    let mut planner = Planner::new(pool, current);

    match (pool.strategy, pool.policy.dialect) {
        (Strategy::OnDelete, Dialect::Remuda) => planner.shed(),
        (Strategy::OnDelete, Dialect::Upstream) => {
            planner.resize_current();
            planner.follow_deletions();
        }
        (Strategy::Rolling { .. }, dialect) => {
            planner.resize_current();
            // Old sets wait until a cut to the current one is done, since their budget assumes
            // none.
            if planner.planned[current] >= pool.sets[current].replicas
                || dialect == Dialect::Upstream
            {
                planner.shrink_old();
                planner.break_deadlock();
            }
        }
    }

    let changed = planner.planned.iter().copied().enumerate().filter(|(index, count)| {
        let set = &pool.sets[*index];
        *count != set.replicas || *index == current && set.sized_for != Some(pool.replicas)
    });
    let changed: Vec<(usize, u32)> = changed.collect();
    if changed.is_empty() { at_rest(pool, current) } else { RolloutStep::Scale(changed) }
}

/// How far the current set may grow from `replicas`.
pub(super) fn grown(pool: &Pool, replicas: u32) -> u32 {
    let taken: u32 = pool.sets.iter().map(|set| set.replicas.max(set.actual())).sum();
    replicas + pool.ceiling().saturating_sub(taken).min(pool.replicas.saturating_sub(replicas))
}

/// A paused pool still scales, where there is no doubt which set is meant.
fn while_paused(pool: &Pool, now: Timestamp) -> RolloutStep {
    let active: Vec<usize> =
        (0..pool.sets.len()).filter(|index| pool.sets[*index].replicas > 0).collect();
    let only = match active[..] {
        [] => pool.current(now).or(pool.sets.len().checked_sub(1)),
        [only] => Some(only),
        _ => None,
    };
    match only {
        Some(only) if pool.sets[only].replicas != pool.replicas => {
            RolloutStep::Scale(vec![(only, pool.replicas)])
        }
        _ => RolloutStep::Wait(RolloutWait::Paused),
    }
}

fn at_rest(pool: &Pool, current: usize) -> RolloutStep {
    let deleting: u32 = pool.sets.iter().map(|set| set.count(|machine| machine.deleting)).sum();
    let set = &pool.sets[current];
    let outdated = pool.total() - set.actual();
    let old: Vec<usize> = (0..pool.sets.len()).filter(|index| *index != current).collect();
    if deleting > 0 {
        RolloutStep::Wait(RolloutWait::Deleting(deleting))
    } else if set.available() < set.replicas {
        RolloutStep::Wait(RolloutWait::Unavailable(set.replicas - set.available()))
    } else if outdated > 0 && pool.strategy == Strategy::OnDelete {
        RolloutStep::Wait(RolloutWait::Outdated(outdated))
    } else if outdated > 0 || old.iter().any(|index| pool.sets[*index].replicas > 0) {
        RolloutStep::Wait(RolloutWait::Unavailable(pool.replicas.saturating_sub(pool.available())))
    } else if old.is_empty() {
        RolloutStep::Done
    } else {
        RolloutStep::Retire(old)
    }
}

pub(super) struct Planner<'a> {
    pool: &'a Pool,
    current: usize,
    old: Vec<usize>,
    pub(super) planned: Vec<u32>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(pool: &'a Pool, current: usize) -> Self {
        let old = (0..pool.sets.len()).filter(|index| *index != current).collect();
        Self { pool, current, old, planned: pool.sets.iter().map(|set| set.replicas).collect() }
    }

    fn resize_current(&mut self) {
        let set = &self.pool.sets[self.current];
        self.planned[self.current] = match self.marked_share() {
            0 => grown(self.pool, set.replicas),
            share => set.replicas.saturating_sub(share),
        }
        .min(self.pool.replicas);
    }

    /// How much of a scale-down falls on marked machines of the current set.
    /// Upstream takes it all from old sets.
    fn marked_share(&self) -> u32 {
        let pool = self.pool;
        let set = &self.pool.sets[self.current];
        let reduction = set.sized_for.unwrap_or_default().saturating_sub(pool.replicas);
        let marked_in_old: u32 = self.old.iter().map(|index| self.marked(&pool.sets[*index])).sum();
        reduction.saturating_sub(marked_in_old).min(self.marked(set))
    }

    /// Marked machines that no earlier cut has already doomed.
    fn marked(&self, set: &Set) -> u32 {
        if self.pool.policy.dialect == Dialect::Upstream {
            return 0;
        }
        let first = set.count(|machine| self.pool.policy.rank(machine) <= Rank::Marked);
        first.saturating_sub(
            set.actual().saturating_sub(set.replicas).max(set.count(|machine| machine.deleting)),
        )
    }

    pub(super) fn shrink_old(&mut self) {
        let pool = self.pool;
        let new = &self.pool.sets[self.current];
        let promised: u32 = pool.sets.iter().map(|set| set.replicas).sum();
        let going =
            |(set, planned): (&Set, &u32)| set.actual().saturating_sub(set.replicas.min(*planned));
        let going: u32 = pool.sets.iter().zip(&self.planned).map(going).sum();
        let mut budget = promised
            .saturating_sub(going + pool.floor() + new.replicas.saturating_sub(new.available()));

        let mut available = pool.available();
        // Marked machines first, then unavailable ones, then any.
        for pass in 0..3 {
            for &index in &self.old {
                let set = &pool.sets[index];
                let planned = self.planned[index];
                let wanted =
                    [self.marked(set), planned.saturating_sub(set.available()), planned][pass];
                let mut target = planned - wanted.min(budget).min(planned);
                if target < planned && set.available() > 0 {
                    // The set picks its own victims, so assume that it picks available ones.
                    let spare = available.saturating_sub(pool.floor());
                    target = target.max(set.actual().saturating_sub(spare)).min(planned);
                    available = available
                        .saturating_sub(set.available().min(set.actual().saturating_sub(target)));
                }
                budget -= planned - target;
                self.planned[index] = target;
            }
        }
    }

    /// The assumption in [`Self::shrink_old`] can leave an unavailable old machine blocking the
    /// rollout for ever.
    pub(super) fn break_deadlock(&mut self) {
        let sets = &self.pool.sets;
        let new = &self.pool.sets[self.current];
        let is_still = sets
            .iter()
            .zip(&self.planned)
            .all(|(set, planned)| set.replicas == *planned && set.actual() == *planned);
        let blocked =
            self.old.iter().find(|index| sets[**index].available() < sets[**index].replicas);
        if let Some(index) = blocked
            && is_still
            && new.available() == new.replicas
        {
            self.planned[*index] -= 1;
        }
    }

    pub(super) fn follow_deletions(&mut self) {
        let sets = &self.pool.sets;
        for &index in &self.old {
            self.planned[index] = self.planned[index].min(sets[index].actual());
        }
        let mut excess = self.planned.iter().sum::<u32>().saturating_sub(self.pool.replicas);
        for &index in &self.old {
            let cut = excess.min(self.planned[index]);
            self.planned[index] -= cut;
            excess -= cut;
        }
    }

    /// Under OnDelete revisions live side by side, so a scale-down takes from whichever set has the
    /// next to go.
    fn shed(&mut self) {
        let pool = self.pool;
        let current = self.current;
        self.planned[current] = grown(pool, pool.sets[current].replicas);
        let mut places = Vec::new();
        let mut machines = Vec::new();

        for (index, set) in pool.sets.iter().enumerate() {
            if index != current {
                self.planned[index] = self.planned[index].min(set.actual());
            }
            let doomed = set.actual().saturating_sub(self.planned[index]) as usize;
            let staying = pool.policy.sort(&set.machines, pool.machines()).into_iter().skip(doomed);
            machines.extend(staying.map(|at| (set.machines[at].clone(), index)));
            // A place that no machine fills yet goes before any.
            places.extend(
                (set.actual()..self.planned[index]).map(|_| (None, index == current, index)),
            );
        }

        let (machines, sets): (Vec<_>, Vec<usize>) = machines.into_iter().unzip();
        for (turn, at) in pool.policy.sort(&machines, machines.iter()).into_iter().enumerate() {
            let (rank, score) = pool.policy.precedence(&machines[at]);
            // A balance depends on every machine that goes before.
            let score = if rank == Rank::Ordinary(Order::Balanced) { turn as i64 } else { score };
            places.push((Some((rank, score)), sets[at] == current, sets[at]));
        }

        places.sort();
        let excess = places.len().saturating_sub(pool.replicas as usize);
        for (.., index) in &places[..excess] {
            self.planned[*index] -= 1;
        }
    }
}
