//! One set's step towards its `replicas`: what a MachineSet does.

use std::fmt;

use jiff::Timestamp;

use super::victims::Rank;
use super::{Dialect, Pool, Strategy};

#[derive(Clone, Debug, PartialEq)]
pub enum ScaleStep {
    Rest,
    Create(u32),
    /// Indexes of the set's machines, in order.
    Remove(Vec<(usize, Reason)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reason {
    pub outdated: bool,
    pub rank: Rank,
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.outdated, self.rank) {
            (true, Rank::Ordinary(_) | Rank::Protected) => write!(out, "outdated"),
            (true, rank) => write!(out, "outdated, {rank}"),
            (false, rank) => write!(out, "scale-down, {rank}"),
        }
    }
}

pub fn step(pool: &Pool, index: usize, now: Timestamp) -> ScaleStep {
    let set = &pool.sets[index];
    let outdated = pool.current(now) != Some(index);
    let is_ours = pool.policy.dialect == Dialect::Remuda;
    if set.actual() <= set.replicas {
        // Upstream would go past the ceiling while another set's machines drain.
        let room = if is_ours { pool.ceiling().saturating_sub(pool.total()) } else { u32::MAX };
        let count = (set.replicas - set.actual()).min(room);
        return if count == 0 || outdated && pool.strategy == Strategy::OnDelete {
            ScaleStep::Rest
        } else {
            ScaleStep::Create(count)
        };
    }

    // Machines that are already going fill the surplus first, so that a slow drain never costs a
    // second one.
    let surplus =
        (set.actual() - set.replicas).saturating_sub(set.count(|machine| machine.deleting));
    // Every outdated machine goes in the end, so passing over one costs nothing and keeps the
    // floor.
    let mut spare =
        if is_ours && outdated { pool.available().saturating_sub(pool.floor()) } else { u32::MAX };
    let others = pool
        .sets
        .iter()
        .enumerate()
        .filter(|(other, _)| *other != index)
        .flat_map(|(_, other)| &other.machines);
    let others = others.filter(|machine| !machine.deleting);
    let victims =
        pool.policy.sort(&set.machines, others.chain(&set.machines)).into_iter().filter(|index| {
            let machine = &set.machines[*index];
            let can_go = !machine.deleting && (spare > 0 || !machine.is_available());
            spare -= u32::from(can_go && machine.is_available());
            can_go
        });

    let with_reason =
        |index: usize| (index, Reason { outdated, rank: pool.policy.rank(&set.machines[index]) });
    let victims: Vec<(usize, Reason)> = victims.take(surplus as usize).map(with_reason).collect();
    if victims.is_empty() { ScaleStep::Rest } else { ScaleStep::Remove(victims) }
}
