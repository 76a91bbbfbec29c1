//! What a pool will do, found by stepping the reconcilers' own functions until nothing moves.

use jiff::Timestamp;

use super::scale::Reason;
use super::stride::Stride;
use super::{Health, Machine, Pool, Set, Strategy, rollout, scale};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forecast {
    pub create: u32,
    /// In the expected order. A machine that does not exist yet has no name.
    pub removals: Vec<(String, Reason)>,
    pub min_available: u32,
    pub max_total: u32,
    /// Machines in all and available ones, after each step that changes either.
    pub course: Vec<(u32, u32)>,
    /// Outdated machines that stay.
    pub left_behind: u32,
    /// Why the pool stops short, if it does.
    pub stall: Option<rollout::RolloutWait>,
}

/// Assumes that machines which are starting join, and that all others keep their health.
pub fn forecast(pool: Pool, now: Timestamp) -> Forecast {
    let mut stride = Stride::default();
    stepped(pool, now, usize::MAX, |pool, forecast| _ = stride.leap(pool, forecast, now))
}

/// The start of the forecast, with each of its steps.
pub fn first_steps(pool: Pool, now: Timestamp, most: usize) -> Forecast {
    stepped(pool, now, most, |_, _| {})
}

/// `between` is called whenever time has passed.
pub(super) fn stepped(
    mut pool: Pool,
    now: Timestamp,
    most: usize,
    mut between: impl FnMut(&mut Pool, &mut Forecast),
) -> Forecast {
    let total = pool.total();
    let mut forecast =
        Forecast { min_available: pool.available(), max_total: total, ..Forecast::default() };
    // Machines join and vanish only when nothing else can happen, which brings out the extremes.
    for _ in 0..most {
        forecast.course.push((pool.total(), pool.available()));
        let mut moved = false;
        while step_pool(&mut pool, now) {
            moved = true;
        }

        for index in 0..pool.sets.len() {
            match step_set(&mut pool, index, now) {
                Moved::Not => continue,
                Moved::Created(count) => forecast.create += count,
                Moved::Removed(removals) => forecast.removals.extend(removals),
            }
            moved = true;
        }

        forecast.min_available = forecast.min_available.min(pool.available());
        forecast.max_total = forecast.max_total.max(pool.total());
        if !moved {
            if !settle(&mut pool, now) {
                break;
            }
            between(&mut pool, &mut forecast);
        }
    }

    forecast.course.dedup();
    // Other timings can reach the strategy's limits where this one did not.
    if pool.strategy != Strategy::OnDelete
        && forecast.removals.iter().any(|(_, reason)| reason.outdated)
    {
        forecast.min_available = forecast.min_available.min(pool.floor());
        forecast.max_total = forecast.max_total.max(pool.ceiling().min(total + forecast.create));
    }

    forecast.left_behind =
        pool.total() - pool.current(now).map_or(0, |current| pool.sets[current].actual());
    if let rollout::RolloutStep::Wait(wait) = rollout::step(&pool, now) {
        forecast.stall = if forecast.left_behind > 0 { Some(wait) } else { None };
    }
    forecast
}

/// Carries out the pool's next step on the model, and tells whether there was one.
pub(super) fn step_pool(pool: &mut Pool, now: Timestamp) -> bool {
    let sized_for = Some(pool.replicas);
    match rollout::step(pool, now) {
        rollout::RolloutStep::AddSet(replicas) => {
            let triggers = pool.triggers.clone();
            pool.sets.push(Set {
                name: String::new(),
                created: Some(now),
                triggers,
                replicas,
                sized_for,
                machines: Vec::new(),
            });
        }
        rollout::RolloutStep::Scale(changes) => {
            for (index, replicas) in changes {
                pool.sets[index].replicas = replicas;
                pool.sets[index].sized_for = sized_for;
            }
        }
        rollout::RolloutStep::Retire(indexes) => {
            for index in indexes.into_iter().rev() {
                pool.sets.remove(index);
            }
        }
        rollout::RolloutStep::Wait(_) | rollout::RolloutStep::Done => return false,
    }
    true
}

pub(super) enum Moved {
    Not,
    Created(u32),
    Removed(Vec<(String, Reason)>),
}

pub(super) fn step_set(pool: &mut Pool, index: usize, now: Timestamp) -> Moved {
    let step = scale::step(pool, index, now);
    let machines = &mut pool.sets[index].machines;
    match step {
        scale::ScaleStep::Rest => Moved::Not,
        scale::ScaleStep::Create(count) => {
            machines.extend(
                (0..count).map(|_| Machine { health: Health::Starting, ..Machine::default() }),
            );
            Moved::Created(count)
        }
        scale::ScaleStep::Remove(victims) => {
            for (victim, _) in &victims {
                machines[*victim].deleting = true;
            }
            Moved::Removed(
                victims
                    .into_iter()
                    .map(|(victim, reason)| (machines[victim].name.clone(), reason))
                    .collect(),
            )
        }
    }
}

/// Lets time pass, and tells whether that changed anything.
fn settle(pool: &mut Pool, now: Timestamp) -> bool {
    let before = (pool.total(), pool.available());
    let current = pool.current(now);
    for (index, set) in pool.sets.iter_mut().enumerate() {
        set.machines.retain(|machine| !machine.deleting);
        for machine in &mut set.machines {
            // An outdated machine that has not joined is most often the reason for the change.
            let joins = machine.health == Health::Starting
                && (current == Some(index) || machine.name.is_empty());
            if joins || machine.health == Health::Warming {
                machine.health = Health::Available;
            }
        }
    }
    before != (pool.total(), pool.available())
}
