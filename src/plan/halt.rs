//! Leaves alone what a person has paused, suspended or deleted.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::Holders;
use super::{Guard, Hold, Plan, Scene, Wait, Waiting};
use crate::api::{Json, Key, Object, kinds, names};

/// The objects that are left alone, and the Clusters that are with all that is their own.
#[derive(Default)]
pub struct Halted(BTreeSet<Key>);

impl Halted {
    pub fn covers(&self, key: &Key, plan: &Plan) -> bool {
        let clusters = plan.membership.clusters(key);
        self.0.contains(key) || !clusters.is_empty() && clusters.is_subset(&self.0)
    }
}

pub fn halt(scene: Scene, plan: &mut Plan) -> Halted {
    let declared = scene.desired.manifests.keys().filter(|key| key.kind == kinds::CLUSTER);
    let managed = scene
        .live
        .all()
        .filter(|(key, live)| key.kind == kinds::CLUSTER || scene.agent.owns(live) || scene.desired.get(key).is_some());
    let changing = plan.changes.iter().map(|change| &change.key);
    let keys = declared.chain(managed.map(|(key, _)| key)).chain(changing);
    let guards: BTreeMap<Key, Guard> = keys.filter_map(|key| Some((key.clone(), guard(scene, key)?))).collect();
    let halted = Halted(guards.keys().cloned().collect());
    let mut culprits = BTreeSet::new();
    for change in std::mem::take(&mut plan.changes) {
        let own = [&change.key, &change.declared].into_iter().find(|key| guards.contains_key(key));
        // Git's name for a template may also be the name of an older, live one.
        let own = own.filter(|key| **key == change.key || !key.kind.is_template());
        let clusters = plan.membership.clusters(&change.declared);
        let is_cluster_halted = !clusters.is_empty() && clusters.is_subset(&halted.0);
        match clusters.first().filter(|_| is_cluster_halted).or(own) {
            Some(culprit) => drop(culprits.insert(culprit.clone())),
            None => plan.changes.push(change),
        }
    }
    let ending = guards.iter().filter(|(key, guard)| **guard == Guard::Terminating && scene.desired.get(key).is_some());
    let culprits: BTreeSet<&Key> = culprits.iter().chain(ending.map(|(key, _)| key)).collect();
    for key in culprits {
        let is_declared_cluster = key.kind == kinds::CLUSTER && scene.desired.get(key).is_some();
        match guards[key] {
            Guard::Terminating if !is_declared_cluster => {
                plan.waiting.push(Waiting { key: key.clone(), reason: Wait::Deletion });
            }
            guard => {
                let cluster = plan.membership.clusters(key).first().cloned();
                plan.held.push(Hold { guard, cluster, message: explain(key, guard) });
            }
        }
    }
    halted
}

fn guard(scene: Scene, key: &Key) -> Option<Guard> {
    let declared = scene.desired.get(key);
    let Some(live) = scene.live.get(key) else {
        return (declared.is_some() && scene.record.clusters.contains(key)).then_some(Guard::Vanished);
    };
    // What Git itself set, Git can lift.
    let is_by_hand = |pointer: &str| {
        !scene.is_offline && !Holders::of(live, &scene.agent.field_manager()).at(live, pointer).is_ours_by_name()
    };
    let is_suspended = |object: &Object| object.is_switched_on(names::SUSPEND);
    let suspension = crate::api::json::child("/metadata/annotations", names::SUSPEND);
    if live.is_terminating() {
        Some(Guard::Terminating)
    } else if is_suspended(live) && (declared.is_some_and(is_suspended) || is_by_hand(&suspension)) {
        Some(Guard::Suspended)
    } else {
        let is_paused = |cluster: &Object| cluster.flag("/spec/paused");
        let by_hand = is_paused(live) && !declared.is_some_and(is_paused) && is_by_hand("/spec/paused");
        (key.kind == kinds::CLUSTER && by_hand).then_some(Guard::Paused)
    }
}

fn explain(key: &Key, guard: Guard) -> String {
    let rebuild = format!("remove it from Git, or run `remuda resume {}`", key.path());
    match guard {
        Guard::Vanished => format!("{key} was deleted or moved away, and is not built again unasked; {rebuild}"),
        Guard::Terminating => format!("{key} is being deleted, but Git still has it; {rebuild} once it is gone"),
        Guard::Paused => format!("{key} was paused by hand, so changes to it wait; set spec.paused to false"),
        _ => format!("{key} is suspended, so changes to it wait; remove its annotation {}", names::SUSPEND),
    }
}
