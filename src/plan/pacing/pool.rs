//! What pacing needs to know of one pool.

use std::fmt;

use super::triggers;
use crate::api::contract;
use crate::api::version::minor;
use crate::fleet::control_plane::Plane;
use crate::fleet::{Pool, Strategy};
use crate::object::condition::Truth;
use crate::object::{Json, Key, Object, kinds};
use crate::plan::forecast::control_plane;
use crate::plan::{Scene, Target, forecast};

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
    pub fn of(scene: Scene, target: &Target, outcome: &Object, cluster: &Key) -> Option<Self> {
        let key = outcome.key();
        let today = scene.live.get(&key)?;
        let machines = scene.live.machines(&key);
        let (is_rolling, would_roll) = if key.kind == kinds::MACHINE_DEPLOYMENT {
            let [now, then] = [today, outcome].map(|state| forecast::pool(scene, state, Some(today)));
            let is_finishing =
                |pool: &Pool| pool.sets.len() > 1 && pool.available() < pool.replicas && is_stepping(pool);
            (
                now.is_some_and(|pool| replaces(&pool, scene) || is_finishing(&pool)),
                then.is_some_and(|pool| replaces(&pool, scene)),
            )
        } else if key.kind == kinds::KUBEADM_CONTROL_PLANE {
            let [now, then] = [today, outcome].map(|state| control_plane::model(scene, state, &cluster.name));
            let is_stale = |plane: &Plane| plane.members.iter().any(|member| member.is_outdated);
            (is_stale(&now) || now.members.iter().any(|member| member.machine.deleting), is_stale(&then))
        } else if !key.kind.is_control_plane() {
            // A MachinePool, or a Cluster with a topology: only its controller's word tells.
            let is_behind = today
                .count("/status/upToDateReplicas")
                .is_some_and(|count| Some(count) < today.count("/status/replicas"));
            let is_rolling = today.is_unobserved()
                || is_behind
                || today.truth("RollingOut") == Truth::True
                || today.truth("TopologyReconciled") == Truth::False;
            (
                is_rolling,
                (scene.is_offline || !today["status"].is_null()) && triggers::of(today) != triggers::of(outcome),
            )
        } else {
            let is_up = scene.is_offline || contract::is_initialized(today);
            let is_behind = machines.iter().any(|machine| machine.truth("UpToDate") == Truth::False);
            (
                is_up && (contract::is_upgrading(today) || is_behind),
                is_up && triggers::of(today) != triggers::of(outcome),
            )
        };
        let is_rolling = is_rolling && !crate::plan::records::admitted::Admitted::of(today).held;
        // Where no machine has ever joined, a rollout disturbs nothing, and is most often the mend.
        let has_joined = machines.is_empty() || machines.iter().any(|machine| !machine["status"]["nodeRef"].is_null());
        let running = if key.kind.is_control_plane() { running_minors(scene, today) } else { Vec::new() };
        let wanted_minor = minor(outcome, "/spec/version").or(minor(outcome, "/spec/template/spec/version"));
        let leap = wanted_minor.filter(|to| Some(*to) != minor(today, "/spec/version")).and_then(|to| {
            let blocker =
                running.iter().max().filter(|from| to < **from).or(running.iter().min().filter(|from| to > *from + 1));
            blocker.map(|from| Leap { from: *from, to })
        });
        let is_due = would_roll && !is_rolling && has_joined && !triggers::are_admitted(target, today);
        Some(Self { key, is_rolling, is_due, leap, wanted_minor, running_minor: running.into_iter().min() })
    }

    pub fn at_a_halt(self) -> Self {
        Self { is_due: false, leap: None, ..self }
    }

    /// Whether this control plane has yet to reach the version that `workers` want.
    pub fn is_behind(&self, workers: &Self) -> bool {
        let is_moving = self.is_rolling || self.wanted_minor != self.running_minor;
        is_moving && self.running_minor.zip(workers.wanted_minor).is_some_and(|(running, wanted)| running < wanted)
    }
}

fn is_stepping(pool: &Pool) -> bool {
    pool.strategy != Strategy::OnDelete && !pool.paused
}

fn replaces(pool: &Pool, scene: Scene) -> bool {
    is_stepping(pool) && pool.total() > pool.current(scene.now).map_or(0, |current| pool.sets[current].actual())
}

fn running_minors(scene: Scene, plane: &Object) -> Vec<u64> {
    let machines = scene.live.machines(&plane.key());
    // A move or a restore drops every status.
    let joined =
        machines.iter().filter(|machine| machine["status"].is_null() || !machine["status"]["nodeRef"].is_null());
    let reported = plane.items("/status/versions").iter().chain([&plane["status"]]).filter(|_| machines.is_empty());
    let found = joined
        .filter_map(|machine| minor(machine, "/spec/version"))
        .chain(reported.filter_map(|it| minor(it, "/version")));
    found.chain(minor(plane, "/spec/version").filter(|_| machines.is_empty() && plane["status"].is_null())).collect()
}
