//! The order in which a Cluster is taken apart: workers, the control plane, the infrastructure.

use std::fmt;
use std::sync::Arc;

use super::is_anothers;
use crate::api::view::ClusterView;
use crate::live::Live;
use crate::object::{Key, Kind, Object, kinds, names};
use crate::reconcile::{Decision, Probe};
use crate::text::plural::machines_are;

/// The kinds that go with their Cluster.
const OWN: [Kind; 5] = [
    kinds::HEALTH_CHECK,
    kinds::MACHINE_POOL,
    kinds::MACHINE_DEPLOYMENT,
    kinds::MACHINE_SET,
    kinds::MACHINE,
];

pub enum TeardownWait {
    Workers { machines: usize },
    ControlPlaneMachines,
    Part(Key),
}

impl fmt::Display for TeardownWait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Workers { machines } => {
                write!(out, "waiting for the workers to go: {} left", machines_are(machines))
            }
            Self::ControlPlaneMachines => {
                write!(out, "waiting for the control plane's machines to go")
            }
            Self::Part(part) => write!(out, "waiting for {part} to go"),
        }
    }
}

/// `None` once nothing is left.
pub fn step(cluster: &Object, live: &Live, decision: &mut Decision) -> Option<TeardownWait> {
    if cluster.has_finalizer("orphan") {
        return None;
    }
    let key = cluster.identity();
    let members = live.members(key).map(Arc::as_ref).filter(|it| OWN.contains(&it.kind()));
    let (planes, workers): (Vec<&Object>, Vec<&Object>) =
        members.partition(|member| member.label(names::CONTROL_PLANE).is_some());

    if !workers.is_empty() {
        let is_gone =
            |parent: &Key| live.listed.contains(&parent.kind) && live.get(parent).is_none();
        for member in &workers {
            if member.controller().is_none_or(|parent| parent == *key || is_gone(&parent)) {
                decision.delete(member);
            }
        }
        let machines = workers.iter().filter(|member| member.is(&kinds::MACHINE)).count();
        return Some(TeardownWait::Workers { machines });
    }

    // Clusters too, since one that has just come may be built on the same objects.
    for kind in OWN.into_iter().chain([kinds::CLUSTER]).filter(|kind| live.listed.contains(kind)) {
        decision.probes.push(Probe::All(kind, key.namespace.clone()));
    }

    let plane = ClusterView(cluster).control_plane();
    if !plane.as_ref().is_some_and(|plane| is_anothers(cluster, plane, live)) {
        if let Some(plane) = plane
            && !decision.dispose(live, &plane)
        {
            return Some(TeardownWait::Part(plane));
        }
        if !planes.is_empty() {
            for machine in planes {
                decision.delete(machine);
            }
            return Some(TeardownWait::ControlPlaneMachines);
        }
    }

    if let Some(infrastructure) = ClusterView(cluster).infrastructure()
        && !is_anothers(cluster, &infrastructure, live)
        && !decision.dispose(live, &infrastructure)
    {
        return Some(TeardownWait::Part(infrastructure));
    }

    // What else its topology has made, such as the copies of templates.
    for member in live.members(key).filter(|it| it.label(names::TOPOLOGY_OWNED).is_some()) {
        decision.delete(member);
    }
    None
}
