//! Two Clusters cannot be built on one infrastructure or control-plane object: deleting either
//! would take it along.

use std::collections::BTreeMap;

use crate::api::contract::CLUSTER_PARTS;
use crate::live::Live;
use crate::object::{Key, Object, kinds, reference};
use crate::plan::{Plan, PlanInput};

/// The fault is the newcomer's.
/// Where both are live, an error would hold back the very commit that mends it.
pub fn check(PlanInput { desired, live, .. }: PlanInput, plan: &mut Plan) {
    let mut users: BTreeMap<Key, Vec<(&Key, &str)>> = BTreeMap::new();
    for (key, manifest) in desired.manifests.iter().filter(|(key, _)| key.kind == kinds::CLUSTER) {
        for pointer in CLUSTER_PARTS {
            let part = reference::target(&manifest.object, pointer);
            part.into_iter().for_each(|part| users.entry(part).or_default().push((key, pointer)));
        }
    }
    for (part, in_git) in &users {
        let current: Vec<&Key> = live.built_on(part).map(|cluster| cluster.identity()).collect();
        for (cluster, pointer) in in_git {
            let mut others = current.iter().chain(in_git.iter().map(|(other, _)| other));
            let Some(other) = others.find(|other| *other != cluster) else { continue };
            let message = format!(
                "{other} is built on {part} too, and two Clusters cannot share one; give each its own"
            );
            let problem = desired.manifests[*cluster].problem(pointer, message);
            match (current.contains(cluster), current.len()) {
                (false, _) => plan.errors.push(problem),
                (true, 2..) => plan.warnings.push(problem),
                (true, _) => {}
            }
        }
    }
}

/// An object that the Cluster is built on, and another Cluster that is built on it too.
pub fn shared_part(live: &Live, cluster: &Object) -> Option<(Key, Key)> {
    CLUSTER_PARTS.into_iter().filter_map(|pointer| reference::target(cluster, pointer)).find_map(
        |part| {
            let other =
                live.built_on(&part).find(|other| other.identity() != cluster.identity())?.key();
            Some((part, other))
        },
    )
}
