//! A Cluster as it is applied while it has no turn: it still scales, unless that would roll it.

use serde_json::Value;

use super::{Classes, Outlook, Sight};
use crate::api::view::ClusterView;
use crate::object::{Json, Object};
use crate::plan::PlanInput;
use crate::plan::diff::changes;
use crate::plan::records::admitted::Admitted;
use crate::plan::revision::{Target, Targets};

const LISTS: [&str; 2] = ["/workers/machineDeployments", "/workers/machinePools"];

pub fn pinned(input: PlanInput, classes: &Classes, target: Target) -> Target {
    let key = target.object.key();
    let Some(live) = input.live.get(&key) else { return target };
    let before = Admitted::of(live);

    // What Git said is better than what is live, which has the class's defaults in it.
    let running = live.value(ClusterView::TOPOLOGY);
    let admitted = before.triggers.as_ref().and_then(|it| it.get(ClusterView::TOPOLOGY));
    let is_in_force =
        |it: &&Value| ["version", "classRef"].iter().all(|field| it[field] == running[field]);
    let former = admitted.filter(is_in_force).unwrap_or(running);

    let is_safe = |candidate: &Target| {
        let diff = changes::compare(input, &Targets::from([(key.clone(), candidate.clone())]));
        let sight = |it: &Object| Outlook::of(input, classes.blueprint(input, it), it);
        match diff.outcomes.get(&key).map(sight) {
            Some(Sight::Seen(outlook)) => outlook.disturbed(input).is_empty(),
            Some(Sight::Unseen) => true,
            Some(Sight::Stalls { .. }) | None => false,
        }
    };
    let candidates = [resized(former, target.object.value(ClusterView::TOPOLOGY)), former.clone()];
    let mut candidates = candidates.into_iter().map(|topology| {
        let mut object = target.object.clone();
        object.put(ClusterView::TOPOLOGY, topology);
        let admitted = Admitted { held: true, ..before.clone() };
        Target { object, admitted, shed: Vec::new(), ..target.clone() }
    });
    candidates.find(is_safe).unwrap_or_else(|| Target { is_left_alone: true, ..target.clone() })
}

/// `former`, with the pools and the sizes of `wanted`.
fn resized(former: &Value, wanted: &Value) -> Value {
    let with_size = |former: &Value, wanted: &Value| {
        let mut entry = former.clone();
        entry.cut("/replicas");
        if let Some(replicas) = wanted.get("replicas") {
            entry.try_put("/replicas", replicas.clone()).ok();
        }
        entry
    };

    let mut topology = former.clone();
    if former.has("/controlPlane/replicas") || wanted.has("/controlPlane/replicas") {
        topology["controlPlane"] = with_size(&former["controlPlane"], &wanted["controlPlane"]);
    }
    topology.cut("/workers");
    for list in LISTS.into_iter().filter(|list| wanted.has(list)) {
        let entry = |item: &Value| {
            let namesake = former.items(list).iter().find(|it| it["name"] == item["name"]);
            with_size(namesake.unwrap_or(item), item)
        };
        topology.try_put(list, wanted.items(list).iter().map(entry).collect::<Value>()).ok();
    }
    topology
}

/// Whether two Clusters' topologies differ only in their pools' number and sizes.
pub fn differs_in_sizes_alone(one: &Object, other: &Object) -> bool {
    let [one, other] = [one, other].map(|it| it.value(ClusterView::TOPOLOGY));
    resized(one, other) == *other
}
