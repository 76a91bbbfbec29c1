//! Steps pools in a shuffled order, and holds what happens against the limits and against the
//! forecast.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::api::types::pool::Order;
use crate::fleet::forecast::{Moved, forecast, step_pool, step_set};

/// A pool at rest, just after an edit to its template, its replicas or both.
fn edited_pool(rng: &mut Rng) -> Pool {
    let before = rng.u32(0..9);
    let mut old = set(rng.usize(0..2), (before, before, before));
    for machine in &mut old.machines {
        machine.domain = Some(rng.char('a'..'d').into());
        machine.created = Timestamp::from_second(rng.i64(0..4)).ok();
        (machine.marked, machine.protected) = (rng.u8(0..6) == 0, rng.u8(0..6) == 0);
        machine.health =
            [Health::Unhealthy, Health::Unready].get(rng.usize(0..10)).copied().unwrap_or_default();
    }
    let replicas = if rng.bool() { before } else { rng.u32(0..9) };
    let surge = rng.u32(0..4);
    let unavailable = rng.u32(u32::from(surge == 0)..3).min(replicas);
    let dialect = if rng.bool() { Dialect::Remuda } else { Dialect::Upstream };
    let mut pool = pool(dialect, (before, surge, unavailable), vec![old]);
    pool.replicas = replicas;
    pool.policy.order =
        [Order::Random, Order::Newest, Order::Oldest, Order::Balanced][rng.usize(0..4)];
    if rng.u8(0..8) == 0 {
        pool.strategy = Strategy::OnDelete;
    }
    pool
}

#[derive(Default)]
struct History {
    created: u32,
    removed: Vec<String>,
}

impl History {
    /// One actor moves: the pool, a set, or a machine that joins or finishes draining.
    fn act(&mut self, pool: &mut Pool, rng: &mut Rng) -> bool {
        let mut actors: Vec<(usize, usize)> =
            (0..pool.sets.len()).flat_map(|set| [(set, 0), (set, 1), (set, 2)]).collect();
        actors.push((0, 3));
        rng.shuffle(&mut actors);
        actors.into_iter().any(|(index, role)| match role {
            0 => {
                let machines = &mut pool.sets[index].machines;
                machines
                    .iter()
                    .position(|machine| machine.deleting)
                    .map(|gone| machines.remove(gone))
                    .is_some()
            }
            1 => {
                let starting = pool.sets[index]
                    .machines
                    .iter_mut()
                    .find(|machine| machine.health == Health::Starting);
                starting.map(|machine| machine.health = Health::Available).is_some()
            }
            2 => match step_set(pool, index, now()) {
                Moved::Not => false,
                Moved::Created(count) => {
                    self.created += count;
                    true
                }
                Moved::Removed(removals) => {
                    self.removed.extend(removals.into_iter().map(|(name, _)| name));
                    true
                }
            },
            _ => step_pool(pool, now()),
        })
    }
}

#[test]
fn what_happens_in_any_order_is_what_was_forecast() {
    for seed in 0..20_000 {
        let mut rng = Rng::with_seed(seed);
        let start = edited_pool(&mut rng);
        let promised = forecast(start.clone(), now());
        let (mut pool, mut history) = (start.clone(), History::default());
        let is_rollout = start.current(now()).is_none() && start.policy.dialect == Dialect::Remuda;
        let mut steps = 0;
        while history.act(&mut pool, &mut rng) {
            steps += 1;
            assert!(steps < 1000, "seed {seed} does not come to rest");
            assert!(
                pool.total() <= start.total().max(start.ceiling()),
                "seed {seed} passes the ceiling"
            );
            assert!(
                !is_rollout || pool.available() >= start.available().min(start.floor()),
                "seed {seed} passes the floor"
            );
            assert!(pool.total() <= promised.max_total, "seed {seed}: {start:?} {promised:?}");
            assert!(
                pool.available() >= promised.min_available,
                "seed {seed}: {start:?} {promised:?}"
            );
        }
        let names: BTreeSet<_> = promised.removals.iter().map(|(name, _)| name).collect();
        assert_eq!(
            (history.created, history.removed.iter().collect()),
            (promised.create, names),
            "seed {seed}"
        );
        assert_eq!(pool.total(), start.replicas, "seed {seed}");
        assert!(
            promised.left_behind == 0 || start.strategy == Strategy::OnDelete,
            "seed {seed} stalls"
        );
    }
}
