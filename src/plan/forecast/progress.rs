//! What is applied, but not yet done.

use std::sync::Arc;

use crate::api::contract;
use crate::api::view::ClusterView;
use crate::live::Live;
use crate::object::condition::{AVAILABLE, ConditionStatus, ROLLING_OUT, SCALING_DOWN, SCALING_UP};
use crate::object::{Json, Object, kinds};
use crate::plan::guards::halt::Halted;
use crate::plan::topology::Outlook;
use crate::plan::unit::Unit;
use crate::plan::{PlanInput, SyncWait, Waiting, pool};
use crate::topology::Part;

pub fn observe(input: PlanInput, unit: &Unit, halted: &Halted) -> Vec<Waiting> {
    let mut waiting = Vec::new();
    for key in unit.targets.keys() {
        let Some(live) = input.world.observed(key) else { continue };
        let cluster = unit.membership.clusters(key).first().and_then(|it| input.world.observed(it));
        if halted.covers(key) || contract::is_paused(live, cluster) {
            continue;
        }

        let reason = if key.kind == kinds::CLUSTER {
            of_cluster(input.live, live)
        } else {
            pool::progress(input, live)
        };
        if let Some(reason) = reason {
            waiting.push(Waiting { key: key.clone(), reason });
        }
    }
    waiting
}

pub fn of_topology(input: PlanInput, outlook: &Outlook) -> Vec<Waiting> {
    let Some(cluster) = input.world.observed(outlook.cluster.identity()) else { return Vec::new() };
    if contract::is_paused(cluster, Some(cluster)) {
        return Vec::new();
    }

    let wait =
        |pool: &Object| Some(Waiting { key: pool.key(), reason: pool::progress(input, pool)? });
    let pools = outlook.current.values().filter_map(|group| group.get(&Part::Main));
    let mut waiting: Vec<Waiting> = pools.filter_map(wait).collect();
    let mut members = input.live.members(cluster.identity());
    if outlook.is_pending(input)
        || pool::keeps_its_turn(input, cluster)
        || members.any(|it| it.kind().is_pool() && it.is_terminating())
    {
        waiting.push(Waiting { key: cluster.key(), reason: SyncWait::Reconciler });
    }
    waiting
}

fn of_cluster(live: &Live, cluster: &Object) -> Option<SyncWait> {
    let view = ClusterView(cluster);
    let is_rolling = view.has_topology() && cluster.is_true(ROLLING_OUT);

    if !view.is_infrastructure_provisioned() {
        Some(SyncWait::Provisioning)
    } else if cluster.is_unobserved() || is_rolling || is_behind_its_pools(live, cluster) {
        Some(SyncWait::Reconciler)
    } else {
        None
    }
}

/// A Cluster's status sums up those of its pools, a moment later.
/// What it does not report is not waited for.
fn is_behind_its_pools(live: &Live, cluster: &Object) -> bool {
    let members = live.members(cluster.identity()).map(Arc::as_ref);
    let tops: Vec<&Object> = members.filter(|member| !member.is_controlled_by_pool()).collect();
    let pools: Vec<&Object> = tops.iter().copied().filter(|it| it.kind().is_pool()).collect();

    let is_over = |activity: &str| {
        cluster.is_true(activity) && !pools.iter().any(|pool| pool.is_true(activity))
    };
    if [ROLLING_OUT, SCALING_UP, SCALING_DOWN].into_iter().any(is_over) {
        return true;
    }

    let says_unavailable =
        cluster.condition(AVAILABLE).is_some_and(|it| it.status != ConditionStatus::True);
    if says_unavailable && !pools.is_empty() && !pools.iter().any(|pool| pool.is_false(AVAILABLE)) {
        return true;
    }

    // Machines that no deployment has are counted in ways that differ between reconcilers.
    let (planes, workers): (Vec<&Object>, Vec<&Object>) =
        pools.iter().partition(|pool| pool.kind().is_control_plane());
    let is_countable = workers.iter().all(|pool| pool.is(&kinds::MACHINE_DEPLOYMENT))
        && !tops.iter().any(|member| member.is(&kinds::MACHINE))
        && !pools.iter().any(|pool| contract::is_paused(pool, None));
    let are_planes_countable = planes.iter().all(|it| it.is(&kinds::KUBEADM_CONTROL_PLANE));

    is_countable
        && (miscounts(cluster, "workers", &workers)
            || are_planes_countable && miscounts(cluster, "controlPlane", &planes))
}

/// Whether a part of the Cluster's status differs from the sum of these pools' counters.
fn miscounts(cluster: &Object, part: &str, pools: &[&Object]) -> bool {
    let reported = &cluster.value("/status")[part];
    if !reported.is_object() || pools.is_empty() {
        return false;
    }

    ["replicas", "availableReplicas", "upToDateReplicas"].into_iter().any(|counter| {
        let sum: Option<u64> = pools.iter().map(|it| it.value("/status")[counter].as_u64()).sum();
        sum.is_some_and(|sum| sum != reported[counter].as_u64().unwrap_or_default())
    })
}
