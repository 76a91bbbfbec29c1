//! Two Clusters cannot be built on one infrastructure or control-plane object: deleting either
//! would take it along.

use std::collections::BTreeMap;

use crate::api::view::ClusterView;
use crate::live::Live;
use crate::object::{Key, Object, kinds, reference};
use crate::plan::PlanInput;
use crate::plan::remarks::Remarks;
use crate::plan::unit::Unit;

/// The fault is the newcomer's.
/// Where both are live, an error would hold back the very commit that mends it.
pub(super) fn check(PlanInput { desired, live, .. }: PlanInput, _: &[Unit]) -> Remarks {
    let mut users: BTreeMap<Key, Vec<(&Key, &str)>> = BTreeMap::new();
    for cluster in desired.of_kind(&kinds::CLUSTER) {
        for pointer in ClusterView::PARTS {
            if let Some(part) = reference::target(cluster, pointer) {
                users.entry(part).or_default().push((cluster.identity(), pointer));
            }
        }
    }

    let mut remarks = Remarks::default();
    for (part, in_git) in &users {
        let current: Vec<&Key> = live.built_on(part).map(|cluster| cluster.identity()).collect();
        for (cluster, pointer) in in_git {
            let mut others = current.iter().chain(in_git.iter().map(|(other, _)| other));
            let Some(other) = others.find(|other| *other != cluster) else { continue };
            let message = format!(
                "{other} is built on {part} too, and two Clusters cannot share one; give each its \
                 own"
            );
            let problem = desired.manifests[*cluster].problem(pointer, message);

            if !current.contains(cluster) {
                remarks.errors.push(problem);
            } else if current.len() > 1 {
                remarks.warnings.push(problem);
            }
        }
    }
    remarks
}

/// An object that the Cluster is built on, and another Cluster that is built on it too.
pub fn shared_part(live: &Live, cluster: &Object) -> Option<(Key, Key)> {
    ClusterView(cluster).parts().find_map(|part| {
        let other = live.built_on(&part).find(|it| it.identity() != cluster.identity())?.key();
        Some((part, other))
    })
}
