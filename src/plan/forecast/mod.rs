//! What a plan does to machines, found by stepping the functions in `fleet` that the reconcilers
//! act on.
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
use super::{Action, Cause, Certainty, Change, Plan, PlanInput, PoolForecast, Removal, SyncWait};
use crate::api::types::pool::Order;
use crate::fleet::forecast::forecast as step_to_the_end;
use crate::fleet::scale::Reason;
use crate::fleet::victims::annotated_order;
use crate::fleet::{Dialect, Machine, Pool, Set, Strategy, Triggers};
use crate::object::json::dotted;
use crate::object::reference::{Role, references};
use crate::object::{Json, Key, Object, kinds, names, reference};

pub fn forecast(
    input: PlanInput,
    outcomes: &Outcomes,
    marks: &Marks,
    halted: &Halted,
    plan: &mut Plan,
) {
    let changes: BTreeMap<&Key, &Change> = plan
        .eventual_changes()
        .filter(|change| change.cause != Cause::Expedite)
        .map(|change| (&change.key, change))
        .collect();
    let clusters = outcomes.values().filter(|outcome| outcome.is(&kinds::CLUSTER));
    let planes: BTreeSet<Key> = clusters
        .filter_map(|cluster| reference::target(cluster, "/spec/controlPlaneRef"))
        .collect();
    let (mut pools, mut draining) = (Vec::new(), BTreeMap::new());
    for (key, outcome) in outcomes.iter().filter(|(key, _)| !halted.covers(key, plan)) {
        let cluster = plan.membership.clusters(key).first().map_or("", |cluster| &cluster.name);
        let mut pool_forecast = PoolForecast::new(key, cluster);
        let current = input.live.get(key).map(|current| &**current);
        pool_forecast.update_in_place = in_place(input, &changes, key, outcome);
        let is_affected = if key.kind.is_worker_pool() {
            workers(input, outcome, current, marks, &mut pool_forecast)
        } else if key.kind.is_control_plane() || planes.contains(key) {
            control_plane::forecast(input, outcome, changes.get(key).copied(), &mut pool_forecast)
        } else if key.kind == kinds::MACHINE_POOL
            || key.kind == kinds::CLUSTER && !outcome["spec"]["topology"].is_null()
        {
            opaque(outcomes, &changes, key, &mut pool_forecast)
        } else if key.kind == kinds::MACHINE && current.is_none() {
            (pool_forecast.create, pool_forecast.max_total) = (1, 1);
            true
        } else {
            false
        };
        if input.is_offline {
            bound_by_age(input, outcome, current, &mut pool_forecast);
        }
        if is_affected || pool_forecast.update_in_place > 0 {
            pool_forecast.causes = causes(input, outcomes, &changes, key);
            pool_forecast.drain = drain(input, outcome, &pool_forecast);
            if let Some(cluster) =
                plan.membership.clusters(key).first().filter(|_| !pool_forecast.removals.is_empty())
            {
                let shrinks =
                    pool_forecast.remove > pool_forecast.create && key.kind.is_worker_pool();
                let is_beside = input.record.dialect == Some(Dialect::Upstream);
                *draining.entry(cluster.clone()).or_default() |= shrinks && is_beside;
            }
            pools.push(pool_forecast);
        }
    }
    let postponed =
        plan.waiting.iter().filter(|waiting| matches!(waiting.reason, SyncWait::Successor(_)));
    for key in
        plan.deletions().map(|change| &change.key).chain(postponed.map(|waiting| &waiting.key))
    {
        pools.extend(emptied(input, key));
    }
    pools.sort_by(|one, other| {
        (&one.key.namespace, &one.cluster, &one.key).cmp(&(
            &other.key.namespace,
            &other.cluster,
            &other.key,
        ))
    });
    (plan.pools, plan.draining) = (pools, draining);
}

/// `rollout.after` replaces only what is older, and offline nothing tells a machine's age.
fn bound_by_age(
    input: PlanInput,
    outcome: &Object,
    current: Option<&Object>,
    pool_forecast: &mut PoolForecast,
) {
    let after = |pool: &Object| pool.time("/spec/rollout/after").filter(|time| *time <= input.now);
    let has_come_due = current.is_some_and(|current| after(outcome) > after(current));
    if has_come_due && pool_forecast.remove > 0 && pool_forecast.certainty == Certainty::Exact {
        pool_forecast.certainty = Certainty::AtMost;
        pool_forecast.notes.push("rollout.after spares machines that are newer".to_owned());
    }
}

/// The sets of a live pool. Offline, it has one that is whole and healthy.
pub fn sets(input: PlanInput, pool: &Object) -> Vec<Set> {
    let of = |set: &Object| Set::of(set, &input.live.children(&set.key(), &kinds::MACHINE));
    if input.is_offline {
        let set = Set::of(pool, &[]);
        let created = pool.time("/spec/rollout/after").filter(|after| *after <= input.now);
        vec![Set {
            machines: vec![
                Machine::default();
                set.replicas.min(crate::api::types::pool::MAX_REPLICAS) as usize
            ],
            sized_for: Some(set.replicas),
            created,
            ..set
        }]
    } else if pool.is(&kinds::MACHINE_SET) {
        vec![of(pool)]
    } else {
        input.live.children(&pool.key(), &kinds::MACHINE_SET).iter().map(|set| of(set)).collect()
    }
}

/// The pool as it will be once `outcome` is applied, with the machines that it has today.
pub fn pool(input: PlanInput, outcome: &Object, current: Option<&Object>) -> Option<Pool> {
    let mut sets = current.map(|current| sets(input, current)).unwrap_or_default();
    if outcome.is(&kinds::MACHINE_SET) {
        sets.iter_mut().for_each(|set| set.replicas = outcome.count("/spec/replicas").unwrap_or(1));
    }
    let mut pool = Pool::of(outcome, sets, input.record.dialect.unwrap_or_default()).ok()?;
    outcome
        .cluster()
        .and_then(|cluster| input.live.surveys.get(&cluster))
        .into_iter()
        .for_each(|survey| pool.weigh(survey));
    (pool.replicas <= crate::api::types::pool::MAX_REPLICAS).then_some(pool)
}

fn workers(
    input: PlanInput,
    outcome: &Object,
    current: Option<&Object>,
    marks: &Marks,
    pool_forecast: &mut PoolForecast,
) -> bool {
    let is_retargeted =
        current.is_some_and(|current| Triggers::of(current) != Triggers::of(outcome));
    let is_changed = is_retargeted
        || current.is_none_or(|current| current["spec"]["replicas"] != outcome["spec"]["replicas"]);
    let rolls = is_retargeted
        && outcome.is(&kinds::MACHINE_DEPLOYMENT)
        && Strategy::of(outcome) != Ok(Strategy::OnDelete);
    if rolls && current.is_some_and(|current| is_size_unknown(input, current)) {
        pool_forecast.certainty = Certainty::Unknown;
        pool_forecast
            .notes
            .push("all its machines are replaced, and Git does not say how many it has".to_owned());
        return true;
    }
    let Some(mut pool) =
        pool(input, outcome, current).filter(|pool| is_changed || !pool.sets.is_empty())
    else {
        return false;
    };
    let mark = |name: &str| marks.get(&kinds::MACHINE.key(outcome.namespace(), name));
    for machine in pool.sets.iter_mut().flat_map(|set| &mut set.machines) {
        machine.marked = mark(&machine.name).map_or(machine.marked, Option::is_some);
    }
    let before = pool.clone();
    let keeps_outdated = pool.strategy == Strategy::OnDelete || outcome.is(&kinds::MACHINE_SET);
    let existing = pool.total();
    let forecast = step_to_the_end(pool, input.now);
    (pool_forecast.create, pool_forecast.remove) =
        (forecast.create, forecast.removals.len() as u32);
    (pool_forecast.min_available, pool_forecast.max_total) =
        (forecast.min_available, forecast.max_total);
    pool_forecast.left_behind = match outcome.is(&kinds::MACHINE_SET) && is_retargeted {
        true => existing.saturating_sub(pool_forecast.remove),
        false => forecast.left_behind,
    };
    let named = forecast.removals.into_iter().filter(|(name, _)| !name.is_empty());
    let removal = |(machine, reason): (String, Reason)| {
        let reason =
            Reason { rank: mark(&machine).copied().flatten().unwrap_or(reason.rank), ..reason };
        Removal { machine, reason: reason.to_string() }
    };
    (pool_forecast.removals, pool_forecast.course) =
        (named.map(removal).collect(), forecast.course);
    caveats(outcome, &before, pool_forecast);
    let version = |pool: &Object| pool.text("/spec/template/spec/version").map(str::to_owned);
    if let Some(new) = version(outcome)
        .filter(|new| current.is_some_and(|current| version(current).as_ref() != Some(new)))
        && pool_forecast.left_behind > 0
    {
        pool_forecast
            .notes
            .push(format!("the upgrade to Kubernetes {new} will not reach the existing machines"));
    }
    if let Some(stall) = forecast.stall.filter(|_| !keeps_outdated) {
        pool_forecast.notes.push(format!("the rollout stops short: {stall}"));
    }
    if outcome
        .cluster()
        .and_then(|cluster| input.desired.get(&cluster))
        .is_some_and(|cluster| cluster.flag("/spec/paused"))
    {
        pool_forecast
            .notes
            .push("nothing happens until the Cluster is no longer paused".to_owned());
    }
    pool_forecast.create + pool_forecast.remove + pool_forecast.left_behind > 0
}

/// Offline, where the count is the autoscaler's or a person's.
fn is_size_unknown(input: PlanInput, pool: &Object) -> bool {
    input.is_offline && pool.kind().is_worker_pool() && Admitted::of(pool).replicas.is_none()
}

fn caveats(outcome: &Object, pool: &Pool, pool_forecast: &mut PoolForecast) {
    let is_going = |machine: &&Machine| {
        machine.deleting || pool_forecast.removals.iter().any(|it| it.machine == machine.name)
    };
    let (going, staying): (Vec<&Machine>, Vec<&Machine>) = pool.machines().partition(is_going);
    if annotated_order(outcome) == Some(Some(Order::LeastLoaded))
        && !pool_forecast.removals.is_empty()
        && !staying.is_empty()
    {
        pool_forecast.certainty = Certainty::AtMost;
        pool_forecast
            .notes
            .push("which machines go depends on their Pods at that moment".to_owned());
    }
    let domains = |machines: &[&Machine]| {
        machines.iter().filter_map(|machine| machine.domain.clone()).collect::<BTreeSet<String>>()
    };
    if pool_forecast.create == 0 && !staying.is_empty() {
        let (going, staying) = (domains(&going), domains(&staying));
        pool_forecast.notes.extend(
            going
                .difference(&staying)
                .map(|domain| format!("no machine is left in the failure domain {domain}")),
        );
    }
    if autoscaler_range(outcome).is_some() && pool_forecast.create + pool_forecast.remove > 0 {
        pool_forecast.notes.push("the autoscaler may change these counts".to_owned());
    }
}

fn drain(input: PlanInput, pool: &Object, pool_forecast: &PoolForecast) -> Option<Drain> {
    let mut drain = None;
    for removal in &pool_forecast.removals {
        let machine = input.live.get(&kinds::MACHINE.key(pool.namespace(), &removal.machine))?;
        let (survey, drain) = (
            input.live.surveys.get(&machine.cluster()?)?,
            drain.get_or_insert_with(Drain::default),
        );
        let occupancy = machine.text("/status/nodeRef/name").and_then(|node| survey.get(node));
        if let Some(occupancy) =
            occupancy.filter(|_| machine.annotation(names::EXCLUDE_DRAIN).is_none())
        {
            drain.pods += occupancy.evictions;
            drain.blocking_budgets.extend(occupancy.blockers.iter().map(Key::path));
        }
    }
    drain
}

/// The changed fields of a pool and of its templates, without the references that only follow from
/// those.
fn causes(
    input: PlanInput,
    outcomes: &Outcomes,
    changes: &BTreeMap<&Key, &Change>,
    key: &Key,
) -> Vec<Trigger> {
    const MOST: usize = 8;
    let (mut pending, mut causes, mut seen) = (vec![key.clone()], Vec::new(), BTreeSet::new());
    while let Some(next) = pending.pop() {
        let mut templates = outcomes
            .get(&next)
            .filter(|_| seen.insert(next.clone()))
            .map(references)
            .unwrap_or_default()
            .to_vec();
        templates.retain(|reference| {
            reference.role == Role::Template && changes.contains_key(&reference.target)
        });
        pending.extend(templates.iter().map(|reference| reference.target.clone()));
        let Some((change, manifest)) = changes
            .get(&next)
            .and_then(|change| Some((change, input.desired.manifests.get(&change.declared)?)))
        else {
            continue;
        };
        let own = change.fields.iter().map(|field| &field.pointer);
        let own = own.filter(|at| {
            at.starts_with("/spec") && !templates.iter().any(|reference| reference.pointer == **at)
        });
        let trigger = |at: &String| Trigger {
            kind: next.kind.name.to_string(),
            field: dotted(at),
            place: Some(manifest.origin.place(at)),
        };
        causes.extend(own.take(MOST).map(trigger));
    }
    causes
}

fn in_place(
    input: PlanInput,
    changes: &BTreeMap<&Key, &Change>,
    key: &Key,
    outcome: &Object,
) -> u32 {
    if !key.kind.is_pool() {
        return 0;
    }
    if !input.is_offline {
        let machines = input.live.machines(key);
        let is_patched = |machine: &&std::sync::Arc<Object>| {
            references(machine).iter().any(|part| {
                changes.get(&part.target).is_some_and(|change| change.cause == Cause::InPlace)
            })
        };
        return machines.iter().filter(is_patched).count() as u32;
    }
    let keeps_outdated = Strategy::of(outcome) == Ok(Strategy::OnDelete);
    let templates = references(outcome).iter().filter_map(|used| changes.get(&used.target));
    let mut reaching = templates.filter(|change| change.action == Action::Update || keeps_outdated);
    let is_reached = reaching.any(|change| {
        let pointers = input.desired.config.in_place(&change.key.kind);
        change
            .fields
            .iter()
            .any(|field| pointers.iter().any(|pointer| field.pointer.starts_with(pointer)))
    });
    let size = |pool: &Object| pool.count("/spec/replicas").unwrap_or(1);
    input.live.get(key).filter(|_| is_reached).map_or(0, |current| size(current).min(size(outcome)))
}

/// For objects whose controllers Remuda cannot step: any change to them, or to what they are made
/// from.
fn opaque(
    outcomes: &Outcomes,
    changes: &BTreeMap<&Key, &Change>,
    key: &Key,
    pool_forecast: &mut PoolForecast,
) -> bool {
    let (mut pending, mut seen) = (vec![key.clone()], BTreeSet::new());
    while let Some(next) = pending.pop() {
        let touches_spec = |change: &&&Change| {
            change.action != Action::Update
                || change.fields.iter().any(|field| field.pointer.starts_with("/spec"))
        };
        if let Some(change) = changes.get(&next).filter(touches_spec) {
            pool_forecast.certainty = Certainty::Unknown;
            pool_forecast.notes.push(format!(
                "{} changes, and Remuda cannot tell what its controller will replace",
                change.declared
            ));
            return true;
        }
        let parts = outcomes
            .get(&next)
            .filter(|_| seen.insert(next.clone()))
            .into_iter()
            .flat_map(references);
        pending
            .extend(parts.filter(|part| part.role != Role::Loose).map(|part| part.target.clone()));
    }
    false
}

/// The pools that lose every machine when `key` is deleted.
fn emptied(input: PlanInput, key: &Key) -> Vec<PoolForecast> {
    let Some(object) = input.live.get(key) else { return Vec::new() };
    let mut pools: BTreeSet<Key> = BTreeSet::from([key.clone()]);
    if key.kind == kinds::CLUSTER {
        let is_top = |member: &&std::sync::Arc<Object>| {
            member.controller().is_none_or(|parent| !parent.kind.is_pool())
        };
        pools.extend(input.live.members(key).filter(is_top).map(|member| member.key()));
        pools.extend(reference::target(object, "/spec/controlPlaneRef"));
    }
    let cluster = object.cluster().map(|cluster| cluster.name).unwrap_or_default();
    let reason = format!("its {} is deleted", key.kind.name);
    let pool_forecast = |key: &Key| {
        let pool = input.live.get(key)?;
        let is_uncounted =
            input.is_offline && !pool["spec"]["topology"].is_null() || is_size_unknown(input, pool);
        let machines =
            if key.kind == kinds::MACHINE { vec![pool.clone()] } else { input.live.machines(key) };
        let staying = machines.iter().filter(|machine| !machine.is_terminating());
        let mut pool_forecast = PoolForecast::new(key, &cluster);
        pool_forecast.removals = staying
            .map(|machine| Removal { machine: machine.name().to_owned(), reason: reason.clone() })
            .collect();
        (pool_forecast.remove, pool_forecast.max_total) =
            (pool_forecast.removals.len() as u32, machines.len() as u32);
        if key.kind.is_pool()
            && !is_uncounted
            && (input.is_offline || key.kind == kinds::MACHINE_POOL && machines.is_empty())
        {
            pool_forecast.remove =
                pool.count("/spec/replicas").unwrap_or(u32::from(key.kind.is_worker_pool()));
            pool_forecast.max_total = pool_forecast.remove;
        }
        if is_uncounted {
            pool_forecast.certainty = Certainty::Unknown;
            pool_forecast.notes.push("all its machines are removed".to_owned());
        }
        (pool_forecast.remove > 0 || is_uncounted).then_some(pool_forecast)
    };
    pools.iter().filter_map(pool_forecast).collect()
}
