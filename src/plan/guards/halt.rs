//! Leaves alone what a person has paused, suspended or deleted, and what is not yet this agent's to
//! touch.

use std::collections::{BTreeMap, BTreeSet};

use super::hand_over;
use crate::object::managed_fields::FieldOwners;
use crate::object::{Json, Key, Object, kinds, names};
use crate::plan::{Action, Change, Guard, Hold, Plan, PlanInput, SyncWait, Waiting};

/// The objects that are left alone, and the Clusters that are with all that is their own.
pub struct Halted(BTreeMap<Key, (Guard, String)>);

impl Halted {
    pub fn of(input: PlanInput, plan: &Plan) -> Self {
        let declared = input.desired.manifests.keys().filter(|key| key.kind == kinds::CLUSTER);
        let managed = input.live.all().filter(|(key, live)| {
            key.kind == kinds::CLUSTER || input.agent.owns(live) || input.desired.get(key).is_some()
        });
        let changing = plan.changes.iter().map(|change| &change.key);
        let keys: BTreeSet<&Key> =
            declared.chain(managed.map(|(key, _)| key)).chain(changing).collect();
        let mut halted = BTreeMap::new();
        for key in keys {
            if let Some(guard) = guard(input, key) {
                halted.insert(key.clone(), (guard, explain(input, key, guard)));
            } else if let Some(rival) = hand_over::rival(input, key) {
                let clusters = plan.membership.clusters(key);
                for subject in clusters.iter().chain(clusters.is_empty().then_some(key)) {
                    halted
                        .entry(subject.clone())
                        .or_insert_with(|| (Guard::HandOver, hand_over::steps(subject, &rival)));
                }
            }
        }
        Self(halted)
    }

    fn covers_clusters(&self, key: &Key, plan: &Plan) -> bool {
        let clusters = plan.membership.clusters(key);
        !clusters.is_empty() && clusters.iter().all(|cluster| self.0.contains_key(cluster))
    }

    pub fn covers(&self, key: &Key, plan: &Plan) -> bool {
        self.0.contains_key(key) || self.covers_clusters(key, plan)
    }

    /// Takes out the changes that it covers, and says why.
    pub fn enforce(&self, input: PlanInput, plan: &mut Plan) {
        // A restore skips what exists, so an SshHost made from Git meanwhile would never get its
        // claim back.
        if self.0.values().any(|(guard, _)| *guard == Guard::AdoptOnly) {
            let is_early = |change: &Change| {
                change.action == Action::Create
                    && plan.membership.clusters(&change.declared).is_empty()
            };
            plan.changes = std::mem::take(&mut plan.changes)
                .into_iter()
                .filter(|change| !is_early(change))
                .collect();
        }
        plan.unrecorded = std::mem::take(&mut plan.unrecorded)
            .into_iter()
            .filter(|it| !self.covers(&it.key, plan))
            .collect();
        let mut culprits = BTreeSet::new();
        for change in std::mem::take(&mut plan.changes) {
            let own =
                [&change.key, &change.declared].into_iter().find(|key| self.0.contains_key(key));
            // Git's name for a template may also be the name of an older, live one.
            let own = own.filter(|key| **key == change.key || !key.kind.is_template());
            let cluster =
                plan.cluster_of(&change).filter(|_| self.covers_clusters(&change.declared, plan));
            match cluster.or(own) {
                Some(culprit) => drop(culprits.insert(culprit.clone())),
                None => plan.changes.push(change),
            }
        }
        for (key, (guard, message)) in &self.0 {
            let is_declared = input.desired.get(key).is_some();
            let is_worth_saying =
                matches!(guard, Guard::Terminating | Guard::AdoptOnly | Guard::HandOver)
                    && is_declared;
            if !is_worth_saying && !culprits.contains(key) {
            } else if *guard == Guard::Terminating && !(is_declared && key.kind == kinds::CLUSTER) {
                plan.waiting.push(Waiting { key: key.clone(), reason: SyncWait::Deletion });
            } else {
                plan.held.push(Hold {
                    guard: *guard,
                    cluster: plan.membership.clusters(key).first().cloned(),
                    message: message.clone(),
                });
            }
        }
    }
}

fn guard(input: PlanInput, key: &Key) -> Option<Guard> {
    let declared = input.desired.get(key);
    if key.kind == kinds::CLUSTER && input.live.needs_resume(key) {
        return Some(Guard::AdoptOnly);
    }
    let Some(live) = input.live.get(key) else {
        return (declared.is_some() && input.record.clusters.contains(key))
            .then_some(Guard::Vanished);
    };
    // What Git itself set, Git can lift.
    let is_by_hand = |pointer: &str| {
        !input.is_offline
            && !FieldOwners::of(&live.managed_fields(), &input.agent.field_manager())
                .at(live, pointer)
                .is_ours_by_name()
    };
    let is_suspended = |object: &Object| object.is_switched_on(names::SUSPEND);
    let suspension = crate::object::json::child("/metadata/annotations", names::SUSPEND);
    if live.is_terminating() {
        Some(Guard::Terminating)
    } else if is_suspended(live) && (declared.is_some_and(is_suspended) || is_by_hand(&suspension))
    {
        Some(Guard::Suspended)
    } else {
        let is_paused = |cluster: &Object| cluster.flag("/spec/paused");
        let by_hand =
            is_paused(live) && !declared.is_some_and(is_paused) && is_by_hand("/spec/paused");
        (key.kind == kinds::CLUSTER && by_hand).then_some(Guard::Paused)
    }
}

fn explain(input: PlanInput, key: &Key, guard: Guard) -> String {
    let rebuild = format!("remove it from Git, or run `remuda resume {}`", key.path());
    match guard {
        Guard::AdoptOnly if input.live.get(key).is_none() => {
            format!("{key} has not arrived, and --adopt-only creates no Cluster")
        }
        Guard::AdoptOnly => format!(
            "{key} is left alone by --adopt-only; once all its objects have arrived, run `remuda resume {}`",
            key.path()
        ),
        Guard::Vanished => {
            format!("{key} was deleted or moved away, and is not built again unasked; {rebuild}")
        }
        Guard::Terminating => {
            format!("{key} is being deleted, but Git still has it; {rebuild} once it is gone")
        }
        Guard::Paused => {
            format!("{key} was paused by hand, so changes to it wait; set spec.paused to false")
        }
        _ => format!(
            "{key} is suspended, so changes to it wait; remove its annotation {}",
            names::SUSPEND
        ),
    }
}
