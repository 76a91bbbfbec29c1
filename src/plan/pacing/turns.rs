//! Gives out turns to roll, cluster by cluster in the order of their names.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;

use super::Rollouts;
use super::candidate::{Candidate, Leap};
use crate::desired::RolloutLimits;
use crate::object::Key;
use crate::plan::Guard;
use crate::plan::dependencies::membership::Withheld;
use crate::plan::guards::halt::Halted;

/// For each cluster that was judged, the pools that want a turn.
pub type Turns = BTreeMap<Key, Vec<Ruling>>;

pub struct Ruling {
    pub pool: Key,
    /// `None` for a pool that starts now.
    pub obstacle: Option<Obstacle>,
    /// Its turn will never come.
    pub is_refused: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    Leap(Leap),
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

pub fn grant<'a>(
    fleet: impl Iterator<Item = &'a Rollouts> + Clone,
    halted: &Halted,
    withheld: &Withheld,
    limits: &RolloutLimits,
    now: Timestamp,
) -> Turns {
    let rolling = fleet.clone().filter(|it| it.pools.iter().any(|pool| pool.is_rolling));
    let mut active: BTreeSet<&Key> = rolling.map(|it| &it.cluster).collect();
    let mut turns = Turns::new();

    // A broken cluster writes nothing, so it must not take a turn.
    for rollouts in fleet.filter(|it| !withheld.covers(&it.cluster)) {
        let as_allowed = |pool: &Candidate| {
            if halted.covers(&pool.key) { pool.at_a_halt() } else { pool.clone() }
        };
        let pools: Vec<Candidate> = rollouts.pools.iter().map(as_allowed).collect();

        let mut due: Vec<&Candidate> = pools.iter().filter(|pool| pool.wants_a_turn()).collect();
        due.sort_by_key(|pool| !pool.is_control_plane());
        let mut cluster = ClusterTurns {
            rollouts,
            limits,
            now,
            plane: pools.iter().find(|pool| pool.is_control_plane()),
            rolling: pools.iter().filter(|pool| pool.is_rolling).collect(),
        };

        let rulings = turns.entry(rollouts.cluster.clone()).or_default();
        for pool in due {
            let obstacle = cluster.obstacle(pool, &active);
            if obstacle.is_none() {
                cluster.rolling.push(pool);
                active.insert(&rollouts.cluster);
            }
            let is_refused = pool.leap.is_some() || cluster.is_stranded(pool);
            rulings.push(Ruling { pool: pool.key.clone(), obstacle, is_refused });
        }
    }
    turns
}

/// One cluster, as its pools get their turns.
struct ClusterTurns<'a> {
    rollouts: &'a Rollouts,
    limits: &'a RolloutLimits,
    now: Timestamp,
    plane: Option<&'a Candidate>,
    rolling: Vec<&'a Candidate>,
}

impl ClusterTurns<'_> {
    /// The first rule that applies. `active` are the clusters that roll.
    fn obstacle(&self, pool: &Candidate, active: &BTreeSet<&Key>) -> Option<Obstacle> {
        let Rollouts { cluster, is_expedited, .. } = self.rollouts;
        let above = self.plane.filter(|plane| plane.key != pool.key);

        if let Some(leap) = pool.leap {
            return Some(Obstacle::Leap(leap));
        }
        if let Some(time) = pool.not_before {
            return Some(Obstacle::Later(time));
        }
        if !is_expedited && let Some(opens_at) = self.limits.closed_until(cluster, self.now) {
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
        if others.len() >= self.limits.max_pools_per_cluster {
            return others.first().map(|other| Obstacle::Sibling(other.key.clone()));
        }
        if !active.contains(cluster) && active.len() >= self.limits.max_clusters {
            return active.first().map(|first| Obstacle::Clusters((*first).clone()));
        }
        None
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
            Self::Window { .. } | Self::Later(_) => Guard::Window,
            Self::ControlPlane(_) => Guard::ControlPlaneFirst,
            Self::Sibling(_) => Guard::MaxPoolsPerCluster,
            Self::Clusters(_) => Guard::MaxClusters,
        }
    }

    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Leap(_) | Self::Window { .. } | Self::Later(_) => Vec::new(),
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
