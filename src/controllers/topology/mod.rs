//! Clusters that are made from a ClusterClass: writes what `topology` renders for each.
//!
//! It uses upstream's field manager, labels and conditions, so either can take over from the other.

mod writes;

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use crate::api::contract;
use crate::api::view::{ClusterView, MachineView};
use crate::live::Live;
use crate::object::condition::{ConditionStatus, Conditions, TOPOLOGY_RECONCILED};
use crate::object::reference::{Role, references};
use crate::object::{Json, Key, Object, edit, kinds, names};
use crate::reconcile::{Controller, Decision, Next, Probe, Runner};
use crate::topology::{self, Blueprint, Course, Pace, Part, Slot, State, variables};

pub struct Topologies {
    pub runner: Runner,
}

impl Controller for Topologies {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        let key = changed.identity();
        let is_made_from = |class: &Arc<Object>| {
            class.identity() == key || references(class).iter().any(|used| used.target == *key)
        };
        let is_class = changed.is(&kinds::CLUSTER_CLASS);
        if is_class || key.kind.is_template() && changed.label(names::TOPOLOGY_OWNED).is_none() {
            let uses_it = |cluster: &&Arc<Object>| {
                let class = ClusterView(cluster).class();
                class.as_ref() == Some(key)
                    || class.and_then(|it| live.get(&it)).is_some_and(is_made_from)
            };
            return live.of_kind(&kinds::CLUSTER).filter(uses_it).map(|it| it.key()).collect();
        }

        let cluster = live.cluster_of(changed).filter(|it| ClusterView(it).has_topology());
        Vec::from_iter(cluster.map(Object::key))
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        self.runner.act(key, |live, now| decide(key, live, now)).await
    }
}

/// Why a topology is not yet what its Cluster says.
enum Wait {
    Failed(String),
    Upgrading,
}

fn decide(key: &Key, live: &Live, now: Timestamp) -> Decision {
    let mut decision = Decision::default();
    let Some(cluster) = live.get(key).filter(|it| ClusterView(it).has_topology()) else {
        return decision;
    };
    if contract::is_paused(cluster, Some(cluster)) {
        return decision;
    }
    writes::release_upstreams_finalizers(cluster, live, &mut decision);
    if cluster.is_terminating() || !decision.writes.is_empty() {
        return decision;
    }

    let outcome = advance(cluster, live, &mut decision);
    if decision.writes.is_empty() {
        let mut conditions = Conditions::of(cluster, now);
        let (status, reason, message) = match &outcome {
            Ok(()) => (ConditionStatus::True, "ReconcileSucceeded", ""),
            Err(Wait::Failed(cause)) => (ConditionStatus::False, "ReconcileFailed", cause.as_str()),
            Err(Wait::Upgrading) => {
                (ConditionStatus::False, "ClusterUpgrading", "not every pool has the version yet")
            }
        };
        conditions.set(TOPOLOGY_RECONCILED, status, reason, message);
        decision.writes.extend(edit::status(cluster, &json!({"conditions": conditions.finish()})));
    }
    decision
}

fn advance(cluster: &Object, live: &Live, decision: &mut Decision) -> Result<(), Wait> {
    let blueprint = blueprint(cluster, live, decision).map_err(Wait::Failed)?;
    // A new Cluster under an old class, or the reverse, would roll machines for nothing.
    decision.probes.extend([cluster, blueprint.class].map(|it| Probe::Object(it.key())));

    let defaulted = variables::defaulted(&blueprint, cluster);
    let failed = |stall: topology::Stall| Wait::Failed(stall.message);
    variables::check(&blueprint, &defaulted, None).map_err(failed)?;
    let current = topology::current(cluster, live);
    // A part that has done its work and is gone is not made again: that would be another cluster.
    if let Some(lack) =
        ClusterView(cluster).parts().find_map(|key| decision.find(live, &key).lack())
    {
        return Err(Wait::Failed(lack));
    }

    let pace = pace(cluster, &current, live);
    let step = topology::advance(&blueprint, &defaulted, &current, &pace, writes::earlier)
        .map_err(failed)?;
    if let Some(doubt) = step.traces.values().flat_map(|trace| &trace.doubts).next() {
        return Err(Wait::Failed(format!("{}; run this class beside upstream", doubt.reason)));
    }

    writes::apply(cluster, &current, &step, decision);
    if !decision.writes.is_empty() {
        // One pass cannot tell a template that rotates once from one that rotates for ever.
        if let Err(stall) = Course::of(&blueprint, &defaulted, &current, Default::default()) {
            decision.writes.clear();
            return Err(failed(stall));
        }
    }
    decision.writes.extend(writes::complete(cluster, &defaulted, &step));
    if decision.writes.is_empty() {
        writes::collect(cluster, &blueprint, live, decision);
    }

    let version = cluster.text("/spec/topology/version");
    let is_behind = |(slot, group): (&Slot, &topology::Group)| {
        *slot != Slot::Infrastructure
            && group.get(&Part::Main).and_then(|it| it.text(slot.version())) != version
    };
    if step.pending.is_empty() && !step.wanted.iter().any(is_behind) {
        Ok(())
    } else {
        Err(Wait::Upgrading)
    }
}

fn blueprint<'a>(
    cluster: &Object,
    live: &'a Live,
    decision: &mut Decision,
) -> Result<Blueprint<'a>, String> {
    let key = ClusterView(cluster).class().ok_or("it names no ClusterClass")?;
    decision.find(live, &key).lack().map_or(Ok(()), Err)?;
    let class = live.get(&key).ok_or("it names no ClusterClass")?;

    let templates = references(class).iter().filter(|used| used.role == Role::Template);
    let made =
        templates.flat_map(|used| [Some(used.target.kind.clone()), used.target.kind.cloned()]);
    for kind in made.flatten().filter(|kind| !live.listed.contains(kind)) {
        decision.find(live, &kind.key("", "")).lack().map_or(Ok(()), Err)?;
    }

    let blueprint = Blueprint::of(class, |key| live.get(key).map(Arc::as_ref))
        .map_err(|template| format!("{template} does not exist"))?;
    match blueprint.extensions().first() {
        Some(name) => Err(format!("{key} names the extension {name}; run it beside upstream")),
        None => Ok(blueprint),
    }
}

fn pace(cluster: &Object, current: &State, live: &Live) -> Pace {
    let is_busy = |(slot, group): &(&Slot, &topology::Group)| {
        let Some(pool) = group.get(&Part::Main) else { return false };
        let version = pool.text(slot.version());
        let has_others =
            live.machines(pool.identity()).iter().any(|it| MachineView(it).version() != version);
        match slot {
            Slot::Infrastructure => false,
            Slot::ControlPlane => {
                !contract::is_initialized(pool) || contract::is_upgrading(pool) || has_others
            }
            Slot::Deployment(_) | Slot::MachinePool(_) => has_others,
        }
    };
    let concurrency = cluster.annotation(names::UPGRADE_CONCURRENCY).and_then(|it| it.parse().ok());
    Pace {
        busy: current.iter().filter(is_busy).map(|(slot, _)| slot.clone()).collect(),
        concurrency: Some(concurrency.unwrap_or(1).max(1)),
    }
}
