//! Decides which pools may start to roll now. The others are applied with their triggers pinned.

mod expedite;
mod pool;
mod triggers;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

pub use self::expedite::Override;
use self::pool::{Candidate, Leap};
pub use self::triggers::record;
use super::diff::changes::{self, Outcomes};
use super::guards::halt::Halted;
use super::{Guard, Hold, Plan, PlanInput, Targets};
use crate::object::Key;

enum Obstacle<'a> {
    Leap(Leap),
    Window(Timestamp),
    ControlPlane(&'a Key),
    Sibling(&'a Key),
    Clusters(&'a Key),
}

/// Returns the outcomes of the pools that are held, as they are while pinned.
pub fn pace(
    input: PlanInput,
    targets: &mut Targets,
    eventual: &Outcomes,
    halted: &Halted,
    plan: &mut Plan,
) -> Outcomes {
    let mut clusters: BTreeMap<Key, Vec<Candidate>> = BTreeMap::new();
    for (key, outcome) in eventual.iter().filter(|(_, outcome)| triggers::is_paced(outcome)) {
        if let Some(cluster) = plan.membership.clusters(key).first() {
            // A pool that is left alone starts nothing, but keeps its turn: a stall is the usual
            // reason to suspend one.
            let pool = Candidate::of(input, &targets[key], outcome, cluster);
            clusters.entry(cluster.clone()).or_default().extend(if halted.covers(key, plan) {
                pool.map(Candidate::at_a_halt)
            } else {
                pool
            });
        }
    }
    let withheld = plan.membership.withheld(&plan.errors);
    let broken: BTreeSet<&Key> =
        clusters.keys().filter(|cluster| withheld.covers(cluster)).collect();
    let mut active: BTreeSet<&Key> = clusters
        .iter()
        .filter(|(_, pools)| pools.iter().any(|it| it.is_rolling))
        .map(|(key, _)| key)
        .collect();
    let mut pinned = BTreeSet::new();
    // A broken cluster writes nothing, so it must not take a turn.
    for (cluster, pools) in clusters.iter().filter(|(cluster, _)| !broken.contains(cluster)) {
        let consent = expedite::consent(input, cluster);
        let verdicts = judge(input, cluster, pools, consent.is_some(), &mut active);
        consent.into_iter().for_each(|consent| {
            let started = verdicts
                .iter()
                .filter(|(_, obstacle)| obstacle.is_none())
                .map(|(pool, _)| &pool.key)
                .collect();
            let is_over = verdicts
                .iter()
                .all(|(_, obstacle)| matches!(obstacle, None | Some(Obstacle::Leap(_))));
            consent.spend(input, started, is_over, plan);
        });
        for (pool, obstacle) in
            verdicts.into_iter().filter_map(|(pool, obstacle)| Some((pool, obstacle?)))
        {
            if let Obstacle::Window(opening) = obstacle {
                plan.wake_at = Some(plan.wake_at.map_or(opening, |other| other.min(opening)));
            }
            targets
                .get_mut(&pool.key)
                .into_iter()
                .for_each(|target| triggers::pin(input, target, pool.is_rolling));
            plan.held.push(hold(cluster, &pool.key, &obstacle));
            pinned.insert(&pool.key);
        }
    }
    plan.deferred = plan.changes.extract_if(.., |change| pinned.contains(&change.key)).collect();
    changes::compare(input, targets.iter().filter(|(key, _)| pinned.contains(key)), plan)
}

/// The pools of one cluster that are due, each with what it has to wait for.
fn judge<'a>(
    input: PlanInput,
    cluster: &'a Key,
    pools: &'a [Candidate],
    is_expedited: bool,
    active: &mut BTreeSet<&'a Key>,
) -> Vec<(&'a Candidate, Option<Obstacle<'a>>)> {
    let limits = &input.desired.config.rollouts;
    let plane = pools.iter().find(|pool| pool.key.kind.is_control_plane());
    let is_ahead = |pool: &Candidate| {
        !pool.key.kind.is_control_plane() && plane.is_some_and(|it| it.is_behind(pool))
    };
    let mut rolling: Vec<&Candidate> = pools.iter().filter(|pool| pool.is_rolling).collect();
    let mut due: Vec<&Candidate> =
        pools.iter().filter(|pool| pool.is_due || pool.leap.is_some()).collect();
    due.sort_by_key(|pool| !pool.key.kind.is_control_plane());
    let verdict = |pool: &'a Candidate| {
        let above = plane.filter(|plane| plane.key != pool.key);
        let busy = above.filter(|plane| plane.is_rolling || plane.is_due && plane.leap.is_none());
        // Workers that cannot go on before the control plane has moved must not keep it waiting.
        let others: Vec<&&Candidate> =
            rolling.iter().filter(|other| above.is_some() || !is_ahead(other)).collect();
        let obstacle = match (pool.leap, limits.closed_until(cluster, input.now)) {
            (Some(leap), _) => Some(Obstacle::Leap(leap)),
            (_, Some(opening)) if !is_expedited => Some(Obstacle::Window(opening)),
            _ if is_ahead(pool) => above.map(|plane| Obstacle::ControlPlane(&plane.key)),
            _ if is_expedited => None,
            _ if busy.is_some() => busy.map(|plane| Obstacle::ControlPlane(&plane.key)),
            _ if others.len() >= limits.max_pools_per_cluster => {
                others.first().map(|it| Obstacle::Sibling(&it.key))
            }
            _ if !active.contains(cluster) && active.len() >= limits.max_clusters => {
                active.first().copied().map(Obstacle::Clusters)
            }
            _ => None,
        };
        if obstacle.is_none() {
            rolling.push(pool);
            active.insert(cluster);
        }
        (pool, obstacle)
    };
    due.into_iter().map(verdict).collect()
}

fn hold(cluster: &Key, pool: &Key, obstacle: &Obstacle) -> Hold {
    let (guard, cause) = match obstacle {
        Obstacle::Leap(leap) => (Guard::VersionSkew, leap.to_string()),
        Obstacle::Window(opening) => {
            (Guard::Window, format!("waits for the maintenance window that opens at {opening}"))
        }
        Obstacle::ControlPlane(plane) => {
            (Guard::ControlPlaneFirst, format!("waits for {plane} to roll first"))
        }
        Obstacle::Sibling(other) => (
            Guard::MaxPoolsPerCluster,
            format!("waits for {other} to finish rolling (maxPoolsPerCluster)"),
        ),
        Obstacle::Clusters(first) => (
            Guard::MaxClusters,
            format!("waits for {first} or another cluster to finish rolling (maxClusters)"),
        ),
    };
    Hold { guard, cluster: Some(cluster.clone()), message: format!("{pool} {cause}") }
}
