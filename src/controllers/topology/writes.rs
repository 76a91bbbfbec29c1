//! The writes that take a topology's live objects to their renderings.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::api::view::ClusterView;
use crate::live::Live;
use crate::object::digest::digest;
use crate::object::reference::references;
use crate::object::{Json, Key, Object, Write, edit, names};
use crate::reconcile::{Decision, Probe};
use crate::topology::{Blueprint, Part, Slot, State, Step, merge};

/// Upstream holds pools with these until it has deleted their templates.
const UPSTREAMS_FINALIZERS: [&str; 2] =
    ["machinedeployment.topology.cluster.x-k8s.io", "machineset.topology.cluster.x-k8s.io"];

/// A digest of the spec, and one of the labels and annotations.
fn stamp(wanted: &Object) -> String {
    let metadata = json!([wanted.value("/metadata/labels"), wanted.value("/metadata/annotations")]);
    format!("{}-{}", digest(wanted.spec(), 12), digest(&metadata, 6))
}

/// Only a digest of the last rendering is kept: it was this one, or it shares nothing with it.
pub fn earlier(live: &Object, wanted: &Object) -> Option<Value> {
    let (spec, _) = live.annotation(names::RENDERED)?.split_once('-')?;
    Some(if spec == digest(wanted.spec(), 12) { wanted.spec().clone() } else { Value::Null })
}

pub fn apply(cluster: &Object, current: &State, step: &Step, decision: &mut Decision) {
    for (slot, group) in &step.wanted {
        for (part, wanted) in group {
            let live = current.get(slot).and_then(|group| group.get(part));
            let live = live.filter(|live| live.identity() == wanted.identity());
            decision.writes.extend(write(cluster, live, wanted, *part));
        }
    }

    for (slot, group) in current.iter().filter(|(slot, _)| !step.pending.contains(slot)) {
        let wanted = step.wanted.get(slot);
        if let Some(check) = group.get(&Part::HealthCheck)
            && wanted.is_none_or(|wanted| !wanted.contains_key(&Part::HealthCheck))
        {
            decision.delete(check);
        }
        if let Some(pool) =
            group.get(&Part::Main).filter(|_| wanted.is_none() && slot.workers().is_some())
        {
            decision.delete(pool);
        }
    }
}

fn write(cluster: &Object, live: Option<&Object>, wanted: &Object, part: Part) -> Option<Write> {
    let stamp = stamp(wanted);
    let mut object = wanted.clone();
    object.annotate(names::RENDERED, &stamp);
    // Pools and the Cluster's own parts get their owner from their reconcilers.
    if part != Part::Main {
        object.set_owner(cluster, false);
    }
    let Some(live) = live else { return Some(Write::Apply(object)) };

    let spec = merge::spec(live, wanted, earlier(live, wanted).as_ref());
    if spec == *live.spec() && live.annotation(names::RENDERED) == Some(&stamp) {
        return None;
    }
    // Without this, an apply would bring back an object that was deleted a moment ago.
    object.put("/metadata/uid", live.uid());
    Some(Write::Apply(object))
}

/// Gives the Cluster its defaults, its labels, and the references to what it is built on.
pub fn complete(cluster: &Object, defaulted: &Object, step: &Step) -> Option<Write> {
    edit::patch(cluster, |it| {
        it.put(ClusterView::TOPOLOGY, defaulted.value(ClusterView::TOPOLOGY).clone());
        it.set_label(names::CLUSTER_NAME, cluster.name());
        it.set_label(names::TOPOLOGY_OWNED, "");
        for (slot, at) in [Slot::Infrastructure, Slot::ControlPlane].iter().zip(ClusterView::PARTS)
        {
            if let Some(part) = step.wanted.get(slot).and_then(|group| group.get(&Part::Main)) {
                it.put(at, crate::topology::link(part.identity()));
            }
        }
    })
}

/// Deletes the copies of templates that nothing refers to any more.
pub fn collect(cluster: &Object, blueprint: &Blueprint, live: &Live, decision: &mut Decision) {
    let members = || live.members(cluster.identity());
    let used: BTreeSet<&Key> =
        members().flat_map(|it| references(it)).map(|it| &it.target).collect();
    let is_unused = |it: &Object| {
        it.kind().is_template()
            && it.label(names::TOPOLOGY_OWNED).is_some()
            && !used.contains(it.identity())
            && !blueprint.templates.contains_key(it.identity())
    };
    // A pool's reconciler may yet make a set from the reference that it last saw.
    if members().any(|it| it.kind().is_pool() && it.is_unobserved()) {
        return;
    }

    for template in members().filter(|it| is_unused(it)) {
        decision.probes.push(Probe::Members(crate::object::kinds::MACHINE_SET, cluster.key()));
        decision.delete(template);
    }
}

pub fn release_upstreams_finalizers(cluster: &Object, live: &Live, decision: &mut Decision) {
    for member in live.members(cluster.identity()) {
        decision
            .writes
            .extend(UPSTREAMS_FINALIZERS.iter().find_map(|it| edit::release(member, it)));
    }
}
