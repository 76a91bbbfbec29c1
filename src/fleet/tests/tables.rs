//! The values for the upstream dialect are those of Cluster API v1.14.0.

use Dialect::{Remuda, Upstream};
use jiff::SignedDuration;

use super::*;
use crate::api::types::pool::{Order, Share};
use crate::fleet::forecast::{forecast, step_pool, step_set};
use crate::fleet::rollout::Planner;

/// Machines from words such as `sick:10`, where the number is an age in days.
fn first_to_go(dialect: Dialect, order: Order, machines: &str, count: usize) -> Vec<usize> {
    let describe = |(index, word): (usize, &str)| {
        let (state, days) = word.split_once(':').unwrap_or((word, "1"));
        let mut machine = machine(&format!("m{index}"), Health::Available);
        machine.created =
            Some(now() - SignedDuration::from_hours(24 * days.parse::<i64>().unwrap()));
        match state {
            "ok" => {}
            "sick" => machine.health = Health::Unhealthy,
            "nodeless" => machine.health = Health::Starting,
            "unknown" => machine.health = Health::Unready,
            "terminating" => machine.deleting = true,
            "marked" => machine.marked = true,
            "updating" => machine.updating = true,
            "protected" => machine.protected = true,
            other => panic!("{other}"),
        }
        machine
    };
    let machines: Vec<_> = machines.split(' ').enumerate().map(describe).collect();
    Policy { dialect, order, ..Policy::default() }.sort(&machines, machines.iter())[..count]
        .to_vec()
}

#[test]
fn victims() {
    for (dialect, order, machines, expected) in [
        (Upstream, Order::Random, "ok terminating ok sick", vec![1, 3]),
        (Upstream, Order::Random, "sick marked sick updating", vec![1]),
        (Upstream, Order::Random, "sick updating sick", vec![1]),
        (Upstream, Order::Random, "ok nodeless ok", vec![1]),
        (Upstream, Order::Newest, "ok:5 ok:10 ok:10 ok:1 sick:10", vec![4]),
        (Upstream, Order::Newest, "ok:5 ok:10 ok:10 ok:1 unknown:10", vec![3]),
        (Upstream, Order::Oldest, "marked:1 marked:9 marked:5", vec![0, 1]),
        (Upstream, Order::Random, "protected ok", vec![0]),
        (
            Remuda,
            Order::Oldest,
            "protected:9 ok:2 ok:3 unknown sick marked terminating",
            vec![6, 5, 4, 3, 2, 1, 0],
        ),
    ] {
        assert_eq!(first_to_go(dialect, order, machines, expected.len()), expected, "{machines}");
    }
}

#[test]
fn surge_and_unavailability() {
    let percent = |text: &str| Share::Percent(text.into());
    let rolling = |surge, unavailable| Ok(Strategy::Rolling { surge, unavailable });
    assert_eq!(Strategy::rolling(10, &percent("39%"), &percent("39%")), rolling(4, 3));
    assert_eq!(Strategy::rolling(4, &percent("0%"), &percent("0%")), rolling(0, 1));
    assert_eq!(Strategy::rolling(5, &Share::Machines(1), &Share::Machines(10)), rolling(1, 5));
    assert_eq!(Strategy::rolling(0, &Share::Machines(1), &Share::Machines(10)), rolling(1, 0));
    assert_eq!(Strategy::rolling(7, &percent("5"), &percent("1")), Err(strategy::Error::Malformed));
}

type Counts = (u32, u32, u32);

fn with_sets(limits: Counts, sets: &[Counts]) -> Pool {
    pool(
        Upstream,
        limits,
        sets.iter().enumerate().map(|(revision, counts)| set(revision, *counts)).collect(),
    )
}

fn old_replicas(limits: Counts, sets: &[Counts], step: impl Fn(&mut Planner)) -> Vec<u32> {
    let pool = with_sets(limits, sets);
    let mut planner = Planner::new(&pool, 0);
    step(&mut planner);
    planner.planned[1..].to_vec()
}

#[test]
fn growing_the_current_set() {
    assert_eq!(rollout::grown(&with_sets((6, 3, 0), &[(2, 2, 2), (5, 5, 5)]), 2), 4);
    let on_delete =
        Pool { strategy: Strategy::OnDelete, ..with_sets((6, 10, 0), &[(2, 2, 2), (1, 1, 1)]) };
    assert_eq!(rollout::grown(&on_delete, 2), 5);
}

#[test]
fn shrinking_old_sets() {
    for (limits, sets, expected) in [
        ((3, 1, 0), vec![(1, 1, 1), (3, 3, 3)], vec![2]),
        ((3, 1, 0), vec![(1, 1, 0), (3, 3, 0)], vec![3]),
        ((3, 1, 0), vec![(1, 1, 1), (3, 3, 2)], vec![3]),
        ((6, 3, 1), vec![(3, 0, 0), (2, 3, 3), (3, 3, 3)], vec![2, 3]),
        ((3, 1, 0), vec![(1, 1, 1), (3, 3, 3), (1, 1, 0), (2, 2, 0)], vec![2, 0, 0]),
        ((3, 1, 0), vec![(1, 1, 1), (2, 1, 1), (3, 1, 0), (3, 2, 1)], vec![1, 0, 2]),
    ] {
        assert_eq!(
            old_replicas(limits, &sets, |planner| planner.shrink_old()),
            expected,
            "{sets:?}"
        );
    }
    assert_eq!(
        old_replicas((9, 1, 0), &[(5, 5, 5), (5, 5, 3)], |planner| planner.break_deadlock()),
        [4]
    );
    assert_eq!(
        old_replicas((9, 1, 0), &[(5, 5, 3), (5, 5, 4)], |planner| planner.break_deadlock()),
        [5]
    );
    assert_eq!(
        old_replicas((3, 0, 0), &[(0, 0, 0), (3, 2, 2), (1, 0, 0)], |planner| planner
            .follow_deletions()),
        [2, 0]
    );
    assert_eq!(
        old_replicas((3, 0, 0), &[(2, 2, 2), (1, 1, 1), (2, 2, 2)], |planner| planner
            .follow_deletions()),
        [0, 1]
    );
}

#[test]
fn whole_rollouts() {
    for (limits, expected) in [
        ((3, 1, 0), [(3, 1), (2, 1), (2, 2), (1, 2), (1, 3), (0, 3)]),
        ((3, 0, 1), [(2, 0), (2, 1), (1, 1), (1, 2), (0, 2), (0, 3)]),
    ] {
        let mut pool = with_sets(limits, &[(0, 0, 0), (3, 3, 3)]);
        for pair in expected {
            step_pool(&mut pool, now());
            for index in 0..2 {
                step_set(&mut pool, index, now());
                pool.sets[index].machines.retain(|machine| !machine.deleting);
                pool.sets[index]
                    .machines
                    .iter_mut()
                    .for_each(|machine| machine.health = Health::Available);
            }
            assert_eq!((pool.sets[1].replicas, pool.sets[0].replicas), pair);
        }
    }
}

#[test]
fn a_slow_drain_costs_no_second_machine() {
    let mut pool = pool(Remuda, (2, 1, 0), vec![set(0, (2, 3, 2))]);
    pool.sets[0].machines[0].deleting = true;
    assert_eq!(scale::step(&pool, 0, now()), scale::ScaleStep::Rest);
}

#[test]
fn a_scale_down_in_mid_rollout_takes_the_marked_machine_from_the_new_set() {
    for (dialect, first) in [(Remuda, "r0-1"), (Upstream, "r1-0")] {
        let mut pool = pool(dialect, (4, 1, 0), vec![set(1, (2, 2, 2)), set(0, (2, 2, 2))]);
        pool.sets[1].machines[1].marked = true;
        pool.replicas = 3;
        assert_eq!(forecast(pool, now()).removals[0].0, first);
    }
}

#[test]
fn rollout_after_replaces_only_once_it_has_passed() {
    for (hours, replaced) in [(1, 0), (-1, 3)] {
        let mut pool = pool(Remuda, (3, 1, 0), vec![set(0, (3, 3, 3))]);
        pool.after = Some(now() + SignedDuration::from_hours(hours));
        assert_eq!(forecast(pool, now()).create, replaced);
    }
}

#[test]
fn balanced_keeps_failure_domains_even() {
    for (domains, marked, expected) in
        [("aabbcc", None, [0, 2]), ("abbbcc", None, [1, 2]), ("aabbcc", Some(1), [1, 2])]
    {
        let describe = |(index, domain): (usize, char)| Machine {
            domain: Some(domain.into()),
            marked: marked == Some(index),
            ..machine(&format!("m{index}"), Health::Available)
        };
        let machines: Vec<_> = domains.chars().enumerate().map(describe).collect();
        let policy = Policy { order: Order::Balanced, ..Policy::default() };
        assert_eq!(policy.sort(&machines, machines.iter())[..2], expected, "{domains}");
    }
}

#[test]
fn under_on_delete_one_order_runs_across_revisions() {
    let mut pool = Pool {
        strategy: Strategy::OnDelete,
        ..pool(Remuda, (5, 0, 0), vec![set(1, (2, 2, 2)), set(0, (3, 3, 2))])
    };
    pool.sets[0].machines[0].protected = true;
    for (replicas, expected) in
        [(4, &["r0-2"][..]), (3, &["r0-2", "r1-1"]), (2, &["r0-0", "r0-2", "r1-1"])]
    {
        let mut names: Vec<_> = forecast(Pool { replicas, ..pool.clone() }, now())
            .removals
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        names.sort();
        assert_eq!(names, expected);
    }
}

#[test]
fn marked_machines_go_by_name_under_every_order() {
    let mut machines: Vec<_> = (0..10)
        .map(|index| Machine { marked: true, ..machine(&format!("m{index}"), Health::Starting) })
        .collect();
    fastrand::Rng::with_seed(1).shuffle(&mut machines);
    for order in [Order::Random, Order::Newest, Order::Oldest] {
        let sorted = Policy { dialect: Upstream, order, ..Policy::default() }
            .sort(&machines, machines.iter());
        assert!(sorted.iter().map(|index| &machines[*index].name).is_sorted());
    }
}

#[test]
fn the_short_circuit() {
    for (trigger, targets, healthy, is_allowed) in [
        (json!({}), 3, 0, true),
        (json!({"unhealthyLessThanOrEqualTo": "50%"}), 5, 2, false),
        (json!({"unhealthyLessThanOrEqualTo": "60%"}), 5, 2, true),
        (json!({"unhealthyLessThanOrEqualTo": 0, "unhealthyInRange": "[2-3]"}), 5, 2, true),
        (json!({"unhealthyInRange": "[2-3]"}), 5, 4, false),
    ] {
        let headroom =
            health::headroom(&serde_json::from_value(trigger.clone()).unwrap(), targets, healthy);
        assert_eq!(headroom.is_some(), is_allowed, "{trigger}");
    }
}

#[test]
fn under_on_delete_a_balance_runs_across_revisions() {
    let sets = vec![set(1, (2, 2, 2)), set(0, (4, 4, 4))];
    let mut pool = Pool { strategy: Strategy::OnDelete, ..pool(Remuda, (4, 0, 0), sets) };
    pool.policy.order = Order::Balanced;
    for (set, domain) in pool.sets.iter_mut().zip(["north", "south"]) {
        set.machines.iter_mut().for_each(|machine| machine.domain = Some(domain.into()));
    }
    assert_eq!(
        forecast(pool, now()).removals.into_iter().map(|(name, _)| name).collect::<Vec<_>>(),
        ["r0-0", "r0-1"]
    );
}
