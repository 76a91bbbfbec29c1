//! What a plan does to machines, found by stepping the functions in `fleet` that the reconcilers act on.
//!
//! Only `victim_marks` adds writes. The rest describes.

pub mod baseline;
pub mod control_plane;
pub mod host_shortage;
pub mod progress;
pub mod unknowns;
pub mod victim_marks;

use std::collections::{BTreeMap, BTreeSet};

use self::victim_marks::Marks;
use super::diff::changes::Outcomes;
use super::diff::foreign_fields::autoscaler_range;
use super::guards::halt::Halted;
use super::model::{Drain, Trigger};
use super::records::admitted::Admitted;
use super::{Action, Cause, Certainty, Change, Outlook, Plan, Removal, Scene, Wait};
use crate::api::types::pool::Order;
use crate::fleet::forecast::forecast as step_to_the_end;
use crate::fleet::scale::Reason;
use crate::fleet::victims::annotated_order;
use crate::fleet::{Dialect, Machine, Pool, Set, Strategy, Triggers};
use crate::object::json::dotted;
use crate::object::reference::{Role, references};
use crate::object::{Json, Key, Object, kinds, names, reference};

pub fn forecast(scene: Scene, outcomes: &Outcomes, marks: &Marks, halted: &Halted, plan: &mut Plan) {
    let changes: BTreeMap<&Key, &Change> = plan
        .eventual_changes()
        .filter(|change| change.cause != Cause::Expedite)
        .map(|change| (&change.key, change))
        .collect();
    let clusters = outcomes.values().filter(|outcome| outcome.is(&kinds::CLUSTER));
    let planes: BTreeSet<Key> =
        clusters.filter_map(|cluster| reference::target(cluster, "/spec/controlPlaneRef")).collect();
    let (mut pools, mut draining) = (Vec::new(), BTreeMap::new());
    for (key, outcome) in outcomes.iter().filter(|(key, _)| !halted.covers(key, plan)) {
        let cluster = plan.membership.clusters(key).first().map_or("", |cluster| &cluster.name);
        let mut outlook = Outlook::new(key, cluster);
        let today = scene.live.get(key).map(|today| &**today);
        outlook.update_in_place = in_place(scene, &changes, key, outcome);
        let is_affected = if key.kind.is_worker_pool() {
            workers(scene, outcome, today, marks, &mut outlook)
        } else if key.kind.is_control_plane() || planes.contains(key) {
            control_plane::forecast(scene, outcome, changes.get(key).copied(), &mut outlook)
        } else if key.kind == kinds::MACHINE_POOL
            || key.kind == kinds::CLUSTER && !outcome["spec"]["topology"].is_null()
        {
            opaque(outcomes, &changes, key, &mut outlook)
        } else if key.kind == kinds::MACHINE && today.is_none() {
            (outlook.create, outlook.max_total) = (1, 1);
            true
        } else {
            false
        };
        if is_affected || outlook.update_in_place > 0 {
            outlook.causes = causes(scene, outcomes, &changes, key);
            outlook.drain = drain(scene, outcome, &outlook);
            if let Some(cluster) = plan.membership.clusters(key).first().filter(|_| !outlook.removals.is_empty()) {
                let shrinks = outlook.remove > outlook.create && key.kind.is_worker_pool();
                let is_beside = scene.record.dialect == Some(Dialect::Upstream);
                *draining.entry(cluster.clone()).or_default() |= shrinks && is_beside;
            }
            pools.push(outlook);
        }
    }
    let postponed = plan.waiting.iter().filter(|waiting| matches!(waiting.reason, Wait::Successor(_)));
    for key in plan.deletions().map(|change| &change.key).chain(postponed.map(|waiting| &waiting.key)) {
        pools.extend(emptied(scene, key));
    }
    pools.sort_by(|one, other| {
        (&one.key.namespace, &one.cluster, &one.key).cmp(&(&other.key.namespace, &other.cluster, &other.key))
    });
    (plan.pools, plan.draining) = (pools, draining);
}

/// The sets of a live pool. Offline, it has one that is whole and healthy.
pub fn sets(scene: Scene, pool: &Object) -> Vec<Set> {
    let of = |set: &Object| Set::of(set, &scene.live.children(&set.key(), &kinds::MACHINE));
    if scene.is_offline {
        let set = Set::of(pool, &[]);
        let created = pool.time("/spec/rollout/after").filter(|after| *after <= scene.now);
        vec![Set {
            machines: vec![Machine::default(); set.replicas.min(crate::api::types::pool::MAX_REPLICAS) as usize],
            sized_for: Some(set.replicas),
            created,
            ..set
        }]
    } else if pool.is(&kinds::MACHINE_SET) {
        vec![of(pool)]
    } else {
        scene.live.children(&pool.key(), &kinds::MACHINE_SET).iter().map(|set| of(set)).collect()
    }
}

/// The pool as it will be once `outcome` is applied, with the machines that it has today.
pub fn pool(scene: Scene, outcome: &Object, today: Option<&Object>) -> Option<Pool> {
    let mut sets = today.map(|today| sets(scene, today)).unwrap_or_default();
    if outcome.is(&kinds::MACHINE_SET) {
        sets.iter_mut().for_each(|set| set.replicas = outcome.count("/spec/replicas").unwrap_or(1));
    }
    let mut pool = Pool::of(outcome, sets, scene.record.dialect.unwrap_or_default()).ok()?;
    outcome
        .cluster()
        .and_then(|cluster| scene.live.surveys.get(&cluster))
        .into_iter()
        .for_each(|survey| pool.weigh(survey));
    (pool.replicas <= crate::api::types::pool::MAX_REPLICAS).then_some(pool)
}

fn workers(scene: Scene, outcome: &Object, today: Option<&Object>, marks: &Marks, outlook: &mut Outlook) -> bool {
    let is_retargeted = today.is_some_and(|today| Triggers::of(today) != Triggers::of(outcome));
    let is_changed =
        is_retargeted || today.is_none_or(|today| today["spec"]["replicas"] != outcome["spec"]["replicas"]);
    let rolls =
        is_retargeted && outcome.is(&kinds::MACHINE_DEPLOYMENT) && Strategy::of(outcome) != Ok(Strategy::OnDelete);
    if rolls && today.is_some_and(|today| is_size_unknown(scene, today)) {
        outlook.certainty = Certainty::Unknown;
        outlook.notes.push("all its machines are replaced, and Git does not say how many it has".to_owned());
        return true;
    }
    let Some(mut pool) = pool(scene, outcome, today).filter(|pool| is_changed || !pool.sets.is_empty()) else {
        return false;
    };
    let mark = |name: &str| marks.get(&kinds::MACHINE.key(outcome.namespace(), name));
    for machine in pool.sets.iter_mut().flat_map(|set| &mut set.machines) {
        machine.marked = mark(&machine.name).map_or(machine.marked, Option::is_some);
    }
    let before = pool.clone();
    let keeps_outdated = pool.strategy == Strategy::OnDelete || outcome.is(&kinds::MACHINE_SET);
    let existing = pool.total();
    let forecast = step_to_the_end(pool, scene.now);
    (outlook.create, outlook.remove) = (forecast.create, forecast.removals.len() as u32);
    (outlook.min_available, outlook.max_total) = (forecast.min_available, forecast.max_total);
    outlook.left_behind = match outcome.is(&kinds::MACHINE_SET) && is_retargeted {
        true => existing.saturating_sub(outlook.remove),
        false => forecast.left_behind,
    };
    let named = forecast.removals.into_iter().filter(|(name, _)| !name.is_empty());
    let removal = |(machine, reason): (String, Reason)| {
        let reason = Reason { rank: mark(&machine).copied().flatten().unwrap_or(reason.rank), ..reason };
        Removal { machine, reason: reason.to_string() }
    };
    (outlook.removals, outlook.course) = (named.map(removal).collect(), forecast.course);
    caveats(outcome, &before, outlook);
    let version = |pool: &Object| pool.text("/spec/template/spec/version").map(str::to_owned);
    if let Some(new) = version(outcome).filter(|new| today.is_some_and(|today| version(today).as_ref() != Some(new)))
        && outlook.left_behind > 0
    {
        outlook.notes.push(format!("the upgrade to Kubernetes {new} will not reach the existing machines"));
    }
    if let Some(stall) = forecast.stall.filter(|_| !keeps_outdated) {
        outlook.notes.push(format!("the rollout stops short: {stall}"));
    }
    if outcome
        .cluster()
        .and_then(|cluster| scene.desired.get(&cluster))
        .is_some_and(|cluster| cluster.flag("/spec/paused"))
    {
        outlook.notes.push("nothing happens until the Cluster is no longer paused".to_owned());
    }
    outlook.create + outlook.remove + outlook.left_behind > 0
}

/// Offline, where the count is the autoscaler's or a person's.
fn is_size_unknown(scene: Scene, pool: &Object) -> bool {
    scene.is_offline && pool.kind().is_worker_pool() && Admitted::of(pool).replicas.is_none()
}

fn caveats(outcome: &Object, pool: &Pool, outlook: &mut Outlook) {
    let is_going =
        |machine: &&Machine| machine.deleting || outlook.removals.iter().any(|it| it.machine == machine.name);
    let (going, staying): (Vec<&Machine>, Vec<&Machine>) = pool.machines().partition(is_going);
    if annotated_order(outcome) == Some(Some(Order::LeastLoaded)) && !outlook.removals.is_empty() && !staying.is_empty()
    {
        outlook.certainty = Certainty::AtMost;
        outlook.notes.push("which machines go depends on their Pods at that moment".to_owned());
    }
    let domains = |machines: &[&Machine]| {
        machines.iter().filter_map(|machine| machine.domain.clone()).collect::<BTreeSet<String>>()
    };
    if outlook.create == 0 && !staying.is_empty() {
        let (going, staying) = (domains(&going), domains(&staying));
        outlook.notes.extend(
            going.difference(&staying).map(|domain| format!("no machine is left in the failure domain {domain}")),
        );
    }
    if autoscaler_range(outcome).is_some() && outlook.create + outlook.remove > 0 {
        outlook.notes.push("the autoscaler may change these counts".to_owned());
    }
}

fn drain(scene: Scene, pool: &Object, outlook: &Outlook) -> Option<Drain> {
    let mut drain = None;
    for removal in &outlook.removals {
        let machine = scene.live.get(&kinds::MACHINE.key(pool.namespace(), &removal.machine))?;
        let (survey, drain) = (scene.live.surveys.get(&machine.cluster()?)?, drain.get_or_insert_with(Drain::default));
        let occupancy = machine.text("/status/nodeRef/name").and_then(|node| survey.get(node));
        if let Some(occupancy) = occupancy.filter(|_| machine.annotation(names::EXCLUDE_DRAIN).is_none()) {
            drain.pods += occupancy.evictions;
            drain.blocking_budgets.extend(occupancy.blockers.iter().map(Key::path));
        }
    }
    drain
}

/// The changed fields of a pool and of its templates, without the references that only follow from those.
fn causes(scene: Scene, outcomes: &Outcomes, changes: &BTreeMap<&Key, &Change>, key: &Key) -> Vec<Trigger> {
    const MOST: usize = 8;
    let (mut pending, mut causes, mut seen) = (vec![key.clone()], Vec::new(), BTreeSet::new());
    while let Some(next) = pending.pop() {
        let mut templates =
            outcomes.get(&next).filter(|_| seen.insert(next.clone())).map(references).unwrap_or_default().to_vec();
        templates.retain(|reference| reference.role == Role::Template && changes.contains_key(&reference.target));
        pending.extend(templates.iter().map(|reference| reference.target.clone()));
        let Some((change, manifest)) =
            changes.get(&next).and_then(|change| Some((change, scene.desired.manifests.get(&change.declared)?)))
        else {
            continue;
        };
        let own = change.fields.iter().map(|field| &field.pointer);
        let own =
            own.filter(|at| at.starts_with("/spec") && !templates.iter().any(|reference| reference.pointer == **at));
        let trigger = |at: &String| Trigger {
            kind: next.kind.name.to_string(),
            field: dotted(at),
            place: Some(manifest.origin.place(at)),
        };
        causes.extend(own.take(MOST).map(trigger));
    }
    causes
}

fn in_place(scene: Scene, changes: &BTreeMap<&Key, &Change>, key: &Key, outcome: &Object) -> u32 {
    if !key.kind.is_pool() {
        return 0;
    }
    if !scene.is_offline {
        let machines = scene.live.machines(key);
        let is_patched = |machine: &&std::sync::Arc<Object>| {
            references(machine)
                .iter()
                .any(|part| changes.get(&part.target).is_some_and(|change| change.cause == Cause::InPlace))
        };
        return machines.iter().filter(is_patched).count() as u32;
    }
    let keeps_outdated = Strategy::of(outcome) == Ok(Strategy::OnDelete);
    let templates = references(outcome).iter().filter_map(|used| changes.get(&used.target));
    let mut reaching = templates.filter(|change| change.action == Action::Update || keeps_outdated);
    let is_reached = reaching.any(|change| {
        let pointers = scene.desired.config.in_place(&change.key.kind);
        change.fields.iter().any(|field| pointers.iter().any(|pointer| field.pointer.starts_with(pointer)))
    });
    let size = |pool: &Object| pool.count("/spec/replicas").unwrap_or(1);
    scene.live.get(key).filter(|_| is_reached).map_or(0, |today| size(today).min(size(outcome)))
}

/// For objects whose controllers Remuda cannot step: any change to them, or to what they are made from.
fn opaque(outcomes: &Outcomes, changes: &BTreeMap<&Key, &Change>, key: &Key, outlook: &mut Outlook) -> bool {
    let (mut pending, mut seen) = (vec![key.clone()], BTreeSet::new());
    while let Some(next) = pending.pop() {
        let touches_spec = |change: &&&Change| {
            change.action != Action::Update || change.fields.iter().any(|field| field.pointer.starts_with("/spec"))
        };
        if let Some(change) = changes.get(&next).filter(touches_spec) {
            outlook.certainty = Certainty::Unknown;
            outlook
                .notes
                .push(format!("{} changes, and Remuda cannot tell what its controller will replace", change.declared));
            return true;
        }
        let parts = outcomes.get(&next).filter(|_| seen.insert(next.clone())).into_iter().flat_map(references);
        pending.extend(parts.filter(|part| part.role != Role::Loose).map(|part| part.target.clone()));
    }
    false
}

/// The pools that lose every machine when `key` is deleted.
fn emptied(scene: Scene, key: &Key) -> Vec<Outlook> {
    let Some(object) = scene.live.get(key) else { return Vec::new() };
    let mut pools: BTreeSet<Key> = BTreeSet::from([key.clone()]);
    if key.kind == kinds::CLUSTER {
        let is_top = |member: &&std::sync::Arc<Object>| member.controller().is_none_or(|parent| !parent.kind.is_pool());
        pools.extend(scene.live.members(key).filter(is_top).map(|member| member.key()));
        pools.extend(reference::target(object, "/spec/controlPlaneRef"));
    }
    let cluster = object.cluster().map(|cluster| cluster.name).unwrap_or_default();
    let reason = format!("its {} is deleted", key.kind.name);
    let outlook = |key: &Key| {
        let pool = scene.live.get(key)?;
        let is_uncounted = scene.is_offline && !pool["spec"]["topology"].is_null() || is_size_unknown(scene, pool);
        let machines = if key.kind == kinds::MACHINE { vec![pool.clone()] } else { scene.live.machines(key) };
        let staying = machines.iter().filter(|machine| !machine.is_terminating());
        let mut outlook = Outlook::new(key, &cluster);
        outlook.removals =
            staying.map(|machine| Removal { machine: machine.name().to_owned(), reason: reason.clone() }).collect();
        (outlook.remove, outlook.max_total) = (outlook.removals.len() as u32, machines.len() as u32);
        if key.kind.is_pool()
            && !is_uncounted
            && (scene.is_offline || key.kind == kinds::MACHINE_POOL && machines.is_empty())
        {
            outlook.remove = pool.count("/spec/replicas").unwrap_or(u32::from(key.kind.is_worker_pool()));
            outlook.max_total = outlook.remove;
        }
        if is_uncounted {
            outlook.certainty = Certainty::Unknown;
            outlook.notes.push("all its machines are removed".to_owned());
        }
        (outlook.remove > 0 || is_uncounted).then_some(outlook)
    };
    pools.iter().filter_map(outlook).collect()
}
