//! Gives out turns to roll, cluster by cluster in the order of their stages and names.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;

use super::candidate::{Candidate, Leap};
use super::{Fleet, Rollouts, Standing};
use crate::object::Key;
use crate::plan::Guard;
use crate::plan::stages::{Gates, StageWait};

/// For each cluster that was judged, the pools that want a turn.
pub type Turns = BTreeMap<Key, Vec<Ruling>>;

pub struct Ruling {
    pub pool: Key,
    /// `None` for a pool that starts now.
    pub obstacle: Option<Obstacle>,
    /// One that it needs, and that can be given while something else is in its way.
    approval: Option<Obstacle>,
    /// Its turn will never come.
    pub is_refused: bool,
}

impl Ruling {
    pub fn obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.obstacle
            .iter()
            .chain(self.approval.iter().filter(|it| self.obstacle.as_ref() != Some(it)))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    Leap(Leap),
    /// By `remuda pause`.
    Paused,
    Stage(StageWait),
    Approval {
        stage: String,
        code: String,
    },
    Window {
        opens_at: Timestamp,
    },
    /// Its `rollout.after`, at which it takes a turn.
    Later(Timestamp),
    ControlPlane(Key),
    Sibling(Key),
    /// The first of the clusters that are rolling.
    Clusters(Key),
}

pub fn grant(fleet: &Fleet, gates: &Gates, now: Timestamp) -> Turns {
    let Fleet { limits, halted, withheld, .. } = *fleet;
    let rolling = fleet.all().filter(|it| it.pools.iter().any(|pool| pool.is_rolling));
    let mut active: BTreeSet<&Key> =
        rolling.map(|it| &it.cluster).chain(gates.unfinished()).collect();
    let mut turns = Turns::new();

    // A broken cluster writes nothing, so it must not take a turn.
    for rollouts in fleet.all().filter(|it| !withheld.covers(&it.cluster)) {
        let as_allowed = |pool: &Candidate| {
            if halted.covers(&pool.key) { pool.at_a_halt() } else { pool.clone() }
        };
        let pools: Vec<Candidate> = rollouts.pools.iter().map(as_allowed).collect();

        let mut due: Vec<&Candidate> =
            pools.iter().filter(|pool| pool.wants_a_ruling(limits)).collect();
        due.sort_by_key(|pool| !pool.is_control_plane());
        let mut cluster = ClusterTurns {
            rollouts,
            fleet,
            gates,
            now,
            plane: pools.iter().find(|pool| pool.is_control_plane()),
            rolling: pools.iter().filter(|pool| pool.is_rolling).collect(),
        };

        let rulings = turns.entry(rollouts.cluster.clone()).or_default();
        for pool in due {
            let obstacle = cluster.obstacle(pool, &active);
            if obstacle.is_none() && pool.is_due {
                cluster.rolling.push(pool);
                active.insert(&rollouts.cluster);
            }
            let is_refused = pool.leap.is_some() || cluster.is_stranded(pool);
            let approval = gates.approval(&pool.key).filter(|_| !is_refused);
            rulings.push(Ruling { pool: pool.key.clone(), obstacle, approval, is_refused });
        }
    }
    turns
}

/// One cluster, as its pools get their turns.
struct ClusterTurns<'a> {
    rollouts: &'a Rollouts,
    fleet: &'a Fleet<'a>,
    gates: &'a Gates<'a>,
    now: Timestamp,
    plane: Option<&'a Candidate>,
    rolling: Vec<&'a Candidate>,
}

impl ClusterTurns<'_> {
    /// The first rule that applies. `active` are the clusters that roll.
    fn obstacle(&self, pool: &Candidate, active: &BTreeSet<&Key>) -> Option<Obstacle> {
        let Rollouts { cluster, is_expedited, is_paused, windows, .. } = self.rollouts;
        let above = self.plane.filter(|plane| plane.key != pool.key);

        if let Some(leap) = pool.leap {
            return Some(Obstacle::Leap(leap));
        }
        if let Some(time) = pool.not_before {
            return Some(Obstacle::Later(time));
        }
        let is_awaited = above.is_none() && self.rolling.iter().any(|other| self.is_ahead(other));
        let of_stages = self.gates.obstacle(&pool.key, is_awaited).filter(|_| !is_expedited);
        if let Some(obstacle) = of_stages.or_else(|| self.gates.approval(&pool.key)) {
            return Some(obstacle);
        }
        if pool.needs_no_turn {
            return None;
        }
        if *is_paused {
            return Some(Obstacle::Paused);
        }
        if !is_expedited && let Some(opens_at) = windows.closed_until(self.now) {
            return Some(Obstacle::Window { opens_at });
        }
        if let Some(plane) = above
            && (self.is_ahead(pool) || self.is_stranded(pool))
        {
            return Some(Obstacle::ControlPlane(plane.key.clone()));
        }

        // The rules below limit how much happens at once, and may be skipped.
        if *is_expedited {
            return None;
        }
        if let Some(plane) = above
            && (plane.is_rolling || plane.is_due && plane.leap.is_none())
        {
            return Some(Obstacle::ControlPlane(plane.key.clone()));
        }

        // Workers that cannot go on before the control plane has moved must not keep it waiting.
        let others: Vec<&&Candidate> = self
            .rolling
            .iter()
            .filter(|other| other.key != pool.key && (above.is_some() || !self.is_ahead(other)))
            .collect();
        if others.len() >= self.fleet.limits.max_pools_per_cluster {
            return others.first().map(|other| Obstacle::Sibling(other.key.clone()));
        }
        if active.contains(cluster) {
            None
        } else {
            self.crowd(active).cloned().map(Obstacle::Clusters)
        }
    }

    /// The first of the clusters that roll, if they are as many as may.
    fn crowd<'k>(&self, active: &BTreeSet<&'k Key>) -> Option<&'k Key> {
        let (fleet, place) = (self.fleet, self.rollouts.place);
        let own_limit = fleet.limits.stage(place).max_clusters;
        let counts = |other: &&Key| match fleet.place_of(other) {
            _ if self.gates.is_stalled(other) => false,
            same if same == place => true,
            _ if own_limit.is_some() => false,
            // The mend for what was stopped there has to pass here first.
            later if later > place => {
                !fleet.is_paused(other) && fleet.standing(other) != Standing::Skipped
            }
            _ => true,
        };

        let most =
            own_limit.map_or(fleet.limits.max_clusters, |it| it.of(fleet.size_of(place)).max(1));
        let mut counted = active.iter().copied().filter(counts).peekable();
        let first = *counted.peek()?;
        (counted.count() >= most).then_some(first)
    }

    fn is_stranded(&self, pool: &Candidate) -> bool {
        !pool.is_control_plane() && self.plane.is_some_and(|plane| plane.strands(pool))
    }

    /// Whether these are workers that want a version which their control plane has not reached.
    fn is_ahead(&self, pool: &Candidate) -> bool {
        !pool.is_control_plane() && self.plane.is_some_and(|plane| plane.is_behind(pool))
    }
}

impl Obstacle {
    pub fn guard(&self) -> Guard {
        match self {
            Self::Leap(_) => Guard::VersionSkew,
            Self::Paused => Guard::Paused,
            Self::Stage(wait) if wait.needs_a_person() => Guard::MaxFailed,
            Self::Stage(_) => Guard::Stage,
            Self::Approval { .. } => Guard::Approval,
            Self::Window { .. } | Self::Later(_) => Guard::Window,
            Self::ControlPlane(_) => Guard::ControlPlaneFirst,
            Self::Sibling(_) => Guard::MaxPoolsPerCluster,
            Self::Clusters(_) => Guard::MaxClusters,
        }
    }

    pub fn approval(&self) -> Option<&str> {
        if let Self::Approval { code, .. } = self { Some(code) } else { None }
    }

    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Leap(_)
            | Self::Paused
            | Self::Approval { .. }
            | Self::Window { .. }
            | Self::Later(_) => Vec::new(),
            Self::Stage(wait) => wait.texts_mut(),
            Self::ControlPlane(key) | Self::Sibling(key) | Self::Clusters(key) => {
                key.texts_mut().into()
            }
        }
    }
}

/// It follows the pool's name.
impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leap(Leap { from, to }) if to < from => write!(
                out,
                "cannot go from 1.{from} to 1.{to}; a member runs 1.{from} already, so put that in \
                 Git"
            ),
            Self::Leap(Leap { from, to }) => {
                write!(out, "cannot go from 1.{from} to 1.{to}; go up one minor version at a time")
            }
            Self::Paused => write!(out, "is paused until `remuda resume`"),
            Self::Stage(wait) => write!(out, "{wait}"),
            Self::Approval { stage, code } => {
                write!(out, "needs approval for the stage {stage}; approve {code}")
            }
            Self::Window { opens_at } => {
                write!(out, "waits for the maintenance window that opens at {opens_at}")
            }
            Self::Later(time) => {
                write!(out, "gets its rollout.after in its turn and window, once {time} has come")
            }
            Self::ControlPlane(plane) => write!(out, "waits for {plane} to roll first"),
            Self::Sibling(other) => {
                write!(out, "waits for {other} to finish rolling (maxPoolsPerCluster)")
            }
            Self::Clusters(first) => {
                write!(out, "waits for {first} or another cluster to finish rolling (maxClusters)")
            }
        }
    }
}
