//! What is applied, but not yet done.

use std::sync::Arc;

use crate::api::contract;
use crate::fleet::rollout::Step;
use crate::fleet::{Machine, Pool, rollout};
use crate::live::Live;
use crate::object::condition::Truth;
use crate::object::{Json, Object, kinds};
use crate::plan::guards::halt::Halted;
use crate::plan::{Plan, Scene, Targets, Wait, Waiting, forecast};

pub fn observe(scene: Scene, targets: &Targets, halted: &Halted, plan: &mut Plan) {
    for key in targets.keys().filter(|_| !scene.is_offline) {
        let Some(live) = scene.live.get(key).filter(|_| !halted.covers(key, plan)) else { continue };
        let cluster = plan.membership.clusters(key).first().and_then(|cluster| scene.live.get(cluster));
        let reason = if contract::is_paused(live, cluster.map(|cluster| &**cluster)) {
            None
        } else if key.kind.is_worker_pool() {
            workers(scene, live)
        } else if key.kind.is_control_plane() {
            control_plane(live)
        } else if key.kind == kinds::CLUSTER {
            self::cluster(scene.live, live)
        } else {
            None
        };
        plan.waiting.extend(reason.map(|reason| Waiting { key: key.clone(), reason }));
    }
}

/// Whether a pool has fewer available machines than it should.
pub fn is_short(live: &Live, pool: &Object) -> bool {
    let available = live.machines(&pool.key()).iter().filter(|machine| Machine::of(machine).is_available()).count();
    (available as u32) < pool.count("/spec/replicas").unwrap_or(1)
}

fn workers(scene: Scene, live: &Object) -> Option<Wait> {
    let sets = forecast::sets(scene, live);
    let is_resizing = sets.iter().any(|set| set.count(|machine| !machine.deleting) > set.replicas);
    // The size for which a set was last scaled is the reconciler's note to itself, and not worth waiting for.
    let sets =
        sets.into_iter().map(|set| crate::fleet::Set { sized_for: live.count("/spec/replicas").or(Some(1)), ..set });
    let pool = Pool::of(live, sets.collect(), scene.record.dialect.unwrap_or_default()).ok()?;
    // Whoever looks after `sync --wait` should find the counters up to date.
    let is_counted = ["/status/replicas", "/status/availableReplicas"]
        .iter()
        .all(|at| live.count(at).unwrap_or_default() == pool.replicas);
    match rollout::step(&pool, scene.now) {
        Step::Wait(wait) if !is_resizing => Some(Wait::Rollout(wait)),
        Step::Done if !is_resizing && !live.is_unobserved() && is_counted => None,
        _ => Some(Wait::Reconciler),
    }
}

fn control_plane(live: &Object) -> Option<Wait> {
    let counters = ["replicas", "readyReplicas", "upToDateReplicas", "updatedReplicas"];
    let reported = counters.into_iter().filter_map(|counter| live["status"][counter].as_u64());
    let is_resizing =
        live["spec"]["replicas"].as_u64().is_some_and(|wanted| reported.into_iter().any(|count| count != wanted));
    if !contract::is_initialized(live) {
        Some(Wait::Provisioning)
    } else if live.is_unobserved() {
        Some(Wait::Reconciler)
    } else {
        (contract::is_upgrading(live) || is_resizing).then_some(Wait::Upgrade)
    }
}

fn cluster(live: &Live, cluster: &Object) -> Option<Wait> {
    if !cluster.flag("/status/initialization/infrastructureProvisioned") {
        return Some(Wait::Provisioning);
    }
    let has_topology = !cluster["spec"]["topology"].is_null();
    let is_rolling = has_topology && cluster.truth("RollingOut") == Truth::True;
    (cluster.is_unobserved() || is_rolling || is_behind_its_pools(live, cluster)).then_some(Wait::Reconciler)
}

/// A Cluster's status sums up those of its pools, a moment later. What it does not report is not waited for.
fn is_behind_its_pools(live: &Live, cluster: &Object) -> bool {
    let is_top = |pool: &&Arc<Object>| pool.kind().is_pool() && pool.controller().is_none_or(|it| !it.kind.is_pool());
    let pools: Vec<&Arc<Object>> = live.members(cluster.identity()).filter(is_top).collect();
    let is_stale = |activity: &&str| {
        cluster.truth(activity) == Truth::True && pools.iter().all(|pool| pool.truth(activity) != Truth::True)
    };
    let is_late = cluster.condition("Available").is_some_and(|available| available.status != Truth::True)
        && !pools.is_empty()
        && pools.iter().all(|pool| pool.truth("Available") != Truth::False);
    let (planes, workers): (Vec<&Arc<Object>>, _) = pools.iter().partition(|pool| pool.kind().is_control_plane());
    // Machines that no deployment has are counted in ways that differ between reconcilers.
    let is_loose =
        |it: &Arc<Object>| it.is(&kinds::MACHINE) && it.controller().is_none_or(|owner| !owner.kind.is_pool());
    let is_countable = workers.iter().all(|pool| pool.is(&kinds::MACHINE_DEPLOYMENT))
        && !live.members(cluster.identity()).any(is_loose)
        && !pools.iter().any(|pool| contract::is_paused(pool, None));
    let differs = |part: &str, pools: &[&Arc<Object>]| {
        let counters = ["replicas", "availableReplicas", "upToDateReplicas"].into_iter();
        counters.filter(|_| cluster["status"][part].is_object() && !pools.is_empty()).any(|counter| {
            let sum: Option<u64> = pools.iter().map(|pool| pool["status"][counter].as_u64()).sum();
            sum.is_some_and(|sum| sum != cluster["status"][part][counter].as_u64().unwrap_or_default())
        })
    };
    is_late
        || ["RollingOut", "ScalingUp", "ScalingDown"].iter().any(is_stale)
        || is_countable
            && (differs("workers", &workers)
                || planes.iter().all(|it| it.is(&kinds::KUBEADM_CONTROL_PLANE)) && differs("controlPlane", &planes))
}
