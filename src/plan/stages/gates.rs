//! What keeps a change out of a stage.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;

use super::approval;
use crate::object::Key;
use crate::plan::pacing::{Fleet, Obstacle, Standing};
use crate::plan::records::rollout::{Rollout, State};

pub struct Gates<'a> {
    fleet: &'a Fleet<'a>,
    /// The staged rollouts, by the place of their stage.
    by_place: BTreeMap<usize, Vec<&'a Rollout>>,
    /// These three are by subject, or by cluster.
    pending: BTreeMap<&'a Key, &'a Rollout>,
    on_trial: BTreeSet<&'a Key>,
    stalled: BTreeSet<&'a Key>,
    /// These two are by the place of a stage, and by when a change was first seen.
    waits: BTreeMap<(usize, Timestamp), Option<StageWait>>,
    codes: BTreeMap<(usize, Timestamp), String>,
    /// By place, where more clusters are in trouble than may be.
    halts: BTreeMap<usize, StageWait>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StageWait {
    pub stage: String,
    reason: Reason,
}

/// The graver, the earlier.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Reverted(Key),
    Stalled(Key),
    Broken(Key),
    ProvesNothing,
    Arriving(Key),
    Unhealthy(Key, String),
    Rolling(Key),
    Soaking(Timestamp),
}

impl<'a> Gates<'a> {
    pub fn of(fleet: &'a Fleet<'a>, open: &'a [Rollout]) -> Self {
        let staged = open
            .iter()
            .filter(|it| it.is_staged() && fleet.limits.is_staged() && fleet.has(&it.cluster));
        let pending = staged.clone().filter(|it| it.is_pending());
        let is_tried = |it: &&Rollout| it.is_on_trial() || it.state == State::Starting;
        let mut gates = Self {
            fleet,
            by_place: BTreeMap::new(),
            pending: pending.clone().map(|it| (&it.subject, it)).collect(),
            on_trial: staged.clone().filter(is_tried).map(|it| &it.subject).collect(),
            stalled: staged.clone().filter(|it| it.stall.is_some()).map(|it| &it.cluster).collect(),
            waits: BTreeMap::new(),
            codes: approval::codes(fleet, open),
            halts: BTreeMap::new(),
        };
        for rollout in staged {
            gates.by_place.entry(fleet.place_of(&rollout.cluster)).or_default().push(rollout);
        }

        let changes: BTreeSet<(usize, Timestamp)> =
            pending.map(|it| (fleet.place_of(&it.cluster), it.seen)).collect();
        let wait =
            |(place, seen)| ((place, seen), (0..place).find_map(|it| gates.wait_for(it, seen)));
        gates.waits = changes.into_iter().map(wait).collect();
        gates.halts =
            gates.by_place.keys().filter_map(|place| Some((*place, gates.halt(*place)?))).collect();
        gates
    }

    pub fn rollouts_in(&self, place: usize) -> impl Iterator<Item = &'a Rollout> {
        self.by_place.get(&place).into_iter().flatten().copied()
    }

    fn wait(&self, place: usize, reason: Reason) -> StageWait {
        StageWait { stage: self.fleet.limits.stage(place).label().to_owned(), reason }
    }

    fn tolerates(&self, place: usize, failures: usize) -> bool {
        failures <= self.fleet.limits.stage(place).max_failed.of(self.fleet.size_of(place))
    }

    /// Why the stage at `place` has yet to prove the changes that were there at the time `seen`.
    fn wait_for(&self, place: usize, seen: Timestamp) -> Option<StageWait> {
        let mut failed = BTreeMap::new();
        let mut skipped = BTreeSet::new();
        let mut waits = Vec::new();
        for cluster in self.fleet.clusters_in(place) {
            match self.fleet.standing(cluster) {
                Standing::Skipped => drop(skipped.insert(cluster)),
                Standing::Broken => drop(failed.insert(cluster, Reason::Broken(cluster.clone()))),
                Standing::Arriving => waits.push((cluster, Reason::Arriving(cluster.clone()))),
                Standing::Sound => {}
            }
        }

        let (mut has_proof, mut lacks_its_part) = (false, false);
        for rollout in self.rollouts_in(place).filter(|it| it.owes <= seen) {
            let cluster = &rollout.cluster;
            if rollout.state == State::Reverted {
                if seen <= rollout.seen {
                    return Some(self.wait(place, Reason::Reverted(cluster.clone())));
                }
                continue;
            }

            let is_skipped = self.fleet.standing(&rollout.subject) == Standing::Skipped
                || skipped.contains(cluster);
            if rollout.stall.is_some() && !is_skipped {
                failed.insert(cluster, Reason::Stalled(cluster.clone()));
            }
            match self.lack(place, rollout) {
                _ if is_skipped || failed.contains_key(cluster) => {
                    lacks_its_part |= rollout.seen == seen
                }
                Some(reason) => waits.push((cluster, reason)),
                None => has_proof = true,
            }
        }

        if !self.tolerates(place, failed.len()) {
            return failed.into_values().min().map(|reason| self.wait(place, reason));
        }
        let size = self.fleet.size_of(place);
        let is_all_out = size > 0 && failed.len() + skipped.len() >= size;
        let waits = waits.into_iter().filter(|(cluster, _)| !failed.contains_key(cluster));
        let gravest = waits.map(|(_, reason)| reason).reduce(|one, other| match (&one, &other) {
            (Reason::Soaking(_), Reason::Soaking(_)) => one.max(other),
            _ => one.min(other),
        });
        let is_unproven = is_all_out || lacks_its_part && !has_proof;
        gravest
            .or(is_unproven.then_some(Reason::ProvesNothing))
            .map(|reason| self.wait(place, reason))
    }

    fn lack(&self, place: usize, rollout: &Rollout) -> Option<Reason> {
        let cluster = rollout.cluster.clone();
        if let Some(cause) = rollout.ailment() {
            return Some(Reason::Unhealthy(cluster, cause.to_owned()));
        }
        let end = |since: Timestamp| since.checked_add(self.fleet.limits.stage(place).soak).ok();
        match &rollout.soak {
            _ if rollout.is_proven => None,
            Some(soak) => Some(Reason::Soaking(end(soak.since).unwrap_or(Timestamp::MAX))),
            None => Some(Reason::Rolling(cluster)),
        }
    }

    /// Why no more of a stage's own clusters may start.
    fn halt(&self, place: usize) -> Option<StageWait> {
        let mut troubled = BTreeMap::new();
        for rollout in self.rollouts_in(place).filter(|it| !it.is_proven) {
            let cluster = &rollout.cluster;
            if self.fleet.standing(&rollout.subject) == Standing::Skipped {
                continue;
            } else if rollout.stall.is_some() {
                troubled.insert(cluster, Reason::Stalled(cluster.clone()));
            } else if let Some(cause) = rollout.ailment() {
                troubled
                    .entry(cluster)
                    .or_insert(Reason::Unhealthy(cluster.clone(), cause.to_owned()));
            }
        }
        if self.tolerates(place, troubled.len()) {
            return None;
        }
        troubled.into_values().min().map(|reason| self.wait(place, reason))
    }

    /// `may_mend`: it is let past the failures of its own stage, as a pool that is on trial is.
    pub fn obstacle(&self, subject: &Key, may_mend: bool) -> Option<Obstacle> {
        let rollout = self.pending.get(subject).filter(|rollout| !rollout.is_revert)?;
        let place = self.fleet.place_of(&rollout.cluster);
        let earlier = self.waits.get(&(place, rollout.seen)).and_then(Option::as_ref);
        let own = self.halts.get(&place).filter(|_| !may_mend && !self.on_trial.contains(subject));
        earlier.or(own).cloned().map(Obstacle::Stage)
    }

    pub fn approval(&self, subject: &Key) -> Option<Obstacle> {
        let rollout = self.pending.get(subject).filter(|it| approval::is_needed(self.fleet, it))?;
        let place = self.fleet.place_of(&rollout.cluster);
        let stage = self.fleet.limits.stage(place).label().to_owned();
        Some(Obstacle::Approval { stage, code: self.codes.get(&(place, rollout.seen))?.clone() })
    }

    /// `maxFailed` decides what a stalled cluster halts, so it uses up no turn.
    pub fn is_stalled(&self, cluster: &Key) -> bool {
        self.stalled.contains(cluster)
    }

    /// The clusters whose Machines show that a rollout is not over.
    pub fn unfinished(&self) -> impl Iterator<Item = &'a Key> {
        let all = self.by_place.values().flatten();
        all.filter(|rollout| rollout.state == State::Rolling).map(|rollout| &rollout.cluster)
    }
}

impl StageWait {
    pub fn needs_a_person(&self) -> bool {
        self.reason <= Reason::ProvesNothing
    }

    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match &mut self.reason {
            Reason::Reverted(key)
            | Reason::Stalled(key)
            | Reason::Broken(key)
            | Reason::Arriving(key)
            | Reason::Unhealthy(key, _)
            | Reason::Rolling(key) => key.texts_mut().into(),
            Reason::ProvesNothing | Reason::Soaking(_) => Vec::new(),
        }
    }
}

/// It follows the pool's name.
impl fmt::Display for StageWait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = &self.stage;
        match &self.reason {
            Reason::Reverted(cluster) => write!(
                out,
                "is halted, since its commit was reverted in {cluster} of the stage {stage}; revert \
                 it here too, or expedite it"
            ),
            Reason::Stalled(cluster) => write!(
                out,
                "is halted, since {cluster} of the stage {stage} is stalled; mend or revert that, \
                 or suspend it to go on without it"
            ),
            Reason::Broken(cluster) => {
                write!(
                    out,
                    "is halted until the errors in {cluster} of the stage {stage} are mended"
                )
            }
            Reason::ProvesNothing => write!(
                out,
                "is halted, since no cluster of the stage {stage} can try the change; resume or mend \
                 one, or expedite this"
            ),
            Reason::Arriving(cluster) => {
                write!(out, "waits for {cluster} of the stage {stage} to be resumed")
            }
            Reason::Unhealthy(cluster, cause) => {
                write!(out, "waits for {cluster} of the stage {stage} to be healthy ({cause})")
            }
            Reason::Rolling(cluster) => {
                write!(out, "waits for the stage {stage} to roll ({cluster})")
            }
            Reason::Soaking(until) => {
                write!(out, "waits for the stage {stage} to soak until {until:.0}")
            }
        }
    }
}
