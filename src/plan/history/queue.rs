//! The changes that Git asks for, until they are seen to have been made.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::news::Happening;
use super::{Followed, progress, shape};
use crate::desired::Commit;
use crate::object::{Key, kinds};
use crate::plan::PlanInput;
use crate::plan::pacing::{Departure, Fleet, Standing};
use crate::plan::records::rollout::{Rollout, Sort, State};

/// Finds out which of the starts that were noted ahead of their writes have happened.
pub fn confirm(input: PlanInput, fleet: &Fleet, followed: &mut Followed) {
    let open = &mut followed.history.open;
    // If their writes are made in this pass, they are noted again.
    open.retain(|it| it.state != State::Starting || it.is_staged() || is_shrunk(input, it));

    for index in 0..open.len() {
        let mut rollout = match &open[index] {
            it if it.state == State::Starting && !is_still_asked(fleet, it) => it.clone(),
            _ => continue,
        };
        rollout.state = State::Rolling;

        let is_earlier = |it: &&mut Rollout| it.subject == rollout.subject && !it.is_pending();
        let earlier: Vec<&mut Rollout> = open.iter_mut().filter(is_earlier).collect();
        for earlier in earlier {
            if overtake(input.now, &mut rollout, earlier) {
                followed.happenings.push((Happening::Overtaken, earlier.clone()));
            }
        }
        followed.happenings.push((Happening::Started, rollout.clone()));
        open[index] = rollout;
    }
}

/// A topology's pools follow their Cluster a moment later.
fn is_shrunk(input: PlanInput, rollout: &Rollout) -> bool {
    match rollout.sort {
        Sort::Deletion => input.live.get(&rollout.subject).is_none_or(|it| it.is_terminating()),
        _ if rollout.subject.kind == kinds::CLUSTER => true,
        _ => rollout.pools.iter().all(|pool| progress::size(input, &pool.key) < pool.before.len()),
    }
}

fn is_still_asked(fleet: &Fleet, rollout: &Rollout) -> bool {
    rollout.is_staged()
        && match fleet.candidate(&rollout.cluster, &rollout.subject) {
            Some(pool) => pool.departure.as_ref().is_some_and(|it| it.shape == rollout.change),
            None => fleet.standing(&rollout.cluster) == Standing::Broken,
        }
}

/// Returns whether that has ended `earlier` before it finished.
fn overtake(now: Timestamp, later: &mut Rollout, earlier: &mut Rollout) -> bool {
    let was_rolling = earlier.state == State::Rolling;
    let is_rollout = matches!(earlier.sort, Sort::Rollout | Sort::Unasked);
    if later.is_revert && earlier.is_on_trial() {
        earlier.state = State::Reverted;
        earlier.soak = None;
    } else if was_rolling && (is_rollout == later.is_staged() || later.sort == Sort::Deletion) {
        earlier.state = State::Superseded;
        later.owes = later.owes.min(earlier.owes);
    } else {
        return false;
    }

    earlier.ended.get_or_insert(now);
    earlier.paused = None;
    later.mends_a_stall |=
        earlier.stall.take().is_some() | std::mem::take(&mut earlier.mends_a_stall);
    was_rolling
}

/// When the changes of each commit were first seen. They count as of one age, however late the last
/// of them falls due.
pub struct Ages(BTreeMap<String, Timestamp>);

impl Ages {
    pub fn of(open: &[Rollout]) -> Self {
        Self(open.iter().filter_map(|it| Some((it.commit.as_ref()?.id.clone(), it.seen))).collect())
    }

    pub fn seen(&self, commit: Option<&Commit>, now: Timestamp) -> Timestamp {
        commit.and_then(|commit| self.0.get(&commit.id)).copied().unwrap_or(now)
    }
}

/// Makes the queue what Git asks for now.
pub fn refresh(input: PlanInput, fleet: &Fleet, followed: &mut Followed) {
    let open = &mut followed.history.open;
    let ages = Ages::of(open);
    let pending = open.extract_if(.., |it| it.is_staged() && it.is_pending());
    let mut pending: BTreeMap<Key, Rollout> = pending.map(|it| (it.subject.clone(), it)).collect();
    let on_trial = open.iter().rev().filter(|it| it.is_on_trial());
    let good: BTreeMap<Key, String> =
        on_trial.map(|it| (it.subject.clone(), it.good.clone())).collect();

    let mut dropped = Vec::new();
    for (cluster, subject, Departure { shape, from, to }) in fleet.departures() {
        let mut rollout = match pending.remove(subject) {
            Some(known) if known.change == *shape => known,
            earlier => {
                let commit = shape::origin(input.desired, subject, |shape| shape.making);
                let seen = ages.seen(commit.as_ref(), input.now);
                let owes = earlier.iter().map(|it| it.owes).fold(seen, Ord::min);
                dropped.extend(earlier);
                let change = shape.clone();
                Rollout {
                    commit,
                    change,
                    owes,
                    ..Rollout::new(Sort::Rollout, cluster, subject, seen)
                }
            }
        };

        let is_staged = input.desired.config.rollouts.is_staged();
        rollout.stage = is_staged.then(|| fleet.stage_of(cluster).label().to_owned());
        rollout.is_revert = good.get(subject) == Some(to);
        rollout.good.clone_from(good.get(subject).unwrap_or(from));
        open.push(rollout);
    }

    for rollout in pending.into_values() {
        // An error may hide a change that Git still asks for.
        if matches!(fleet.standing(&rollout.cluster), Standing::Broken | Standing::Arriving) {
            open.push(rollout);
        } else {
            dropped.push(rollout);
        }
    }
    followed.happenings.extend(dropped.into_iter().map(|it| (Happening::Overtaken, it)));
}
