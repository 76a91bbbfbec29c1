//! Pools whose controllers Remuda cannot step: MachinePools, and other providers' control planes.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use super::providers::Effect;
use super::{Motion, PlannedPool, PoolKind, triggers};
use crate::api::contract;
use crate::api::view::{ControlPlaneView, PoolView};
use crate::object::condition::{ROLLING_OUT, TOPOLOGY_RECONCILED, UP_TO_DATE};
use crate::object::reference::{Role, references};
use crate::object::{Json, Object};
use crate::plan::forecast::Context;
use crate::plan::records::ledger::{Ledger, Turn};
use crate::plan::world::Census;
use crate::plan::{Action, Certainty, PlanInput, PoolForecast, Removal, SyncWait, topology};

/// Where nothing shows that a rollout is over, it is once no machine has come for this long.
pub const QUIET_TIME: SignedDuration = SignedDuration::from_mins(15);

pub fn reported_motion(input: PlanInput, current: &Object, pool: &PlannedPool) -> Motion {
    let view = PoolView(current);
    let is_behind =
        view.up_to_date_replicas().is_some_and(|it| Some(it) < view.reported_replicas());
    let has_started = input.world.observed(current.identity()).is_none_or(Object::has_status);

    Motion {
        is_rolling: is_behind
            || current.is_unobserved()
            || current.is_true(ROLLING_OUT)
            || current.is_false(TOPOLOGY_RECONCILED),
        would_roll: has_started && would_roll(current, pool),
    }
}

pub fn control_plane_motion(input: PlanInput, current: &Object, pool: &PlannedPool) -> Motion {
    if !input.world.observed(current.identity()).is_none_or(contract::is_initialized) {
        return Motion::default();
    }

    let machines = input.live.machines(current.identity());
    Motion {
        is_rolling: contract::is_upgrading(current)
            || machines.iter().any(|machine| machine.is_false(UP_TO_DATE)),
        would_roll: would_roll(current, pool),
    }
}

/// An upgrade that replaces nothing still disturbs the cluster.
fn would_roll(current: &Object, pool: &PlannedPool) -> bool {
    if pool.kind == PoolKind::Topology {
        return !topology::differs_in_sizes_alone(current, pool.outcome);
    }
    triggers(current) != triggers(pool.outcome) || !pool.risky_edits().is_empty()
}

/// Whether a pool that got its turn may still be replacing machines, whatever its status says.
pub fn keeps_its_turn(input: PlanInput, pool: &Object) -> bool {
    let Some(&Turn { start, quiet }) =
        input.record.ledger.turns.get(&Ledger::turn_entry(pool.identity()))
    else {
        return false;
    };
    let machines = input.live.machines(pool.identity());
    let births = || machines.iter().filter_map(|machine| machine.created());

    let is_renewed = !machines.is_empty()
        && births().all(|birth| birth.as_second() >= start.as_second())
        && machines.iter().all(|machine| crate::fleet::Machine::of(machine).is_available());
    !is_renewed && input.now.duration_since(births().fold(start, Ord::max)) < quiet
}

pub fn forecast_control_plane(
    input: PlanInput,
    pool: &PlannedPool,
    mut forecast: PoolForecast,
) -> PoolForecast {
    if pool.has_machines() {
        return forecast_by_provider(input, pool, forecast);
    }
    if pool.is_edited() && !ControlPlaneView(pool.outcome).is_hosted() {
        let note = "Remuda cannot tell what this kind's controller will create or replace";
        forecast.doubt(Certainty::Unknown, note);
    }
    forecast
}

/// Scaling, and what the provider is known to do about the edits. Those that it may act on are
/// added later, as a bound.
pub fn forecast_by_provider(
    input: PlanInput,
    pool: &PlannedPool,
    mut forecast: PoolForecast,
) -> PoolForecast {
    let from = pool.current.map_or(0, |current| PoolView(current).replicas());
    let to = PoolView(pool.outcome).replicas();
    let effect = pool.edits().iter().map(|edit| edit.effect).max().unwrap_or(Effect::Harmless);
    let is_uncounted = |current: &Object| matches!(input.world.census(current), Census::Unknown);
    if effect >= Effect::MayReplace && pool.current.is_some_and(is_uncounted) {
        let note = "all its machines may be replaced, and Git does not say how many it has";
        forecast.doubt(Certainty::Unknown, note);
        return forecast;
    }

    let kept = if effect == Effect::Replaces { 0 } else { from.min(to) };
    forecast.create = to - kept;
    forecast.remove = from - kept;
    // Each provider has its own pace.
    forecast.min_available = kept;
    forecast.max_total = from.saturating_add(forecast.create);
    if effect == Effect::NewMachines {
        forecast.left_behind = kept;
        forecast.notes.push("its provider gives the edit only to new machines".to_owned());
    }

    if let Some(current) = pool.current.filter(|_| forecast.remove > 0) {
        let names = members(input, current);
        if kept == 0 {
            let reason = if to == 0 { "scaled down" } else { "outdated" };
            let removal = |machine: String| Removal { machine, reason: reason.to_owned() };
            forecast.removals = names.into_iter().map(removal).collect();
        } else {
            forecast.notes.push("its provider picks the machines that go".to_owned());
        }
    }
    forecast
}

/// The names of its Machines or, where its provider makes none, of its Nodes.
fn members(input: PlanInput, pool: &Object) -> Vec<String> {
    let machines = input.live.machines(pool.identity());
    if machines.is_empty() {
        let nodes = pool.items("/status/nodeRefs").iter().filter_map(|node| node.text("/name"));
        return nodes.map(str::to_owned).collect();
    }
    let staying = machines.iter().filter(|machine| !machine.is_terminating());
    staying.map(|machine| machine.name().to_owned()).collect()
}

/// For a Cluster whose class cannot be rendered. Any change to it counts, or to what it is made from.
pub fn forecast(pool: &PlannedPool, context: &Context, mut forecast: PoolForecast) -> PoolForecast {
    let mut pending = vec![pool.key()];
    let mut seen = BTreeSet::new();

    while let Some(key) = pending.pop() {
        if let Some(change) = context.changes.get(key)
            && (change.action != Action::Update || change.touches("/spec"))
        {
            let note = format!(
                "{} changes, and Remuda cannot tell what its controller will replace",
                change.declared
            );
            forecast.doubt(Certainty::Unknown, note);
            break;
        }
        if let Some(outcome) = context.predictions.outcome(key)
            && seen.insert(key)
        {
            let parts = references(outcome).iter().filter(|part| part.role != Role::Loose);
            pending.extend(parts.map(|part| &part.target));
        }
    }
    forecast
}

pub fn control_plane_progress(live: &Object) -> Option<SyncWait> {
    let view = PoolView(live);
    let counters = [
        view.reported_replicas(),
        view.ready_replicas(),
        view.up_to_date_replicas(),
        view.updated_replicas(),
    ];
    let is_resizing = view
        .stated_replicas()
        .is_some_and(|wanted| counters.into_iter().flatten().any(|count| count != wanted));

    if !contract::is_initialized(live) {
        Some(SyncWait::Provisioning)
    } else if live.is_unobserved() {
        Some(SyncWait::Reconciler)
    } else if contract::is_upgrading(live) || is_resizing {
        Some(SyncWait::Upgrade)
    } else {
        None
    }
}
