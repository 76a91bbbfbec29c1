//! The Kubernetes version that each part of a topology gets next.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Blueprint, Part, Slot, Stall, State};
use crate::api::version::{MAX_KUBELET_LAG, minor};
use crate::object::{Json, Object, names};

const VERSION: &str = "/spec/topology/version";

/// What is known of the pools besides their specs.
#[derive(Default)]
pub struct Pace {
    /// Those with machines at another version than their own, and a control plane that is not up.
    pub busy: BTreeSet<Slot>,
    /// How many pools of a kind may upgrade at once. `None` for all.
    pub concurrency: Option<usize>,
}

/// A slot that is missing has to stay as it is, in every respect, until its version comes.
pub fn versions(
    blueprint: &Blueprint,
    cluster: &Object,
    current: &State,
    pace: &Pace,
) -> Result<BTreeMap<Slot, String>, Stall> {
    let target = cluster.text(VERSION).unwrap_or_default();
    let running = |slot: &Slot| current.get(slot)?.get(&Part::Main)?.text(slot.version());
    let plane = running(&Slot::ControlPlane).unwrap_or(target);
    let next = next_version(blueprint, cluster, plane, target)?;

    let workers: Vec<(Slot, String)> =
        Slot::all(cluster).into_iter().filter(|it| it.0.workers().is_some()).collect();
    let lowest = workers.iter().filter_map(|(slot, _)| minor(running(slot)?)).min();
    let is_plane_stable = !pace.busy.contains(&Slot::ControlPlane);
    // Workers skip versions for as long as the skew allows.
    let are_workers_due = plane == target
        || lowest
            .zip(minor(plane))
            .is_some_and(|(lowest, plane)| lowest + MAX_KUBELET_LAG <= plane);

    let mut versions = BTreeMap::from([(Slot::Infrastructure, target.to_owned())]);
    if plane == target || pace.busy.is_empty() && !are_workers_due {
        versions.insert(Slot::ControlPlane, next.to_owned());
    }

    let mut upgrading: Vec<&str> = pace.busy.iter().map(Slot::section).collect();
    let mut held = BTreeSet::new();
    for (slot, entry) in &workers {
        let marks = cluster.value(entry).value("/metadata/annotations");
        if marks.get(names::HOLD_UPGRADES).is_some() {
            held.insert(slot.section());
        }
        let is_deferred =
            held.contains(slot.section()) || marks.get(names::DEFER_UPGRADE).is_some();
        let others = upgrading.iter().filter(|it| **it == slot.section()).count();
        let may_start = is_plane_stable
            && are_workers_due
            && !is_deferred
            && pace.concurrency.is_none_or(|most| others < most);

        match running(slot) {
            Some(version) if version == target => {}
            None if plane == target && is_plane_stable => {}
            Some(version) if version != plane && may_start => {
                upgrading.push(slot.section());
                versions.insert(slot.clone(), plane.to_owned());
                continue;
            }
            _ => continue,
        }
        versions.insert(slot.clone(), target.to_owned());
    }
    Ok(versions)
}

/// The control plane's next step from `from`.
fn next_version<'a>(
    blueprint: &Blueprint<'a>,
    cluster: &Object,
    from: &str,
    target: &'a str,
) -> Result<&'a str, Stall> {
    let stall = |message: String| Err(Stall::new(cluster, VERSION, message));
    let listed: Vec<&str> = blueprint
        .class
        .items("/spec/kubernetesVersions")
        .iter()
        .filter_map(Value::as_str)
        .collect();
    if !listed.is_empty() && !listed.contains(&target) {
        return stall(format!("its ClusterClass lists no version {target}; add it there"));
    }

    let (Some(old), Some(new)) = (minor(from), minor(target)) else { return Ok(target) };
    let is_lower = crate::api::version::parse(target)
        .zip(crate::api::version::parse(from))
        .is_some_and(|(target, from)| target.cmp_precedence(&from).is_lt());
    if is_lower {
        return stall(format!(
            "a topology cannot go down from {from} to {target}; put {from} back"
        ));
    }
    if new <= old + 1 || blueprint.class.has("/spec/upgrade/external") {
        return Ok(target);
    }
    match listed.into_iter().rfind(|version| minor(version) == Some(old + 1)) {
        Some(version) => Ok(version),
        None => stall(format!(
            "{from} to {target} skips a minor version; go up one at a time, or list one of each \
             under `kubernetesVersions` in its ClusterClass"
        )),
    }
}
