//! Flux's and Argo CD's objects that Remuda applies as they are, and so cannot see the output of.

use std::collections::BTreeSet;

use crate::object::{Json, Key, Kind, Object, kinds};
use crate::plan::PlanInput;
use crate::plan::guards::hand_over::{APPLIERS, appliers_of};

/// Where one names the objects that its output depends on.
const INPUT_LISTS: [&str; 2] = ["/spec/valuesFrom", "/spec/postBuild/substituteFrom"];
const INPUTS: [&str; 3] = ["/spec/sourceRef", "/spec/chartRef", "/spec/chart/spec/sourceRef"];

pub fn is_applier(kind: &Kind) -> bool {
    APPLIERS.contains(kind) || *kind == kinds::ARGO_APPLICATION_SET
}

pub fn targets_another_cluster(applier: &Object) -> bool {
    let server = applier.text("/spec/destination/server");
    let name = applier.text("/spec/destination/name");
    applier.has("/spec/kubeConfig")
        || server.is_some_and(|server| !server.contains("kubernetes.default"))
        || name.is_some_and(|name| name != "in-cluster")
}

/// Whether the applier's output depends on that other object.
pub fn reads(applier: &Object, other: &Key) -> bool {
    let lists = INPUT_LISTS.into_iter().flat_map(|at| applier.items(at));
    let mut inputs = lists.chain(INPUTS.into_iter().filter_map(|at| applier.at(at)));
    inputs.any(|input| input["kind"] == *other.kind.name && input["name"] == other.name)
}

/// The live objects that carry its marks, or those of an applier that it made.
/// What this agent has taken over is no longer among them.
pub fn made_by(input: PlanInput, applier: &Key) -> BTreeSet<Key> {
    let mut made = BTreeSet::new();
    let mut pending = vec![applier.clone()];

    while let Some(maker) = pending.pop() {
        if !is_applier(&maker.kind) {
            continue;
        }
        let others = input.live.all().filter(|(_, object)| !input.agent.owns(object));
        let marked = others.filter(|(_, it)| appliers_of(input.live, it).contains(&maker));
        let children = input.live.children(&maker, &kinds::ARGO_APPLICATION);

        for key in marked.map(|(key, _)| key.clone()).chain(children.iter().map(|it| it.key())) {
            if made.insert(key.clone()) {
                pending.push(key);
            }
        }
    }
    made
}
