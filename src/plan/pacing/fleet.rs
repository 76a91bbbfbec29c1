//! All the clusters that have something paced, with what keeps each from being written.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::candidate::Candidate;
use super::{Departure, Rollouts, Turns};
use crate::desired::{RolloutLimits, RolloutStage};
use crate::object::{Key, kinds};
use crate::plan::dependencies::membership::Withheld;
use crate::plan::guards::halt::{Halt, Halted};

pub struct Fleet<'a> {
    pub limits: &'a RolloutLimits,
    pub(super) halted: &'a Halted<'a>,
    pub(super) withheld: &'a Withheld<'a>,
    by_cluster: BTreeMap<&'a Key, &'a Rollouts>,
    /// By the place of their stage, and then by name.
    by_place: BTreeMap<usize, Vec<&'a Rollouts>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Sound,
    /// Suspended, or on its way out.
    Skipped,
    /// An error holds it back.
    Broken,
    /// Under --adopt-only, where not all of it need be there yet.
    Arriving,
}

impl<'a> Fleet<'a> {
    pub fn new(
        all: impl Iterator<Item = &'a Rollouts>,
        limits: &'a RolloutLimits,
        halted: &'a Halted<'a>,
        withheld: &'a Withheld<'a>,
    ) -> Self {
        let by_cluster: BTreeMap<&Key, &Rollouts> = all.map(|it| (&it.cluster, it)).collect();
        let mut by_place = BTreeMap::<usize, Vec<&Rollouts>>::new();
        for rollouts in by_cluster.values() {
            by_place.entry(rollouts.place).or_default().push(rollouts);
        }
        Self { limits, halted, withheld, by_cluster, by_place }
    }

    /// In the order in which they get their turns.
    pub fn all(&self) -> impl Iterator<Item = &'a Rollouts> + Clone {
        self.by_place.values().flatten().copied()
    }

    pub fn has(&self, cluster: &Key) -> bool {
        self.by_cluster.contains_key(cluster)
    }

    pub fn candidate(&self, cluster: &Key, subject: &Key) -> Option<&'a Candidate> {
        self.by_cluster.get(cluster)?.pools.iter().find(|pool| pool.key == *subject)
    }

    /// Each change that Git asks for and that starts a rollout, with its cluster and its subject.
    pub fn departures(&self) -> impl Iterator<Item = (&'a Key, &'a Key, &'a Departure)> {
        self.all().flat_map(|Rollouts { cluster, pools, .. }| {
            pools
                .iter()
                .filter_map(move |pool| Some((cluster, &pool.key, pool.departure.as_ref()?)))
        })
    }

    /// Whether the subject's departure is written in this pass.
    pub fn starts(&self, turns: &Turns, cluster: &Key, subject: &Key) -> bool {
        let mut rulings = turns.get(cluster).into_iter().flatten();
        match rulings.find(|ruling| ruling.pool == *subject) {
            Some(ruling) => ruling.obstacle.is_none(),
            None => {
                self.candidate(cluster, subject).is_some_and(|pool| pool.needs_no_turn)
                    && !self.halted.covers(subject)
                    && !self.withheld.covers(cluster)
            }
        }
    }

    /// Of a Cluster, or of a pool and its Cluster.
    pub fn standing(&self, key: &Key) -> Standing {
        let standing = |(halted, halt): (&Key, &Halt)| match halt {
            Halt::Suspended | Halt::Vanished => Some(Standing::Skipped),
            Halt::Terminating if halted.kind == kinds::CLUSTER => Some(Standing::Skipped),
            Halt::NotArrived | Halt::NotResumed => Some(Standing::Arriving),
            Halt::Terminating | Halt::Paused | Halt::HandOver(_) => None,
        };
        let otherwise = if self.withheld.covers(key) { Standing::Broken } else { Standing::Sound };
        self.halted.on(key).find_map(standing).unwrap_or(otherwise)
    }

    pub fn place_of(&self, cluster: &Key) -> usize {
        self.by_cluster.get(cluster).map_or(self.limits.stages.len(), |it| it.place)
    }

    pub fn stage_of(&self, cluster: &Key) -> &'a RolloutStage {
        self.limits.stage(self.place_of(cluster))
    }

    pub fn has_later_stage(&self, cluster: &Key) -> bool {
        // In a move, the later stages' clusters may be the last to arrive.
        let place = self.place_of(cluster);
        place + 1 < self.limits.stages.len() || self.by_place.keys().any(|later| *later > place)
    }

    pub fn clusters_in(&self, place: usize) -> impl Iterator<Item = &'a Key> {
        self.by_place.get(&place).into_iter().flatten().map(|it| &it.cluster)
    }

    pub fn size_of(&self, place: usize) -> usize {
        self.by_place.get(&place).map_or(0, Vec::len)
    }

    /// By `remuda pause`.
    pub fn is_paused(&self, cluster: &Key) -> bool {
        self.by_cluster.get(cluster).is_some_and(|it| it.is_paused)
    }

    pub fn is_expedited(&self, cluster: &Key) -> bool {
        self.by_cluster.get(cluster).is_some_and(|it| it.is_expedited)
    }

    pub fn closed_until(&self, cluster: &Key, time: Timestamp) -> Option<Timestamp> {
        self.by_cluster.get(cluster)?.windows.closed_until(time)
    }
}
