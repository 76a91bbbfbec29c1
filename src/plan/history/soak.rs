//! Counts a finished rollout's unbroken healthy time.
//!
//! A cluster that scales up is not Available for a while, and one that has been moved has no status.
//! Neither is a fault. What broke while no agent was looking shows in the times of conditions.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::progress;
use crate::api::view::MachineView;
use crate::desired::RolloutStage;
use crate::fleet::{Machine, diagnosis};
use crate::object::condition::{AVAILABLE, ConditionStatus, FOUNDATIONS, TOPOLOGY_RECONCILED};
use crate::object::{Object, kinds};
use crate::plan::PlanInput;
use crate::plan::records::rollout::{Health, Rollout, Soak, Stall, StallReason};

const WHILE_SETTLING: SignedDuration = SignedDuration::from_mins(1);

struct Look<'a> {
    input: PlanInput<'a>,
    cluster: &'a Object,
    /// Of the pools that have rolled.
    machines: Vec<Arc<Object>>,
    soak: &'a Soak,
}

/// `is_disturbed`: a later rollout is replacing the machines.
pub fn advance(input: PlanInput, stage: &RolloutStage, rollout: &mut Rollout, is_disturbed: bool) {
    let Some(cluster) = input.live.get(&rollout.cluster) else { return };
    let now = input.now;
    let first = Soak {
        since: now,
        health: Health::Settling,
        machines: BTreeSet::new(),
        expected: 0,
        peak: 0,
        looked: now,
    };
    let mut soak = rollout.soak.take().unwrap_or(first);

    let pools = rollout.pools.iter().map(|pool| (&pool.key, input.live.machines(&pool.key)));
    let (sizes, machines): (Vec<usize>, Vec<Vec<Arc<Object>>>) = pools
        .map(|(key, all)| {
            (
                if all.is_empty() && soak.machines.is_empty() {
                    0
                } else {
                    progress::size(input, key)
                },
                all,
            )
        })
        .unzip();
    let size = sizes.into_iter().sum();
    soak.peak = soak.peak.max(size);
    let spared = soak.machines.len().saturating_sub(soak.peak - size);
    soak.expected = if is_disturbed { 0 } else { soak.expected.min(size).min(spared) };

    let look = Look { input, cluster, machines: machines.concat(), soak: &soak };
    let health = look.health();
    let lapse = if health == Health::Healthy { look.lapse(is_disturbed) } else { None };
    let has_lost_a_machine = look.has_lost_a_machine();
    let anchor = look.anchor(size).filter(|_| health == Health::Healthy && !is_disturbed);

    let is_ill = |health: &Health| matches!(health, Health::Unhealthy(_));
    if is_ill(&health) != is_ill(&soak.health) || has_lost_a_machine && !is_ill(&health) {
        soak.since = now;
    }
    soak.since = lapse.into_iter().fold(soak.since, Ord::max);
    if let Some((machines, looked)) = anchor {
        soak = Soak { expected: machines.len(), peak: size, machines, looked, ..soak };
    } else if has_lost_a_machine {
        soak.expected = 0;
    }
    soak.health = health;

    let lasted = now.duration_since(soak.since);
    rollout.is_proven |= soak.health == Health::Healthy && lasted >= stage.soak;
    rollout.stall = match &soak.health {
        Health::Unhealthy(cause) if lasted >= input.desired.config.rollouts.progress_deadline => {
            let pool = rollout.subject.clone();
            Some(Stall {
                pool,
                machine: None,
                reason: StallReason::Unhealthy,
                message: cause.clone(),
            })
        }
        _ => None,
    };
    rollout.soak = Some(soak);
}

impl Look<'_> {
    fn is_recent(&self, time: Option<Timestamp>) -> bool {
        let deadline = self.input.desired.config.rollouts.progress_deadline;
        time.is_some_and(|time| self.input.now.duration_since(time) < deadline)
    }

    /// The server notes whole seconds.
    fn is_new(&self, object: &Object) -> bool {
        object.created().is_some_and(|time| time.as_second() >= self.soak.looked.as_second())
            && !self.soak.machines.contains(object.name())
    }

    fn is_moved(&self) -> bool {
        self.cluster.created() > Some(self.soak.looked)
    }

    fn health(&self) -> Health {
        let fault = self.machines.iter().find_map(|machine| self.fault_of(machine));
        let fault = match fault {
            None if self.cluster.is_true(AVAILABLE) => return Health::Healthy,
            None if self.is_only_growing() => return Health::Settling,
            None => self.unavailability(),
            Some(fault) => fault,
        };
        if self.is_moved() && self.is_recent(self.cluster.created()) {
            return Health::Settling;
        }
        Health::Unhealthy(progress::shown(self.input, &fault))
    }

    fn fault_of(&self, machine: &Object) -> Option<String> {
        let view = MachineView(machine);
        let is_starting =
            self.is_recent(machine.created()) && (!view.has_joined() || self.is_new(machine));
        let is_sound =
            Machine::of(machine).is_available() || machine.is_terminating() || is_starting;
        if is_sound && !view.is_condemned() {
            return None;
        }
        let reason = diagnosis::reason(machine).unwrap_or_default();
        Some(format!("{} is not available: {reason}", machine.name()))
    }

    fn is_only_growing(&self) -> bool {
        let Self { input, cluster, .. } = *self;
        let fails = |name: &str| {
            cluster.condition(name).is_some_and(|it| it.status != ConditionStatus::True)
        };
        let is_stalled =
            cluster.condition(TOPOLOGY_RECONCILED).is_some_and(|it| it.reason == "ReconcileFailed");
        let mut machines = input.live.members_of_kind(cluster.identity(), kinds::MACHINE);

        fails("WorkersAvailable")
            && self.is_recent(cluster.condition(AVAILABLE).map(|it| it.last_transition_time))
            && !FOUNDATIONS.into_iter().any(fails)
            && !is_stalled
            && diagnosis::closed_gate(cluster, input.live).is_none()
            && machines.all(|machine| self.fault_of(machine).is_none())
    }

    fn unavailability(&self) -> String {
        match self.cluster.condition(AVAILABLE) {
            Some(condition) => {
                format!("it is not Available: {} {}", condition.reason, condition.message)
            }
            None => "nothing says that it is Available".to_owned(),
        }
    }

    /// More have gone than scaling explains, so one was remediated.
    fn has_lost_a_machine(&self) -> bool {
        let is_left =
            |it: &&Arc<Object>| !it.is_terminating() && self.soak.machines.contains(it.name());
        !self.is_moved() && self.machines.iter().filter(is_left).count() < self.soak.expected
    }

    /// When something last came back that nobody had seen go.
    fn lapse(&self, is_disturbed: bool) -> Option<Timestamp> {
        let Self { input, cluster, soak, .. } = *self;
        let mut members = input.live.members_of_kind(cluster.identity(), kinds::MACHINE);
        let has_grown =
            is_disturbed || soak.health == Health::Settling || members.any(|it| self.is_new(it));

        let gates =
            diagnosis::availability_gates(cluster, input.live).into_iter().map(|(name, _)| name);
        let names = gates.chain(FOUNDATIONS).chain((!has_grown).then_some(AVAILABLE));
        let known = self
            .machines
            .iter()
            .filter(|it| soak.machines.contains(it.name()) && !it.is_terminating());
        let conditions = names
            .map(|name| cluster.condition(name))
            .chain(known.map(|it| it.condition(AVAILABLE)));
        let latest = conditions.flatten().map(|condition| condition.last_transition_time).max();
        latest.filter(|time| *time > soak.looked && !self.is_moved())
    }

    /// The machines to watch from now on, if the pools are at rest and that is news.
    fn anchor(&self, size: usize) -> Option<(BTreeSet<String>, Timestamp)> {
        let Self { input, cluster, soak, .. } = *self;
        let is_at_rest = self.machines.len() == size
            && self.machines.iter().all(|it| Machine::of(it).is_available());
        let names: BTreeSet<String> = self.machines.iter().map(|it| it.name().to_owned()).collect();

        // Another clock may be ahead of this one.
        let objects = self.machines.iter().map(Arc::as_ref).chain([cluster]);
        let changes = objects.filter_map(|it| Some(it.condition(AVAILABLE)?.last_transition_time));
        let latest = changes.chain(cluster.created()).fold(soak.looked, Ord::max);

        let is_news = latest > soak.looked
            || names != soak.machines
            || soak.expected != size
            || soak.peak != size
            || soak.health != Health::Healthy;
        (is_at_rest && is_news).then(|| (names, latest.max(input.now)))
    }
}

pub fn next_look(input: PlanInput, stage: &RolloutStage, rollout: &Rollout) -> Option<Timestamp> {
    let soak = rollout.soak.as_ref()?;
    let deadline = input.desired.config.rollouts.progress_deadline;
    let time = match soak.health {
        Health::Healthy => soak.since.checked_add(stage.soak),
        Health::Settling => input.now.checked_add(WHILE_SETTLING.min(deadline)),
        Health::Unhealthy(_) => soak.since.checked_add(deadline),
    };
    time.ok().filter(|time| *time > input.now)
}
