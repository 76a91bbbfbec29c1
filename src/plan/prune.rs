//! Deletes what this agent applied and Git no longer has, once nothing needs it.

use std::collections::{BTreeMap, BTreeSet};

use super::diff::changes::DELETION_STAGE;
use super::diff::foreign_fields::{autoscaler_range, consumer};
use super::forecast::progress;
use super::guards::sharing;
use super::revision::Revision;
use super::{
    Action, Cause, Change, Guard, Hold, Plan, PlanInput, Record, SyncWait, Targets, Waiting,
};
use crate::desired::Desired;
use crate::fleet::Dialect;
use crate::live::{Tenancy, is_furniture};
use crate::object::reference::references;
use crate::object::{Json, Key, Object, Write, exemption, kinds, names};
use crate::text::Problem;

pub fn prune(input: PlanInput, targets: &Targets, spared: &BTreeSet<Key>, plan: &mut Plan) {
    let PlanInput { desired, live, agent, .. } = input;
    let dropped: Vec<(&Key, &Object)> = live
        .all()
        .filter(|(key, object)| {
            agent.owns(object) && !targets.contains_key(key) && !spared.contains(key)
        })
        .filter(|(key, _)| live.scope.violation(key).is_none())
        .filter(|(_, object)| !is_exempt(desired, object))
        .map(|(key, object)| (key, &**object))
        .collect();
    if dropped.is_empty() {
        return;
    }
    if desired.is_hollow() {
        let message = "the source holds no objects, so nothing is deleted; check --path, \
                       or name the Clusters under allowDelete in remuda.yaml";
        plan.held.push(Hold {
            guard: Guard::EmptySource,
            cluster: None,
            message: message.to_owned(),
        });
    }
    // While objects are still arriving, whatever seems unused may have a user on its way.
    let is_arriving =
        desired.manifests.keys().any(|key| key.kind == kinds::CLUSTER && live.needs_resume(key));
    let is_frozen = is_arriving || plan.held.iter().any(|hold| hold.guard == Guard::EmptySource);
    // Those that are exempt from pruning too, or their pools would go without them.
    let is_leaving = |(key, object): &(&Key, &std::sync::Arc<Object>)| {
        key.kind == kinds::CLUSTER && agent.owns(object) && !targets.contains_key(key)
    };
    let leaving: Vec<&Key> = live.all().filter(is_leaving).map(|(key, _)| key).collect();
    let users = users(input, targets);
    // Remuda's own reconciler leaves what another Cluster is built on. Upstream's does not look.
    let is_beside = input.record.dialect == Some(Dialect::Upstream);
    for (key, object) in dropped {
        if object.is_terminating() {
            plan.waiting.push(Waiting { key: key.clone(), reason: SyncWait::Deletion });
        } else if key.kind == kinds::CLUSTER && !desired.config.allows_delete(key) {
            let message = format!(
                "{key} is no longer in Git, and stays with all its machines; \
                 to destroy it, add {} to allowDelete in remuda.yaml",
                key.path()
            );
            plan.held.push(Hold { guard: Guard::AllowDelete, cluster: Some(key.clone()), message });
        } else if let Some((part, other)) =
            sharing::shared_part(live, object).filter(|_| key.kind == kinds::CLUSTER && is_beside)
        {
            let message = format!(
                "{key} stays, since its teardown would delete {part}, on which {other} is built too; \
                 with kubectl, point its reference at a name that nothing has, and take its owner reference off that object"
            );
            plan.held.push(Hold { guard: Guard::SharedPart, cluster: Some(key.clone()), message });
        } else if key.kind == kinds::CRD || key.kind == kinds::NAMESPACE && is_system(&key.name) {
            plan.warnings.push(Problem::about(
                key,
                "it is no longer in Git, and Remuda never deletes it; do that by hand",
            ));
        } else if is_frozen {
        } else if let Some(reason) =
            postponement(input, targets, plan, (key, object), &leaving, &users)
        {
            if matches!(reason, SyncWait::Foreign(_) | SyncWait::Unseen(_)) {
                plan.warnings
                    .push(Problem::about(key, format!("it is no longer in Git, and is {reason}")));
                plan.vacating.insert(key.name.clone());
            }
            plan.waiting.push(Waiting { key: key.clone(), reason });
        } else {
            let is_superseded = Revision::of(object)
                .is_some_and(|record| desired.get(&key.renamed(&record.template)).is_some());
            plan.changes.push(Change {
                action: Action::Delete,
                cause: if is_superseded { Cause::Superseded } else { Cause::Git },
                key: key.clone(),
                declared: key.clone(),
                replaces: None,
                event: None,
                fields: Vec::new(),
                place: None,
                stage: DELETION_STAGE,
                writes: vec![Write::delete(object)],
            });
        }
    }
}

pub fn is_exempt(desired: &Desired, live: &Object) -> bool {
    exemption::is_never_deleted(live)
        || live
            .annotation(names::OUTLIVES)
            .is_some_and(|maker| !desired.kustomizations.contains(maker))
}

fn is_system(namespace: &str) -> bool {
    namespace == "default" || namespace == Record::NAMESPACE || namespace.starts_with("kube-")
}

/// One user for each object that has any, live or about to be.
fn users(input: PlanInput, targets: &Targets) -> BTreeMap<Key, Key> {
    let mut users = BTreeMap::new();
    let live = input.live.all().map(|(_, object)| &**object);
    // Offline there are no sets to keep an old revision, so the pool's own past stands in for them.
    let live = live.filter(|object| {
        !input.is_offline || object.kind().is_pool() || targets.contains_key(&object.key())
    });
    for object in live.chain(targets.values().map(|target| &target.object)) {
        let key = object.key();
        let used = references(object)
            .iter()
            .map(|reference| input.live.catalog.scoped(reference.target.clone()));
        for target in used.filter(|target| *target != key && target.kind != kinds::CLUSTER) {
            // A pool tells a reader more than one of its machines does.
            if key.kind.is_pool() || !users.contains_key(&target) {
                users.insert(target, key.clone());
            }
        }
    }
    users
}

fn postponement(
    input: PlanInput,
    targets: &Targets,
    plan: &Plan,
    (key, object): (&Key, &Object),
    leaving: &[&Key],
    users: &BTreeMap<Key, Key>,
) -> Option<SyncWait> {
    if key.kind == kinds::CLUSTER {
        return None;
    }
    let clusters = plan.membership.clusters(key);
    // Providers find some credentials by convention, so what belongs to no cluster may still serve
    // the teardown.
    let may_need = |cluster: &&&Key| match clusters.is_empty() {
        true => key.namespace.is_empty() || key.namespace == cluster.namespace,
        false => clusters.contains(**cluster),
    };
    if let Some(cluster) = leaving.iter().find(may_need) {
        return Some(SyncWait::Teardown((*cluster).clone()));
    }
    if let Some(machine) = object.annotation(names::CLAIMED_BY) {
        return Some(SyncWait::UsedBy(kinds::SSH_MACHINE.key(&key.namespace, machine)));
    }
    if let Some(machine) = consumer(object) {
        return Some(SyncWait::UsedBy(machine));
    }
    // An object without a namespace may name a Secret alone, and its provider knows where to look.
    if let Some(user) = users.get(key).or_else(|| users.get(&key.kind.key("", &key.name))) {
        return Some(SyncWait::UsedBy(user.clone()));
    }
    if key.kind == kinds::NAMESPACE {
        return occupancy(input, targets, &key.name);
    }
    if key.kind.is_worker_pool() || key.kind == kinds::MACHINE_POOL {
        return successor(input, targets, object).map(SyncWait::Successor);
    }
    // A reconciler that has not yet seen the new reference may still make a set from the old one.
    let declared = key.renamed(&Revision::of(object)?.template);
    let is_late = |user: &&Key| {
        user.kind.is_pool() && input.live.get(user).is_some_and(|live| live.is_unobserved())
    };
    let uses_it = |user: &&Key| {
        references(&input.desired.manifests[*user].object)
            .iter()
            .any(|other| other.target == declared)
    };
    input.desired.manifests.keys().filter(is_late).find(uses_it).cloned().map(SyncWait::UsedBy)
}

fn occupancy(input: PlanInput, targets: &Targets, namespace: &str) -> Option<SyncWait> {
    let mut known = input.live.all().map(|(key, _)| key).chain(targets.keys());
    if let Some(occupant) = known.find(|key| key.namespace == namespace && !is_furniture(key)) {
        return Some(SyncWait::Occupied(occupant.clone()));
    }
    match input.live.tenancies.get(namespace) {
        Some(Tenancy::Vacant) => None,
        Some(Tenancy::Occupied(occupant)) => Some(SyncWait::Foreign(occupant.clone())),
        Some(Tenancy::Unknown(cause)) => Some(SyncWait::Unseen(cause.clone())),
        None if input.is_offline => None,
        None => Some(SyncWait::Unseen("it has not been looked through".to_owned())),
    }
}

/// A pool may go because another comes or grows, and the workloads need somewhere to go.
fn successor(input: PlanInput, targets: &Targets, pool: &Object) -> Option<Key> {
    let born = |pool: &Object| pool.time("/metadata/creationTimestamp");
    let size = |pool: &Object| pool.count("/spec/replicas").unwrap_or(1);
    let is_sibling = |other: &Object| {
        other.kind().is_pool()
            && !other.kind().is_control_plane()
            && other.cluster() == pool.cluster()
    };
    let has_machines = input.is_offline
        || !input.live.machines(&pool.key()).is_empty()
        || pool.count("/status/replicas") > Some(0);
    let is_coming = |wanted: &&Object| match input.live.get(&wanted.key()) {
        None => true,
        // A rename that is reverted while the old pool drains.
        Some(live) if live.is_terminating() => true,
        Some(live)
            if wanted.count("/spec/replicas").is_some_and(|count| count > size(live))
                && autoscaler_range(wanted).is_none() =>
        {
            true
        }
        Some(_) if input.is_offline => false,
        Some(live) if live.is(&kinds::MACHINE_POOL) => {
            live.count("/status/readyReplicas").unwrap_or_default() < size(live)
        }
        Some(live) => {
            let machines = input.live.machines(&live.key());
            let joined =
                machines.iter().filter(|machine| !machine["status"]["nodeRef"].is_null()).count()
                    as u32;
            (born(live) >= born(pool) || joined < size(live))
                && progress::is_short(input.live, live)
        }
    };
    targets
        .values()
        .map(|target| &target.object)
        .filter(|other| has_machines && is_sibling(other))
        .find(is_coming)
        .map(Object::key)
}
