//! Pools whose controllers Remuda cannot step. Only their own word tells whether they roll, and
//! what a change does to them is unknown.

use std::collections::BTreeSet;

use super::{Motion, PlannedPool, triggers};
use crate::api::contract;
use crate::api::view::{ControlPlaneView, PoolView};
use crate::object::Object;
use crate::object::condition::{ROLLING_OUT, TOPOLOGY_RECONCILED, UP_TO_DATE};
use crate::object::reference::{Role, references};
use crate::plan::forecast::{Changes, Context};
use crate::plan::{Action, Certainty, PlanInput, PoolForecast, SyncWait};

pub fn reported_motion(input: PlanInput, current: &Object, outcome: &Object) -> Motion {
    let view = PoolView(current);
    let is_behind =
        view.up_to_date_replicas().is_some_and(|it| Some(it) < view.reported_replicas());
    let has_started = input.world.observed(current.identity()).is_none_or(Object::has_status);

    Motion {
        is_rolling: is_behind
            || current.is_unobserved()
            || current.is_true(ROLLING_OUT)
            || current.is_false(TOPOLOGY_RECONCILED),
        would_roll: has_started && triggers(current) != triggers(outcome),
    }
}

pub fn control_plane_motion(input: PlanInput, current: &Object, outcome: &Object) -> Motion {
    if !input.world.observed(current.identity()).is_none_or(contract::is_initialized) {
        return Motion::default();
    }

    let machines = input.live.machines(current.identity());
    Motion {
        is_rolling: contract::is_upgrading(current)
            || machines.iter().any(|machine| machine.is_false(UP_TO_DATE)),
        would_roll: triggers(current) != triggers(outcome),
    }
}

pub fn forecast_control_plane(
    pool: &PlannedPool,
    changes: &Changes,
    mut forecast: PoolForecast,
) -> PoolForecast {
    let has_machines = !ControlPlaneView(pool.outcome).is_hosted();
    if pool.is_edited(changes) && has_machines || forecast.update_in_place > 0 {
        let note = "Remuda cannot tell what this kind's controller will create or replace";
        forecast.doubt(Certainty::Unknown, note);
    }
    forecast
}

/// Any change to the pool counts, or to what it is made from.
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
