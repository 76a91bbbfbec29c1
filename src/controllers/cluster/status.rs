//! A Cluster's status, summed up from its parts, pools and machines.

use std::sync::Arc;

use jiff::Timestamp;

use super::Parts;
use super::teardown::TeardownWait;
use crate::api::contract;
use crate::api::types::cluster::{ClusterInitialization, ClusterStatus, Workers};
use crate::api::types::pool::Counts;
use crate::api::view::{ClusterView, MachineView, PoolView};
use crate::controllers::pool;
use crate::fleet::diagnosis;
use crate::live::Live;
use crate::object::condition::{
    AVAILABLE, ConditionStatus, Conditions, DELETING, ROLLING_OUT, SCALING_DOWN, SCALING_UP,
    TOPOLOGY_RECONCILED,
};
use crate::object::{Object, kinds};
use crate::reconcile::Found;

const ACTIVITIES: [(&str, &str); 4] = [
    (ROLLING_OUT, "rolling out"),
    (SCALING_UP, "scaling up"),
    (SCALING_DOWN, "scaling down"),
    ("Remediating", "remediating"),
];

pub fn of(
    cluster: &Object,
    live: &Live,
    parts: &Parts,
    teardown: Option<&TeardownWait>,
    now: Timestamp,
) -> ClusterStatus {
    let view = ClusterView(cluster);
    let machines = live.members_of_kind(cluster.identity(), kinds::MACHINE).cloned();
    let (planes, workers): (Vec<Arc<Object>>, Vec<Arc<Object>>) =
        machines.partition(|machine| MachineView(machine).is_control_plane());
    let members = live.members(cluster.identity()).map(Arc::as_ref);
    let pools: Vec<&Object> = members
        .filter(|it| {
            (it.kind().is_worker_pool() || it.is(&kinds::MACHINE_POOL)) && it.controller().is_none()
        })
        .collect();

    // Neither of these is ever taken back.
    let initialization = ClusterInitialization {
        infrastructure_provisioned: view.is_infrastructure_provisioned()
            || parts.infrastructure.is_none() && !view.has_topology()
            || parts.infrastructure().is_some_and(contract::is_provisioned),
        control_plane_initialized: view.is_control_plane_initialized()
            || parts.control_plane().is_some_and(contract::is_initialized)
            || parts.control_plane.is_none()
                && planes.iter().any(|it| MachineView(it).has_joined()),
    };

    let phase = if teardown.is_some() {
        "Deleting"
    } else if initialization.infrastructure_provisioned && contract::endpoint(cluster).is_some() {
        "Provisioned"
    } else if parts.infrastructure.is_some() || parts.control_plane.is_some() {
        "Provisioning"
    } else {
        "Pending"
    };

    let in_pools = pools.iter().map(|pool| PoolView(pool).replicas()).fold(0, u32::saturating_add);
    let standalone = workers.iter().filter(|machine| machine.controller().is_none()).count() as u32;
    ClusterStatus {
        phase: phase.to_owned(),
        conditions: conditions(cluster, live, parts, &pools, &initialization, teardown, now)
            .finish(),
        initialization,
        workers: Workers {
            desired_replicas: in_pools.saturating_add(standalone),
            counts: pool::counts(&workers),
        },
        control_plane: control_plane_counts(parts.control_plane(), &planes),
        failure_domains: parts.infrastructure().map(contract::failure_domains),
        observed_generation: cluster.generation(),
    }
}

fn conditions(
    cluster: &Object,
    live: &Live,
    parts: &Parts,
    pools: &[&Object],
    initialization: &ClusterInitialization,
    teardown: Option<&TeardownWait>,
    now: Timestamp,
) -> Conditions {
    let teardown = teardown.map(TeardownWait::to_string);
    let infrastructure = parts.infrastructure.as_ref().and_then(|found| {
        let is_provisioned = initialization.infrastructure_provisioned;
        found.lack().or_else(|| contract::unreadiness(found.object()?, is_provisioned))
    });

    let missing_plane = parts.control_plane.as_ref().and_then(Found::lack);
    let uninitialized = if initialization.control_plane_initialized {
        None
    } else {
        missing_plane.clone().or(Some("waiting for the control plane".to_owned()))
    };
    let plane = uninitialized.clone().or(missing_plane).or_else(|| unavailability(parts));
    let workers = short_pools(pools).map(|it| format!("too few machines are available in {it}"));
    let stalled =
        cluster.condition(TOPOLOGY_RECONCILED).filter(|it| it.reason == "ReconcileFailed");
    let topology = stalled.map(|condition| condition.message);

    let mut conditions = Conditions::of(cluster, now);
    let gate = diagnosis::closed_gate(cluster, live);
    let lacks = [&teardown, &topology, &infrastructure, &plane, &gate, &workers];
    conditions.require(AVAILABLE, "Available", lacks.into_iter().find_map(Option::as_deref));
    conditions.require("InfrastructureReady", "Ready", infrastructure.as_deref());
    conditions.require("ControlPlaneInitialized", "Initialized", uninitialized.as_deref());
    conditions.require("ControlPlaneAvailable", "Available", plane.as_deref());
    conditions.require("WorkersAvailable", "Available", workers.as_deref());

    for (activity, doing) in ACTIVITIES {
        let busy = names_of(pools, |pool| pool.is_true(activity));
        conditions.activity(activity, busy.map(|pools| format!("{doing} {pools}")).as_deref());
    }
    conditions.activity(DELETING, teardown.as_deref());
    conditions.activity("Paused", None);
    conditions
}

fn unavailability(parts: &Parts) -> Option<String> {
    let available = parts.control_plane()?.condition(AVAILABLE)?;
    if available.status == ConditionStatus::True {
        return None;
    }
    Some(format!("the control plane is not available: {}", available.message))
}

/// Those that say that they are short, or else the first that has said nothing yet.
fn short_pools(pools: &[&Object]) -> Option<String> {
    let is_new = |pool: &&&Object| {
        pool.is(&kinds::MACHINE_DEPLOYMENT)
            && pool.condition_status(AVAILABLE) == ConditionStatus::Unknown
    };
    names_of(pools, |pool| pool.is_false(AVAILABLE))
        .or(pools.iter().find(is_new).map(|pool| pool.name().to_owned()))
}

fn names_of(pools: &[&Object], test: impl Fn(&Object) -> bool) -> Option<String> {
    let names: Vec<&str> = pools.iter().filter(|it| test(it)).map(|it| it.name()).collect();
    if names.is_empty() { None } else { Some(names.join(", ")) }
}

fn control_plane_counts(plane: Option<&Object>, machines: &[Arc<Object>]) -> Option<Workers> {
    let stated = plane.and_then(|plane| PoolView(plane).stated_replicas());
    if !machines.is_empty() {
        let desired_replicas = stated.unwrap_or(machines.len() as u32);
        return Some(Workers { desired_replicas, counts: pool::counts(machines) });
    }

    // The replicas of a hosted control plane are no Machines.
    let view = PoolView(plane?);
    let counts = Counts {
        replicas: view.reported_replicas().unwrap_or_default(),
        ready_replicas: view.ready_replicas().unwrap_or_default(),
        available_replicas: view.available_replicas().or(view.ready_replicas()).unwrap_or_default(),
        up_to_date_replicas: view
            .up_to_date_replicas()
            .or(view.updated_replicas())
            .unwrap_or_default(),
    };
    Some(Workers { desired_replicas: stated?, counts })
}
