//! Clusters: ties the providers' objects in, fills the endpoint, sums up, and tears down in order.

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::pool;
use crate::api::contract::{self, CLUSTER_PARTS};
use crate::api::types::cluster::{ClusterInitialization, ClusterStatus, Workers};
use crate::api::types::pool::Counts;
use crate::live::Live;
use crate::object::condition::{ConditionStatus, Conditions, is_midway};
use crate::object::{Json, Key, Object, edit, kinds, names, reference};
use crate::reconcile::{Controller, Decision, Found, Next, Probe, Runner};
use crate::text::plural::machines_are;

pub struct Clusters {
    pub runner: Runner,
}

impl Controller for Clusters {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        live.built_on(changed.identity())
            .map(|cluster| cluster.key())
            .chain(changed.cluster())
            .collect()
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        self.runner
            .act(key, |live, now| {
                live.get(key).map_or_else(Decision::default, |cluster| decide(cluster, live, now))
            })
            .await
    }
}

fn decide(cluster: &Object, live: &Live, now: Timestamp) -> Decision {
    if let Some(write) =
        edit::patch(cluster, |cluster| cluster.add_finalizer(names::CLUSTER_FINALIZER))
    {
        return Decision::write(write);
    }
    if contract::is_paused(cluster, Some(cluster)) {
        return super::paused(cluster, now);
    }
    let mut decision = Decision::default();
    let [infrastructure, control_plane] =
        CLUSTER_PARTS.map(|at| reference::target(cluster, at).map(|key| decision.find(live, &key)));
    let parts =
        [&infrastructure, &control_plane].map(|found| found.as_ref().and_then(Found::object));
    // Providers wait for this owner, even where another tool controls their object.
    let join = |part: &mut Object| {
        part.set_label(names::CLUSTER_NAME, cluster.name());
        part.set_owner(cluster, false);
    };
    let own = parts.iter().flatten().filter(|part| !is_anothers(cluster, part.identity(), live));
    decision.writes.extend(own.filter_map(|part| edit::patch(part, join)));
    let mut teardown = None;
    if cluster.is_terminating() {
        teardown = tear_down(cluster, live, &mut decision);
        if teardown.is_none() {
            decision.writes.extend(edit::release(cluster, names::CLUSTER_FINALIZER));
            return decision;
        }
    } else if contract::endpoint(cluster).is_none() {
        let sources = [
            parts[0].filter(|part| contract::is_provisioned(part)),
            parts[1].filter(|part| contract::is_initialized(part)),
        ];
        if let Some(endpoint) = sources.into_iter().flatten().find_map(contract::endpoint) {
            decision.writes.extend(edit::patch(cluster, |cluster| {
                cluster.put("/spec/controlPlaneEndpoint", json!(endpoint))
            }));
            return decision;
        }
    }
    let status = status(
        cluster,
        live,
        infrastructure.as_ref(),
        control_plane.as_ref(),
        teardown.as_deref(),
        now,
    );
    decision.is_midway = is_midway(cluster, &status.conditions);
    // Providers wait for these two, so they do not wait for the counters.
    let is_urgent = json!(status.initialization) != cluster["status"]["initialization"];
    if is_urgent { &mut decision.writes } else { &mut decision.summaries }
        .extend(edit::status(cluster, &status));
    decision
}

/// Workers, then the control plane, then the infrastructure.
/// Returns what is still being waited for.
fn tear_down(cluster: &Object, live: &Live, decision: &mut Decision) -> Option<String> {
    if cluster.has_finalizer("orphan") {
        return None;
    }
    let key = cluster.key();
    let own = [kinds::HEALTH_CHECK, kinds::MACHINE_DEPLOYMENT, kinds::MACHINE_SET, kinds::MACHINE];
    let members: Vec<&Arc<Object>> =
        live.members(&key).filter(|member| own.iter().any(|kind| member.is(kind))).collect();
    let (planes, workers): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|member| member.label(names::CONTROL_PLANE).is_some());
    let is_top = |member: &&&Arc<Object>| {
        member.controller().is_none_or(|parent| {
            parent == key || live.listed.contains(&parent.kind) && live.get(&parent).is_none()
        })
    };
    if !workers.is_empty() {
        workers.iter().filter(is_top).for_each(|member| decision.delete(member));
        let machines = workers.iter().filter(|member| member.is(&kinds::MACHINE)).count();
        return Some(format!("waiting for the workers to go: {} left", machines_are(machines)));
    }
    // Clusters too, since one that has just come may be built on the same objects.
    decision.probes.extend(
        own.into_iter().chain([kinds::CLUSTER]).map(|kind| Probe::All(kind, key.namespace.clone())),
    );
    let [infrastructure, plane] = CLUSTER_PARTS.map(|at| reference::target(cluster, at));
    if plane.as_ref().is_some_and(|plane| is_anothers(cluster, plane, live)) {
        return remove(cluster, infrastructure, live, decision);
    }
    if let Some(plane) = plane.filter(|plane| !decision.dispose(live, plane)) {
        return Some(format!("waiting for {plane} to go"));
    }
    if !planes.is_empty() {
        planes.iter().for_each(|machine| decision.delete(machine));
        return Some("waiting for the control plane's machines to go".to_owned());
    }
    remove(cluster, infrastructure, live, decision)
}

fn remove(
    cluster: &Object,
    infrastructure: Option<Key>,
    live: &Live,
    decision: &mut Decision,
) -> Option<String> {
    let left = infrastructure
        .filter(|part| !is_anothers(cluster, part, live) && !decision.dispose(live, part));
    left.map(|part| format!("waiting for {part} to go"))
}

/// Of the Clusters that name one object, it belongs to the oldest of those that stay, or else to
/// the oldest.
fn is_anothers(cluster: &Object, part: &Key, live: &Live) -> bool {
    let claim = |user: &&Arc<Object>| {
        (user.is_terminating(), user.time("/metadata/creationTimestamp"), user.key())
    };
    live.built_on(part)
        .min_by_key(claim)
        .is_some_and(|first| first.identity() != cluster.identity())
}

fn status(
    cluster: &Object,
    live: &Live,
    infrastructure: Option<&Found>,
    control_plane: Option<&Found>,
    teardown: Option<&str>,
    now: Timestamp,
) -> ClusterStatus {
    let key = cluster.key();
    let machines = live.members(&key).filter(|member| member.is(&kinds::MACHINE)).cloned();
    let (planes, workers): (Vec<_>, Vec<_>) =
        machines.partition(|machine| machine.label(names::CONTROL_PLANE).is_some());
    let pools: Vec<&Arc<Object>> = live
        .members(&key)
        .filter(|member| member.kind().is_worker_pool() && member.controller().is_none())
        .collect();
    let plane = control_plane.and_then(Found::object);
    let is_provisioned = cluster.flag("/status/initialization/infrastructureProvisioned")
        || infrastructure.is_none_or(|found| found.object().is_some_and(contract::is_provisioned));
    let is_initialized = cluster.flag("/status/initialization/controlPlaneInitialized")
        || plane.is_some_and(contract::is_initialized)
        || control_plane.is_none()
            && planes.iter().any(|machine| !machine["status"]["nodeRef"].is_null());

    let infrastructure_lack = infrastructure.and_then(|found| {
        found.lack().or_else(|| contract::unreadiness(found.object()?, is_provisioned))
    });
    let uninitialized = (!is_initialized).then(|| {
        control_plane.and_then(Found::lack).unwrap_or("waiting for the control plane".into())
    });
    let plane_lack = uninitialized.clone().or_else(|| control_plane?.lack()).or_else(|| {
        let available = plane?
            .condition("Available")
            .filter(|available| available.status != ConditionStatus::True)?;
        Some(format!("the control plane is not available: {}", available.message))
    });
    let named = |condition: &str, status: ConditionStatus| {
        let names: Vec<&str> = pools
            .iter()
            .filter(|pool| pool.condition_status(condition) == status)
            .map(|pool| pool.name())
            .collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    let is_new = |pool: &&&Arc<Object>| {
        pool.is(&kinds::MACHINE_DEPLOYMENT)
            && pool.condition_status("Available") == ConditionStatus::Unknown
    };
    let short = named("Available", ConditionStatus::False)
        .or(pools.iter().find(is_new).map(|pool| pool.name().to_owned()));
    let workers_lack = short.map(|pools| format!("too few machines are available in {pools}"));
    let topology =
        (!cluster["spec"]["topology"].is_null()).then(|| crate::api::crd::NO_TOPOLOGIES.to_owned());

    let mut conditions = Conditions::of(cluster, now);
    let lacks = [&topology, &infrastructure_lack, &plane_lack, &workers_lack];
    conditions.require(
        "Available",
        "Available",
        teardown.or(lacks.into_iter().find_map(Option::as_deref)),
    );
    conditions.require("InfrastructureReady", "Ready", infrastructure_lack.as_deref());
    conditions.require("ControlPlaneInitialized", "Initialized", uninitialized.as_deref());
    conditions.require("ControlPlaneAvailable", "Available", plane_lack.as_deref());
    conditions.require("WorkersAvailable", "Available", workers_lack.as_deref());
    if topology.is_some() {
        conditions.require("TopologyReconciled", "Reconciled", topology.as_deref());
    }
    for (activity, doing) in [
        ("RollingOut", "rolling out"),
        ("ScalingUp", "scaling up"),
        ("ScalingDown", "scaling down"),
        ("Remediating", "remediating"),
    ] {
        conditions.activity(
            activity,
            named(activity, ConditionStatus::True)
                .map(|pools| format!("{doing} {pools}"))
                .as_deref(),
        );
    }
    conditions.activity("Deleting", teardown);
    conditions.activity("Paused", None);

    let phase = match (teardown, is_provisioned && contract::endpoint(cluster).is_some()) {
        (Some(_), _) => "Deleting",
        (None, true) => "Provisioned",
        (None, false) if infrastructure.or(control_plane).is_some() => "Provisioning",
        (None, false) => "Pending",
    };
    let desired = pools
        .iter()
        .map(|pool| pool.count("/spec/replicas").unwrap_or(1))
        .fold(0, u32::saturating_add);
    let standalone = workers.iter().filter(|machine| machine.controller().is_none()).count() as u32;
    let plane_size = plane
        .and_then(|plane| plane.count("/spec/replicas"))
        .or((!planes.is_empty()).then_some(planes.len() as u32));
    let plane_counts =
        plane.filter(|_| planes.is_empty()).map_or_else(|| pool::counts(&planes), own_counts);
    ClusterStatus {
        phase: phase.to_owned(),
        initialization: ClusterInitialization {
            infrastructure_provisioned: is_provisioned,
            control_plane_initialized: is_initialized,
        },
        workers: Workers {
            desired_replicas: desired.saturating_add(standalone),
            counts: pool::counts(&workers),
        },
        control_plane: plane_size
            .map(|desired_replicas| Workers { desired_replicas, counts: plane_counts }),
        failure_domains: infrastructure.and_then(Found::object).map(contract::failure_domains),
        conditions: conditions.finish(),
        observed_generation: cluster.generation(),
    }
}

/// The replicas of a hosted control plane are no Machines. The older contract has other counters.
fn own_counts(plane: &Object) -> Counts {
    let count = |names: &[&str]| {
        names.iter().find_map(|name| plane["status"][name].count("")).unwrap_or_default()
    };
    Counts {
        replicas: count(&["replicas"]),
        ready_replicas: count(&["readyReplicas"]),
        available_replicas: count(&["availableReplicas", "readyReplicas"]),
        up_to_date_replicas: count(&["upToDateReplicas", "updatedReplicas"]),
    }
}
