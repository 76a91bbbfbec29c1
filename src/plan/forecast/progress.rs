//! What is applied, but not yet done.

use std::sync::Arc;

use crate::api::contract;
use crate::fleet::rollout::RolloutStep;
use crate::fleet::{Machine, Pool, rollout};
use crate::live::Live;
use crate::object::condition::ConditionStatus;
use crate::object::{Json, Object, kinds};
use crate::plan::guards::halt::Halted;
use crate::plan::{Plan, PlanInput, SyncWait, Targets, Waiting, forecast};

pub fn observe(input: PlanInput, targets: &Targets, halted: &Halted, plan: &mut Plan) {
    for key in targets.keys().filter(|_| !input.is_offline) {
        let Some(live) = input.live.get(key).filter(|_| !halted.covers(key, plan)) else {
            continue;
        };
        let cluster =
            plan.membership.clusters(key).first().and_then(|cluster| input.live.get(cluster));
        let reason = if contract::is_paused(live, cluster.map(|cluster| &**cluster)) {
            None
        } else if key.kind.is_worker_pool() {
            workers(input, live)
        } else if key.kind.is_control_plane() {
            control_plane(live)
        } else if key.kind == kinds::CLUSTER {
            self::cluster(input.live, live)
        } else {
            None
        };
        plan.waiting.extend(reason.map(|reason| Waiting { key: key.clone(), reason }));
    }
}

/// Whether a pool has fewer available machines than it should.
pub fn is_short(live: &Live, pool: &Object) -> bool {
    let available = live
        .machines(&pool.key())
        .iter()
        .filter(|machine| Machine::of(machine).is_available())
        .count();
    (available as u32) < pool.count("/spec/replicas").unwrap_or(1)
}

fn workers(input: PlanInput, live: &Object) -> Option<SyncWait> {
    let sets = forecast::sets(input, live);
    let is_resizing = sets.iter().any(|set| set.count(|machine| !machine.deleting) > set.replicas);
    // The size for which a set was last scaled is the reconciler's note to itself, and not worth
    // waiting for.
    let sets = sets.into_iter().map(|set| crate::fleet::Set {
        sized_for: live.count("/spec/replicas").or(Some(1)),
        ..set
    });
    let pool = Pool::of(live, sets.collect(), input.record.dialect.unwrap_or_default()).ok()?;
    // Whoever looks after `sync --wait` should find the counters up to date.
    let is_counted = ["/status/replicas", "/status/availableReplicas"]
        .iter()
        .all(|at| live.count(at).unwrap_or_default() == pool.replicas);
    match rollout::step(&pool, input.now) {
        RolloutStep::Wait(wait) if !is_resizing => Some(SyncWait::Rollout(wait)),
        RolloutStep::Done if !is_resizing && !live.is_unobserved() && is_counted => None,
        _ => Some(SyncWait::Reconciler),
    }
}

fn control_plane(live: &Object) -> Option<SyncWait> {
    let counters = ["replicas", "readyReplicas", "upToDateReplicas", "updatedReplicas"];
    let reported = counters.into_iter().filter_map(|counter| live["status"][counter].as_u64());
    let is_resizing = live["spec"]["replicas"]
        .as_u64()
        .is_some_and(|wanted| reported.into_iter().any(|count| count != wanted));
    if !contract::is_initialized(live) {
        Some(SyncWait::Provisioning)
    } else if live.is_unobserved() {
        Some(SyncWait::Reconciler)
    } else {
        (contract::is_upgrading(live) || is_resizing).then_some(SyncWait::Upgrade)
    }
}

fn cluster(live: &Live, cluster: &Object) -> Option<SyncWait> {
    if !cluster.flag("/status/initialization/infrastructureProvisioned") {
        return Some(SyncWait::Provisioning);
    }
    let has_topology = !cluster["spec"]["topology"].is_null();
    let is_rolling =
        has_topology && cluster.condition_status("RollingOut") == ConditionStatus::True;
    (cluster.is_unobserved() || is_rolling || is_behind_its_pools(live, cluster))
        .then_some(SyncWait::Reconciler)
}

/// A Cluster's status sums up those of its pools, a moment later.
/// What it does not report is not waited for.
fn is_behind_its_pools(live: &Live, cluster: &Object) -> bool {
    let is_top = |pool: &&Arc<Object>| {
        pool.kind().is_pool() && pool.controller().is_none_or(|it| !it.kind.is_pool())
    };
    let pools: Vec<&Arc<Object>> = live.members(cluster.identity()).filter(is_top).collect();
    let is_stale = |activity: &&str| {
        cluster.condition_status(activity) == ConditionStatus::True
            && pools.iter().all(|pool| pool.condition_status(activity) != ConditionStatus::True)
    };
    let is_late = cluster
        .condition("Available")
        .is_some_and(|available| available.status != ConditionStatus::True)
        && !pools.is_empty()
        && pools.iter().all(|pool| pool.condition_status("Available") != ConditionStatus::False);
    let (planes, workers): (Vec<&Arc<Object>>, _) =
        pools.iter().partition(|pool| pool.kind().is_control_plane());
    // Machines that no deployment has are counted in ways that differ between reconcilers.
    let is_loose = |it: &Arc<Object>| {
        it.is(&kinds::MACHINE) && it.controller().is_none_or(|owner| !owner.kind.is_pool())
    };
    let is_countable = workers.iter().all(|pool| pool.is(&kinds::MACHINE_DEPLOYMENT))
        && !live.members(cluster.identity()).any(is_loose)
        && !pools.iter().any(|pool| contract::is_paused(pool, None));
    let differs = |part: &str, pools: &[&Arc<Object>]| {
        let counters = ["replicas", "availableReplicas", "upToDateReplicas"].into_iter();
        counters.filter(|_| cluster["status"][part].is_object() && !pools.is_empty()).any(
            |counter| {
                let sum: Option<u64> =
                    pools.iter().map(|pool| pool["status"][counter].as_u64()).sum();
                sum.is_some_and(|sum| {
                    sum != cluster["status"][part][counter].as_u64().unwrap_or_default()
                })
            },
        )
    };
    is_late
        || ["RollingOut", "ScalingUp", "ScalingDown"].iter().any(is_stale)
        || is_countable
            && (differs("workers", &workers)
                || planes.iter().all(|it| it.is(&kinds::KUBEADM_CONTROL_PLANE))
                    && differs("controlPlane", &planes))
}
