//! Why an object that may go cannot go yet.

use crate::api::contract;
use crate::api::view::{MachineView, PoolView};
use crate::fleet::{Dialect, Machine};
use crate::live::{Tenancy, is_furniture};
use crate::object::reference::references;
use crate::object::{Key, Object, kinds, names};
use crate::plan::diff::foreign_fields::consumer;
use crate::plan::draft::Predictions;
use crate::plan::revision::Revision;
use crate::plan::unit::Unit;
use crate::plan::{PlanInput, SyncWait};

/// `leaving` are the Clusters that Git has dropped.
pub fn postponement(
    input: PlanInput,
    unit: &Unit,
    object: &Object,
    leaving: &[Key],
    predictions: &Predictions,
) -> Option<SyncWait> {
    let key = object.identity();
    if key.kind == kinds::CLUSTER {
        return None;
    }

    // Providers find some credentials by convention, so what belongs to no cluster may still serve
    // the teardown.
    let clusters = unit.membership.clusters(key);
    let may_need_it = |cluster: &&Key| {
        if clusters.is_empty() {
            key.namespace.is_empty() || key.namespace == cluster.namespace
        } else {
            clusters.contains(*cluster)
        }
    };
    if let Some(cluster) = leaving.iter().find(may_need_it) {
        return Some(SyncWait::Teardown(cluster.clone()));
    }

    if let Some(machine) = object.annotation(names::CLAIMED_BY) {
        return Some(SyncWait::UsedBy(kinds::SSH_MACHINE.key(&key.namespace, machine)));
    }
    if let Some(user) = consumer(object).or_else(|| predictions.usage.user(key).cloned()) {
        let is_brief = is_being_collected(input, &user, predictions);
        return Some(if is_brief { SyncWait::Reconciler } else { SyncWait::UsedBy(user) });
    }

    if key.kind == kinds::NAMESPACE {
        occupancy(input, &key.name, predictions)
    } else if key.kind == kinds::CLUSTER_CLASS {
        // A garbage collector would take with it the templates that no other class owns yet.
        let kept =
            references(object).iter().filter(|it| predictions.targets.contains_key(&it.target));
        let mut templates = kept.filter_map(|it| input.live.get(&it.target));
        let is_sole_owner = templates.any(|template| template.owners().eq([key.clone()]));
        Some(SyncWait::Reconciler).filter(|_| is_sole_owner && input.dialect() == Dialect::Upstream)
    } else if is_workers(object) {
        successor(input, unit, object).map(SyncWait::Successor)
    } else {
        late_user(input, object).map(SyncWait::UsedBy)
    }
}

/// A topology's copy of a template, which its reconciler is about to delete.
fn is_being_collected(input: PlanInput, user: &Key, predictions: &Predictions) -> bool {
    let Some(copy) = input.world.observed(user) else { return false };
    let is_reconciled = |cluster: &Object| !contract::is_paused(cluster, Some(cluster));
    user.kind.is_template()
        && copy.label(names::TOPOLOGY_OWNED).is_some()
        && predictions.usage.user(user).is_none()
        && input.dialect() == Dialect::Remuda
        && input.live.cluster_of(copy).is_some_and(is_reconciled)
}

fn is_workers(object: &Object) -> bool {
    object.kind().is_pool() && !object.kind().is_control_plane()
}

fn occupancy(input: PlanInput, namespace: &str, predictions: &Predictions) -> Option<SyncWait> {
    let live = input.live.all().map(|(key, _)| key);
    let mut known = live.chain(predictions.targets.keys().copied());
    if let Some(occupant) = known.find(|key| key.namespace == namespace && !is_furniture(key)) {
        return Some(SyncWait::Occupied(occupant.clone()));
    }

    match input.world.tenancy(namespace) {
        Tenancy::Vacant => None,
        Tenancy::Occupied(occupant) => Some(SyncWait::Foreign(occupant)),
        Tenancy::Unknown(cause) => Some(SyncWait::Unseen(cause)),
    }
}

/// A reconciler that has not yet seen the new reference may still make a set from the old one.
fn late_user(input: PlanInput, template: &Object) -> Option<Key> {
    let declared = template.identity().renamed(&Revision::of(template)?.template);
    let is_late_user = |pool: &&Object| {
        pool.kind().is_pool()
            && input.live.get(pool.identity()).is_some_and(|live| live.is_unobserved())
            && references(pool).iter().any(|used| used.target == declared)
    };
    input.desired.objects().find(is_late_user).map(Object::key)
}

/// A pool may go because another comes or grows, and the workloads need somewhere to go.
fn successor(input: PlanInput, unit: &Unit, pool: &Object) -> Option<Key> {
    let is_empty = |pool: &Object| {
        input.live.machines(pool.identity()).is_empty()
            && PoolView(pool).reported_replicas().unwrap_or_default() == 0
    };
    if input.world.observed(pool.identity()).is_some_and(is_empty) {
        return None;
    }

    let others = unit.targets.values().map(|target| &target.object);
    let mut siblings =
        others.filter(|other| is_workers(other) && other.cluster() == pool.cluster());
    siblings.find(|sibling| is_coming(input, sibling, pool)).map(Object::key)
}

fn is_coming(input: PlanInput, wanted: &Object, dropped: &Object) -> bool {
    let Some(live) = input.live.get(wanted.identity()) else { return true };
    let size = PoolView(live).replicas();
    let grows = PoolView(wanted).stated_replicas() > Some(size)
        && PoolView(wanted).autoscaler_range().is_none();
    // It is terminating where a rename is reverted while the old pool drains.
    if grows || live.is_terminating() {
        return true;
    }

    let Some(live) = input.world.observed(wanted.identity()) else { return false };
    if live.is(&kinds::MACHINE_POOL) {
        return PoolView(live).ready_replicas().unwrap_or_default() < size;
    }
    let machines = input.live.machines(live.identity());
    let joined = machines.iter().filter(|it| MachineView(it).has_joined()).count() as u32;
    let available = machines.iter().filter(|it| Machine::of(it).is_available()).count() as u32;

    // An older pool with a sick machine is nobody's successor.
    available < size && (joined < size || live.created() >= dropped.created())
}
