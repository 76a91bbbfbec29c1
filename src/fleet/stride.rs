//! Skips the middle of a long rollout, in which the same few steps only repeat.
//!
//! Each step looks at every machine, so a pool of thousands would otherwise cost their square.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::forecast::Forecast;
use super::scale::Reason;
use super::victims::Rank;
use super::{Machine, Pool, Strategy};
use crate::api::types::pool::Order;

/// For each set: how far it is from its `replicas`, and how many are not available. Then the total.
type Posture = (Vec<(i64, u32)>, u32);

struct Mark {
    sizes: Vec<u32>,
    course: usize,
}

/// The postures that a pool has had between steps.
#[derive(Default)]
pub struct Stride(BTreeMap<Posture, Mark>);

impl Stride {
    /// If the pool has had this posture before, repeats what has happened since, as often as leaves
    /// it well clear of the end of an old set.
    pub fn leap(&mut self, pool: &mut Pool, forecast: &mut Forecast, now: Timestamp) -> Option<()> {
        let Strategy::Rolling { surge, unavailable } = pool.strategy else { return None };
        let current = pool.current(now)?;
        if pool.machines().any(|it| pool.policy.rank(it) <= Rank::Marked) {
            return None;
        }

        let sets = pool.sets.iter();
        let lags = sets.map(|it| {
            (i64::from(it.replicas) - i64::from(it.actual()), it.actual() - it.available())
        });
        let sizes: Vec<u32> = pool.sets.iter().map(|set| set.actual()).collect();
        let mark = Mark { sizes: sizes.clone(), course: forecast.course.len() };
        let earlier = self.0.insert((lags.collect(), pool.total()), mark)?;

        let moved =
            (0..sizes.len()).filter(|it| *it != current && sizes[*it] != earlier.sizes[*it]);
        let [old] = moved.collect::<Vec<usize>>()[..] else { return None };
        let period = earlier.sizes[old].checked_sub(sizes[old])?;
        let margin = surge.saturating_add(unavailable).saturating_add(period).saturating_mul(2);
        let room = sizes[old].min(pool.replicas.saturating_sub(pool.sets[current].replicas));
        let times = room.checked_sub(margin)? / period;

        let machines = &pool.sets[old].machines;
        // New machines have no domain, and would tip the balance as they come.
        let placed = machines.iter().filter(|it| it.domain.is_some()).count();
        let is_tipped =
            pool.policy.order == Order::Balanced && placed > 0 && placed < machines.len();
        if times == 0 || is_tipped || !machines.iter().all(Machine::is_available) {
            return None;
        }

        let count = times * period;
        let order = pool.policy.sort(machines, pool.machines());
        let victims = &order[..count as usize];
        let reason =
            |it: &Machine| (it.name.clone(), Reason { outdated: true, rank: pool.policy.rank(it) });
        forecast.removals.extend(victims.iter().map(|index| reason(&machines[*index])));
        forecast.create += count;
        let course = forecast.course[earlier.course..].repeat(times as usize);
        forecast.course.extend(course);

        victims.iter().for_each(|index| pool.sets[old].machines[*index].deleting = true);
        pool.sets[old].machines.retain(|machine| !machine.deleting);
        pool.sets[old].replicas -= count;
        pool.sets[current].machines.extend(vec![Machine::default(); count as usize]);
        pool.sets[current].replicas += count;
        self.0.clear();
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::super::forecast::stepped;
    use super::super::victims::Policy;
    use super::super::{Dialect, Health, Set, Triggers};
    use super::*;

    fn pool(random: &mut Rng, size: u32) -> Pool {
        let has_domains = random.u8(0..3);
        let mut set = |number: u32, size: u32| {
            let machine = |index: u32| Machine {
                name: format!("m{}-{number}-{index}", random.u8(..)),
                created: Timestamp::from_second(random.i64(0..50)).ok(),
                health: random
                    .choice([Health::Unhealthy, Health::Starting])
                    .filter(|_| random.u8(0..60) == 0)
                    .unwrap_or_default(),
                marked: random.u8(0..60) == 0,
                protected: random.u8(0..20) == 0,
                domain: (has_domains > random.u8(0..2)).then(|| random.u8(0..3).to_string()),
                ..Machine::default()
            };
            let machines = (0..size).map(machine).collect();
            Set {
                name: number.to_string(),
                created: None,
                triggers: Triggers(number.into()),
                replicas: size,
                sized_for: None,
                machines,
            }
        };
        let sets = vec![set(0, size), set(1, size % 3 * 20), set(2, size % 2 * 5)];
        let surge = random.u32(0..4);
        Pool {
            replicas: sets.iter().map(|it| it.replicas).sum::<u32>() + random.u32(0..10) - 5,
            triggers: Triggers(2.into()),
            strategy: Strategy::Rolling { surge, unavailable: random.u32((surge == 0).into()..4) },
            paused: false,
            after: None,
            policy: Policy {
                dialect: random.choice([Dialect::Remuda, Dialect::Upstream]).unwrap(),
                order: random
                    .choice([Order::Oldest, Order::Newest, Order::Balanced, Order::default()])
                    .unwrap(),
                named: Default::default(),
            },
            sets,
        }
    }

    #[test]
    fn leaps_change_no_forecast_and_keep_the_steps_few() {
        let mut leaps = 0;
        for seed in 0..300 {
            let mut random = Rng::with_seed(seed);
            let size = random.u32(30..70);
            let pool = pool(&mut random, size);
            let (mut stride, now) = (Stride::default(), Timestamp::UNIX_EPOCH);
            let leaping = stepped(pool.clone(), now, usize::MAX, |pool, it| {
                leaps += u32::from(stride.leap(pool, it, now).is_some())
            });
            assert_eq!(leaping, stepped(pool, now, usize::MAX, |_, _| ()), "seed {seed}");
        }
        assert!(leaps > 100, "{leaps}");

        let mut large = pool(&mut Rng::with_seed(0), 4998);
        large.sets[0].machines.fill(Machine::default());
        let (mut stride, now, mut rounds) = (Stride::default(), Timestamp::UNIX_EPOCH, 0);
        let forecast = stepped(large, now, usize::MAX, |pool, it| {
            rounds += 1;
            stride.leap(pool, it, now);
        });
        assert!(forecast.removals.len() == 4998 && rounds < 50, "{rounds}");
    }
}
