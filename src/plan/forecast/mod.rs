//! What a plan does to machines, found by stepping the functions in `fleet` that the reconcilers
//! act on.
//!
//! It shows the eventual outcome, pools that wait their turn included.
//! Only `victim_marks` adds writes. The rest describes.

mod add_ons;
mod appliers;
pub mod baseline;
pub mod causes;
pub mod deletions;
mod dns;
mod host_shortage;
pub mod later;
pub mod model;
mod progress;
mod unknowns;
pub mod victim_marks;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::draft::{Draft, Predictions};
use super::finish::Finished;
use super::guards::halt::Halted;
use super::pool::{PlannedPool, PoolKind};
use super::remarks::Remarks;
use super::revision::bootstrap_inputs;
use super::topology::{self, Classes, Patched};
use super::unit::Unit;
use super::{
    Action, Cause, Certainty, Change, Drain, FEWEST_UNITS_FOR_A_CORE, PlanInput, PoolForecast,
};
use crate::api::view::{ClusterView, MachineView};
use crate::fleet::Dialect;
use crate::object::{Key, Object, kinds, names};
use crate::text::Problem;

/// Every change that is made now or in its turn, by the live name of its object.
pub type Changes<'a> = BTreeMap<&'a Key, &'a Change>;

/// A pool may be made from templates that are another unit's.
pub struct Context<'a> {
    pub changes: Changes<'a>,
    pub predictions: &'a Predictions<'a>,
    /// The MachineHealthChecks that are new or edited, as they will be.
    health_checks: Vec<&'a Object>,
    /// The objects whose changes wait for their turn.
    queued: BTreeSet<&'a Key>,
    halted: &'a Halted<'a>,
}

#[derive(Default)]
pub struct FleetForecast {
    pub pools: Vec<PoolForecast>,
    /// The Clusters that lose machines, and whether what runs in them decides which.
    pub draining: BTreeMap<Key, bool>,
    /// The edited Clusters whose topologies render the same objects as before.
    pub unchanged: Vec<Key>,
    pub patched: Vec<Patched>,
    pub remarks: Remarks,
}

/// `finished` is in the order of `drafts`.
pub fn forecast(
    input: PlanInput,
    drafts: &[Draft],
    finished: &[Finished],
    halted: &Halted,
    predictions: &Predictions,
    classes: &Classes,
) -> FleetForecast {
    // A pool that waits has two changes, and the deferred one counts.
    let eventual = finished.iter().flat_map(|unit| {
        let later = unit.deferred.iter().filter(|it| !unit.refused.contains_key(&it.key));
        unit.changes.iter().chain(later)
    });
    let changes: Changes = eventual
        .filter(|change| change.cause != Cause::Expedite)
        .map(|change| (&change.key, change))
        .collect();

    let checks = changes.values().filter(|change| {
        change.key.kind == kinds::HEALTH_CHECK
            && (change.action == Action::Create || change.touches("/spec"))
    });
    let health_checks = checks.filter_map(|change| predictions.outcome(&change.key)).collect();
    let queued = finished.iter().flat_map(|unit| &unit.deferred).map(|it| &it.key).collect();
    let context = Context { changes, predictions, health_checks, queued, halted };

    let units: Vec<FleetForecast> = drafts
        .par_iter()
        .zip(finished)
        .with_min_len(FEWEST_UNITS_FOR_A_CORE)
        .map(|(draft, finished)| of_unit(input, draft, finished, &context))
        .collect();

    let (pools, remarks) = topology::forecast::of_outsiders(input, classes, &context);
    let mut fleet = FleetForecast { pools, remarks, ..FleetForecast::default() };
    for unit in units {
        fleet.pools.extend(unit.pools);
        fleet.draining.extend(unit.draining);
        fleet.unchanged.extend(unit.unchanged);
        fleet.patched.extend(unit.patched);
        fleet.remarks = fleet.remarks.and(unit.remarks);
    }
    fleet
        .pools
        .sort_by_cached_key(|it| (it.key.namespace.clone(), it.cluster.clone(), it.key.clone()));

    // Clusters draw on the same hosts.
    let shortages = host_shortage::warnings(input, &fleet.pools, predictions);
    FleetForecast { remarks: fleet.remarks.and(Remarks::warnings(shortages)), ..fleet }
}

fn of_unit(
    input: PlanInput,
    draft: &Draft,
    finished: &Finished,
    context: &Context,
) -> FleetForecast {
    let unit = &draft.unit;
    let outlook =
        draft.outlook.as_deref().filter(|it| !context.halted.covers(it.cluster.identity()));
    let mut pools = Vec::new();
    for (key, outcome) in &draft.diff.outcomes {
        let outcome = finished.refused.get(key).unwrap_or(outcome);
        let Some(kind) = pool_kind(unit, outcome, context.predictions) else { continue };
        if context.halted.covers(key) || kind == PoolKind::Topology && outlook.is_some() {
            continue;
        }

        let cluster = unit.membership.clusters(key).first();
        let pool =
            PlannedPool::new(input, kind, outcome, cluster, |key| context.predictions.outcome(key));
        let forecast = pool.forecast(input, context, &finished.marks);
        if forecast.may_touch_machines() {
            pools.push(PoolForecast { causes: causes::of(input, key, context), ..forecast });
        }
    }
    pools.extend(outlook.iter().flat_map(|it| topology::forecast::pools(input, it, context)));

    let mut draining = BTreeMap::new();
    for forecast in pools.iter_mut().filter(|forecast| !forecast.removals.is_empty()) {
        forecast.drain = drain(input, forecast);
        if let Some(cluster) = unit.cluster() {
            let shrinks = forecast.key.kind.is_worker_pool() && forecast.remove > forecast.create;
            let needs_marks = shrinks && input.dialect() == Dialect::Upstream;
            *draining.entry(cluster.clone()).or_default() |= needs_marks;
        }
    }
    pools.extend(deletions::forecast(input, finished));
    pools.extend(appliers::forecast(input, draft, context));

    let remarks = Remarks::from_iter([
        Remarks::warnings(bootstrap_inputs::old_content(input, unit, &context.changes)),
        Remarks::warnings(add_ons::warnings(input, unit, &context.changes)),
        Remarks::warnings(pools.iter().filter_map(outage)),
        Remarks::warnings(dns::warnings(input, &draft.diff.outcomes)),
        Remarks::waiting(progress::observe(input, unit, context.halted)),
        Remarks::waiting(outlook.iter().flat_map(|it| progress::of_topology(input, it))),
        Remarks::warnings(outlook.and_then(topology::forecast::infrastructure_edit)),
    ]);
    let unchanged =
        outlook.iter().filter(|it| it.renders_the_same()).map(|it| it.cluster.key()).collect();
    let patched = outlook.map(|it| it.patched()).unwrap_or_default();
    FleetForecast { pools, draining, unchanged, patched, remarks }
}

fn outage(pool: &PoolForecast) -> Option<Problem> {
    let serves_now = pool.course.first().is_some_and(|(_, available)| *available > 0);
    let message = "it may have no available machine while it rolls; lower maxUnavailable, or allow \
                   a surge";
    let is_at_risk = serves_now && pool.create > 0 && pool.min_available == 0;
    let is_exact = pool.certainty == Certainty::Exact;
    if is_at_risk && is_exact { Some(Problem::about(&pool.key, message)) } else { None }
}

/// Whatever a Cluster names as its control plane is one.
fn pool_kind(unit: &Unit, object: &Object, predictions: &Predictions) -> Option<PoolKind> {
    let names_it =
        |cluster: &Object| ClusterView(cluster).control_plane().as_ref() == Some(object.identity());
    let clusters = unit.membership.clusters(object.identity());

    match PoolKind::of(object) {
        None if clusters.iter().filter_map(|key| predictions.outcome(key)).any(names_it) => {
            Some(PoolKind::ForeignControlPlane)
        }
        known => known,
    }
}

/// `None` unless machines are named, and their cluster has been asked what runs on them.
fn drain(input: PlanInput, forecast: &PoolForecast) -> Option<Drain> {
    if forecast.removals.is_empty() {
        return None;
    }

    let mut drain = Drain::default();
    for removal in &forecast.removals {
        let key = kinds::MACHINE.key(&forecast.key.namespace, &removal.machine);
        let machine = input.live.get(&key)?;
        let survey = input.live.surveys.get(&machine.cluster()?)?;

        if let Some(occupancy) = MachineView(machine).node_name().and_then(|it| survey.get(it))
            && machine.annotation(names::EXCLUDE_DRAIN).is_none()
        {
            drain.pods += occupancy.evictions;
            drain.blocking_budgets.extend(occupancy.blockers.iter().map(Key::path));
        }
    }
    Some(drain)
}
