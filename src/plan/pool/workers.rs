//! MachineDeployments and MachineSets, whose reconcilers' steps Remuda can take itself.

use std::collections::BTreeSet;

use super::{Motion, PlannedPool, PoolKind};
use crate::api::types::pool::{MAX_REPLICAS, Order};
use crate::api::view::{ClusterView, PoolView};
use crate::fleet::rollout::{self, RolloutStep};
use crate::fleet::scale::Reason;
use crate::fleet::victims::annotated_order;
use crate::fleet::{self, Dialect, Machine, Pool, Strategy, Triggers};
use crate::object::{Object, kinds};
use crate::plan::forecast::victim_marks::Marks;
use crate::plan::world::Census;
use crate::plan::{Certainty, PlanInput, PoolForecast, Removal, SyncWait};

/// The pool as it will be once `outcome` is applied, with the machines that it has today.
pub fn model(input: PlanInput, outcome: &Object, current: Option<&Object>) -> Option<Pool> {
    let mut sets = current.map(|current| input.world.sets(current, input.now)).unwrap_or_default();
    if outcome.is(&kinds::MACHINE_SET) {
        for set in &mut sets {
            set.replicas = PoolView(outcome).replicas();
        }
    }

    let mut pool = Pool::of(outcome, sets, input.dialect()).ok()?;
    if let Some(survey) = outcome.cluster().and_then(|cluster| input.live.surveys.get(&cluster)) {
        pool.weigh(survey);
    }
    Some(pool).filter(|pool| pool.replicas <= MAX_REPLICAS)
}

pub fn motion(input: PlanInput, current: &Object, outcome: &Object) -> Motion {
    let replacing = |state: &Object| {
        model(input, state, Some(current)).filter(|pool| pool.strategy != Strategy::OnDelete)
    };
    let has_outdated = |pool: &Pool| {
        let up_to_date = pool.current(input.now).map_or(0, |index| pool.sets[index].actual());
        pool.total() > up_to_date
    };
    let is_finishing = |pool: &Pool| pool.sets.len() > 1 && pool.available() < pool.replicas;
    // A pause is how people stop a bad change, so a rollout that has begun keeps its turn.
    let is_rolling = |pool: Pool| {
        if pool.paused {
            pool.current(input.now).is_some() && has_outdated(&pool)
        } else {
            has_outdated(&pool) || is_finishing(&pool)
        }
    };

    Motion {
        is_rolling: replacing(current).is_some_and(is_rolling),
        would_roll: replacing(outcome).is_some_and(|it| !it.paused && has_outdated(&it)),
    }
}

pub fn forecast(
    input: PlanInput,
    planned: &PlannedPool,
    marks: &Marks,
    mut forecast: PoolForecast,
) -> PoolForecast {
    let PlannedPool { current, outcome, kind, .. } = *planned;
    let is_retargeted = current.is_some_and(|it| Triggers::of(it) != Triggers::of(outcome));
    let is_resized = current
        .is_none_or(|it| PoolView(it).stated_replicas() != PoolView(outcome).stated_replicas());
    let keeps_outdated = kind == PoolKind::Set || Strategy::of(outcome) == Ok(Strategy::OnDelete);

    if is_retargeted
        && !keeps_outdated
        && current.is_some_and(|it| matches!(input.world.census(it), Census::Unknown))
    {
        let note = "all its machines are replaced, and Git does not say how many it has";
        forecast.doubt(Certainty::Unknown, note);
        return forecast;
    }

    let Some(mut pool) = model(input, outcome, current) else { return forecast };
    if pool.sets.is_empty() && !is_retargeted && !is_resized && !planned.is_released(input) {
        return forecast;
    }
    let mark = |name: &str| marks.get(&kinds::MACHINE.key(outcome.namespace(), name));
    for machine in pool.sets.iter_mut().flat_map(|set| &mut set.machines) {
        machine.marked = mark(&machine.name).map_or(machine.marked, Option::is_some);
    }

    let course = fleet::forecast::forecast(pool.clone(), input.now);
    forecast.create = course.create;
    forecast.remove = course.removals.len() as u32;
    forecast.min_available = course.min_available;
    forecast.max_total = course.max_total;
    forecast.course = course.course;
    forecast.left_behind = if kind == PoolKind::Set && is_retargeted {
        pool.total().saturating_sub(forecast.remove)
    } else {
        course.left_behind
    };
    for (machine, reason) in course.removals {
        if !machine.is_empty() {
            // Upstream sees only a mark. The reader wants to know why Remuda made it.
            let rank = mark(&machine).copied().flatten().unwrap_or(reason.rank);
            forecast
                .removals
                .push(Removal { machine, reason: Reason { rank, ..reason }.to_string() });
        }
    }

    let mut forecast = with_caveats(planned, &pool, forecast);
    if let Some(stall) = course.stall
        && !keeps_outdated
    {
        forecast.notes.push(format!("the rollout stops short: {stall}"));
    }
    let cluster = outcome.cluster().and_then(|cluster| input.desired.get(&cluster));
    if cluster.is_some_and(|cluster| ClusterView(cluster).is_paused()) {
        forecast.notes.push("nothing happens until the Cluster is no longer paused".to_owned());
    }
    forecast
}

/// `pool` is as the forecast began.
fn with_caveats(planned: &PlannedPool, pool: &Pool, mut forecast: PoolForecast) -> PoolForecast {
    let outcome = PoolView(planned.outcome);
    let is_going = |machine: &&Machine| {
        machine.deleting || forecast.removals.iter().any(|it| it.machine == machine.name)
    };
    let (going, staying): (Vec<&Machine>, Vec<&Machine>) = pool.machines().partition(is_going);

    let goes_by_load = annotated_order(planned.outcome) == Some(Some(Order::LeastLoaded));
    if goes_by_load && !forecast.removals.is_empty() && !staying.is_empty() {
        forecast.doubt(Certainty::AtMost, "which machines go depends on their Pods at that moment");
    }

    // Upstream shares a new count out among a paused pool's sets, where Remuda waits.
    let sized: Vec<u32> = pool.sets.iter().map(|set| set.replicas).filter(|it| *it > 0).collect();
    if pool.paused && pool.policy.dialect == Dialect::Upstream && sized.len() > 1 {
        let is_resized = planned.current.is_some_and(|it| PoolView(it).replicas() != pool.replicas);
        if is_resized {
            let size: u32 = sized.iter().sum();
            forecast.remove = forecast.remove.max(size.saturating_sub(pool.replicas));
            forecast.create = forecast.create.max(pool.ceiling().saturating_sub(size));
            forecast.min_available = pool.available().saturating_sub(forecast.remove);
            forecast.max_total = pool.total() + forecast.create;
            forecast.doubt(Certainty::AtMost, "upstream scales all the sets of a paused pool");
        }
    }

    if forecast.create == 0 && !staying.is_empty() {
        for domain in domains(&going).difference(&domains(&staying)) {
            forecast.notes.push(format!("no machine is left in the failure domain {domain}"));
        }
    }

    if outcome.autoscaler_range().is_some() && forecast.create + forecast.remove > 0 {
        forecast.notes.push("the autoscaler may change these counts".to_owned());
    }

    if let Some(new) = outcome.machine_version()
        && planned.current.is_some_and(|it| PoolView(it).machine_version() != Some(new))
        && forecast.left_behind > 0
    {
        let note = format!("the upgrade to Kubernetes {new} will not reach the existing machines");
        forecast.notes.push(note);
    }
    forecast
}

fn domains<'a>(machines: &[&'a Machine]) -> BTreeSet<&'a str> {
    machines.iter().filter_map(|machine| machine.domain.as_deref()).collect()
}

pub fn progress(input: PlanInput, live: &Object) -> Option<SyncWait> {
    let view = PoolView(live);
    let mut sets = input.world.sets(live, input.now);
    let is_resizing = sets.iter().any(|set| set.count(|machine| !machine.deleting) > set.replicas);

    // The size for which a set was last scaled is the reconciler's note to itself, and not worth
    // waiting for.
    for set in &mut sets {
        set.sized_for = Some(view.replicas());
    }
    let pool = Pool::of(live, sets, input.dialect()).ok()?;

    // Whoever looks after `sync --wait` should find the counters up to date.
    let is_counted = [view.reported_replicas(), view.available_replicas()]
        .iter()
        .all(|count| count.unwrap_or_default() == pool.replicas);

    match rollout::step(&pool, input.now) {
        RolloutStep::Wait(wait) if !is_resizing => Some(SyncWait::Rollout(wait)),
        RolloutStep::Done if !is_resizing && !live.is_unobserved() && is_counted => None,
        _ => Some(SyncWait::Reconciler),
    }
}
