//! What pacing needs to know of one pool.

use std::fmt;

use super::triggers;
use crate::api::contract;
use crate::api::version::minor;
use crate::fleet::control_plane::Plane;
use crate::fleet::{Pool, Strategy};
use crate::object::condition::ConditionStatus;
use crate::object::{Json, Key, Object, kinds};
use crate::plan::forecast::control_plane;
use crate::plan::{PlanInput, Target, forecast};

pub struct Candidate {
    pub key: Key,
    pub is_rolling: bool,
    /// Applying it would start a rollout that has not been admitted.
    pub is_due: bool,
    pub leap: Option<Leap>,
    wanted_minor: Option<u64>,
    /// For a control plane, the lowest that it runs.
    running_minor: Option<u64>,
}

/// A change of minor version that a control plane cannot make.
#[derive(Clone, Copy)]
pub struct Leap {
    from: u64,
    to: u64,
}

impl fmt::Display for Leap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to } = self;
        let mend = if to < from {
            format!("a member runs 1.{from} already, so put that in Git")
        } else {
            "go up one minor version at a time".into()
        };
        write!(out, "cannot go from 1.{from} to 1.{to}; {mend}")
    }
}

impl Candidate {
    /// `None` for a pool that is new.
    pub fn of(input: PlanInput, target: &Target, outcome: &Object, cluster: &Key) -> Option<Self> {
        let key = outcome.key();
        let current = input.live.get(&key)?;
        let machines = input.live.machines(&key);
        let (is_rolling, would_roll) = if key.kind == kinds::MACHINE_DEPLOYMENT {
            let [now, then] =
                [current, outcome].map(|state| forecast::pool(input, state, Some(current)));
            let is_finishing = |pool: &Pool| {
                pool.sets.len() > 1 && pool.available() < pool.replicas && is_stepping(pool)
            };
            (
                now.is_some_and(|pool| replaces(&pool, input) || is_finishing(&pool)),
                then.is_some_and(|pool| replaces(&pool, input)),
            )
        } else if key.kind == kinds::KUBEADM_CONTROL_PLANE {
            let [now, then] =
                [current, outcome].map(|state| control_plane::model(input, state, &cluster.name));
            let is_stale = |plane: &Plane| plane.members.iter().any(|member| member.is_outdated);
            (
                is_stale(&now) || now.members.iter().any(|member| member.machine.deleting),
                is_stale(&then),
            )
        } else if !key.kind.is_control_plane() {
            // A MachinePool, or a Cluster with a topology: only its controller's word tells.
            let is_behind = current
                .count("/status/upToDateReplicas")
                .is_some_and(|count| Some(count) < current.count("/status/replicas"));
            let is_rolling = current.is_unobserved()
                || is_behind
                || current.condition_status("RollingOut") == ConditionStatus::True
                || current.condition_status("TopologyReconciled") == ConditionStatus::False;
            (
                is_rolling,
                (input.is_offline || !current["status"].is_null())
                    && triggers::of(current) != triggers::of(outcome),
            )
        } else {
            let is_up = input.is_offline || contract::is_initialized(current);
            let is_behind = machines
                .iter()
                .any(|machine| machine.condition_status("UpToDate") == ConditionStatus::False);
            (
                is_up && (contract::is_upgrading(current) || is_behind),
                is_up && triggers::of(current) != triggers::of(outcome),
            )
        };
        let is_rolling = is_rolling && !crate::plan::records::admitted::Admitted::of(current).held;
        // Where no machine has ever joined, a rollout disturbs nothing, and is most often the mend.
        let has_joined = machines.is_empty()
            || machines.iter().any(|machine| !machine["status"]["nodeRef"].is_null());
        let running =
            if key.kind.is_control_plane() { running_minors(input, current) } else { Vec::new() };
        let wanted_minor =
            minor(outcome, "/spec/version").or(minor(outcome, "/spec/template/spec/version"));
        let leap =
            wanted_minor.filter(|to| Some(*to) != minor(current, "/spec/version")).and_then(|to| {
                let blocker = running
                    .iter()
                    .max()
                    .filter(|from| to < **from)
                    .or(running.iter().min().filter(|from| to > *from + 1));
                blocker.map(|from| Leap { from: *from, to })
            });
        let is_due =
            would_roll && !is_rolling && has_joined && !triggers::are_admitted(target, current);
        Some(Self {
            key,
            is_rolling,
            is_due,
            leap,
            wanted_minor,
            running_minor: running.into_iter().min(),
        })
    }

    pub fn at_a_halt(self) -> Self {
        Self { is_due: false, leap: None, ..self }
    }

    /// Whether this control plane has yet to reach the version that `workers` want.
    pub fn is_behind(&self, workers: &Self) -> bool {
        let is_moving = self.is_rolling || self.wanted_minor != self.running_minor;
        is_moving
            && self
                .running_minor
                .zip(workers.wanted_minor)
                .is_some_and(|(running, wanted)| running < wanted)
    }
}

fn is_stepping(pool: &Pool) -> bool {
    pool.strategy != Strategy::OnDelete && !pool.paused
}

fn replaces(pool: &Pool, input: PlanInput) -> bool {
    is_stepping(pool)
        && pool.total() > pool.current(input.now).map_or(0, |current| pool.sets[current].actual())
}

fn running_minors(input: PlanInput, plane: &Object) -> Vec<u64> {
    let machines = input.live.machines(&plane.key());
    // A move or a restore drops every status.
    let joined = machines
        .iter()
        .filter(|machine| machine["status"].is_null() || !machine["status"]["nodeRef"].is_null());
    let reported = plane
        .items("/status/versions")
        .iter()
        .chain([&plane["status"]])
        .filter(|_| machines.is_empty());
    let found = joined
        .filter_map(|machine| minor(machine, "/spec/version"))
        .chain(reported.filter_map(|it| minor(it, "/version")));
    found
        .chain(
            minor(plane, "/spec/version")
                .filter(|_| machines.is_empty() && plane["status"].is_null()),
        )
        .collect()
}
