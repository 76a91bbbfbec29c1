//! A pool's machines, and which of them go next by the reconcilers' own functions.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::cluster::{Context, masked_summary};
use crate::api::types::pool::MAX_REPLICAS;
use crate::api::view::{MachineView, PoolView};
use crate::fleet::control_plane::{self, Plane};
use crate::fleet::forecast::first_steps;
use crate::fleet::replacement::Replacement;
use crate::fleet::{self, Dialect, Health, Set};
use crate::live::Live;
use crate::object::condition::{AVAILABLE, ROLLING_OUT, UP_TO_DATE};
use crate::object::{Json, Object, kinds};
use crate::plan::Removal;
use crate::report::status::Summary;

/// The whole forecast of a large pool would take seconds, at each change of a machine.
const MOST_STEPS: usize = 48;
const A_MOMENT: SignedDuration = SignedDuration::from_secs(15);

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    #[serde(flatten)]
    summary: Summary,
    replicas: Option<u32>,
    available_replicas: usize,
    pub rolling: bool,
    pub machines: Vec<Machine>,
    /// Null where the pool's own provider decides.
    forecast: Option<Forecast>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Forecast {
    /// The fewest available machines that a rollout may leave.
    floor: u32,
    /// The first machines to go, in order.
    next: Vec<Removal>,
    /// Machines in all and available ones, now and after each of the next steps.
    course: Vec<(u32, u32)>,
    /// While none is to go, the one that a scale-down would take.
    on_scale_down: Option<Removal>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    #[serde(flatten)]
    pub summary: Summary,
    pub state: MachineState,
    outdated: bool,
    node: Option<String>,
    failure_domain: Option<String>,
    /// The pool that `remuda replace` has taken it out of.
    #[serde(skip_serializing_if = "Option::is_none")]
    leaves: Option<String>,
}

/// The names are published.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum MachineState {
    Current,
    Outdated,
    Starting,
    Draining,
    Unhealthy,
    /// A stalled rollout names it, or it has been starting or draining for longer than the deadline.
    Stuck,
}

impl Machine {
    pub fn of(object: &Object, context: Context) -> Self {
        let Context { live, records, notes, now } = context;
        let machine = fleet::Machine::of(object);
        let outdated = object.is_false(UP_TO_DATE);
        let is_late = |since: Option<Timestamp>| {
            since.is_some_and(|since| now.duration_since(since) > records.deadline())
        };
        let mut stalls = notes.rollouts.iter().filter_map(|it| it.stall.as_ref()?.machine.as_ref());
        let is_named = !machine.is_available() && stalls.any(|name| *name == machine.name);

        let state = match machine.health {
            _ if is_named || is_late(object.time("/metadata/deletionTimestamp")) => {
                MachineState::Stuck
            }
            _ if machine.deleting => MachineState::Draining,
            Health::Starting if is_late(machine.created) => MachineState::Stuck,
            Health::Starting | Health::Warming => MachineState::Starting,
            // A Node joins before it is ready.
            Health::Unready | Health::Unhealthy
                if is_coming_up(object, context) && !MachineView(object).is_condemned() =>
            {
                MachineState::Starting
            }
            Health::Unready | Health::Unhealthy => MachineState::Unhealthy,
            Health::Available if outdated => MachineState::Outdated,
            Health::Available => MachineState::Current,
        };
        Self {
            summary: masked_summary(object, live),
            state,
            outdated,
            node: machine.node,
            failure_domain: machine.domain,
            leaves: Replacement::of(object).map(|it| it.pool.name),
        }
    }
}

/// It has never been available, since that condition is as old as the object, and there is time yet.
pub fn is_coming_up(object: &Object, Context { records, now, .. }: Context) -> bool {
    let created = object.created().unwrap_or(now);
    let changed = object.condition(AVAILABLE).map_or(created, |it| it.last_transition_time);
    changed.duration_since(created).abs() <= A_MOMENT
        && now.duration_since(created) <= records.deadline()
}

impl Pool {
    pub fn of(object: &Object, cluster: &Object, context: Context) -> Self {
        let objects = context.live.machines(object.identity());
        let mut machines: Vec<Machine> =
            objects.iter().map(|it| Machine::of(it, context)).collect();
        machines.sort_by_key(|machine| machine.summary.created);

        let forecast = if object.is(&kinds::KUBEADM_CONTROL_PLANE) {
            of_plane(object, cluster, &objects, context)
        } else {
            of_workers(object, context)
        };
        let available = machines.iter().filter(|it| it.summary.available).count();
        let reported = PoolView(object).available_replicas().filter(|_| machines.is_empty());
        Self {
            summary: masked_summary(object, context.live),
            replicas: PoolView(object).stated_replicas(),
            available_replicas: reported.map_or(available, |count| count as usize),
            rolling: object.is_true(ROLLING_OUT),
            machines,
            forecast,
        }
    }
}

fn model(object: &Object, live: &Live, dialect: Dialect) -> Option<fleet::Pool> {
    if !object.kind().is_worker_pool() || PoolView(object).replicas() > MAX_REPLICAS {
        return None;
    }
    let with_machines =
        |set: &Object| Set::of(set, &live.children(set.identity(), &kinds::MACHINE));
    let sets = if object.is(&kinds::MACHINE_SET) {
        vec![with_machines(object)]
    } else {
        let sets = live.children(object.identity(), &kinds::MACHINE_SET);
        sets.iter().map(|set| with_machines(set)).collect()
    };
    let is_sane = sets.iter().all(|set| set.replicas <= MAX_REPLICAS);
    fleet::Pool::of(object, sets, dialect).ok().filter(|_| is_sane)
}

/// A machine that does not exist yet has no name.
fn named<Reason: ToString>(removals: Vec<(String, Reason)>) -> Vec<Removal> {
    let existing = removals.into_iter().filter(|(machine, _)| !machine.is_empty());
    existing.map(|(machine, reason)| Removal { machine, reason: reason.to_string() }).collect()
}

/// The machines that a pool of workers would lose first, if it had this size.
pub fn on_shrinking(
    object: &Object,
    size: u32,
    live: &Live,
    dialect: Dialect,
    now: Timestamp,
) -> Option<Vec<Removal>> {
    let mut pool = model(object, live, dialect)?;
    pool.replicas = size.min(pool.replicas);
    if object.is(&kinds::MACHINE_SET) {
        pool.sets.iter_mut().for_each(|set| set.replicas = size);
    }
    Some(named(first_steps(pool, now, MOST_STEPS).removals))
}

fn of_workers(object: &Object, Context { live, records, now, .. }: Context) -> Option<Forecast> {
    let pool = model(object, live, records.dialect())?;
    let (floor, smaller) = (pool.floor(), pool.replicas.checked_sub(1));
    let forecast = first_steps(pool, now, MOST_STEPS);

    let smaller = smaller.filter(|_| forecast.course.len() == 1);
    let victims = smaller.and_then(|size| on_shrinking(object, size, live, records.dialect(), now));
    Some(Forecast {
        floor,
        next: named(forecast.removals),
        course: forecast.course,
        on_scale_down: victims.into_iter().flatten().next(),
    })
}

fn of_plane(
    object: &Object,
    cluster: &Object,
    machines: &[Arc<Object>],
    Context { live, records, now, .. }: Context,
) -> Option<Forecast> {
    let mut plane = Plane::of(object, Some(cluster), live, records.dialect(), now);
    if plane.replicas as usize > MOST_STEPS {
        return None;
    }
    // Bootstrap configurations may hold credentials and are not watched, so the reconciler's own
    // verdict on them is taken.
    for (member, machine) in plane.members.iter_mut().zip(machines) {
        member.is_outdated |= machine.is_false(UP_TO_DATE);
    }

    let floor = (plane.replicas + plane.surge).saturating_sub(1);
    let forecast = control_plane::forecast(plane);
    Some(Forecast {
        floor,
        next: named(forecast.removals),
        course: forecast.course,
        on_scale_down: None,
    })
}
