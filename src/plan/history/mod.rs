//! Follows each rollout from the commit that asks for it to the end of its soak.
//!
//! [`follow`] brings the [`History`] up to date with Git and the Machines, and the stages' gates read
//! that. Once turns are given and machines forecast, [`conclude`] notes what starts now.
//! It goes by Machines, so it is true whoever reconciles them.

mod beginning;
mod mirror;
mod news;
mod progress;
mod queue;
pub mod shape;
mod soak;

use std::collections::BTreeSet;

use jiff::Timestamp;

pub use self::beginning::Admission;
use self::news::Happening;
use super::pacing::{Fleet, Obstacle, Standing};
use super::records::history::History;
use super::records::rollout::{Rollout, State};
use super::remarks::Remarks;
use super::stages::approval;
use super::{Change, Hold, HoldReason, PlanInput, SyncWait, Waiting};
use crate::object::Key;
use crate::text::Problem;

/// While the archive cannot be written.
const MOST_CLOSED: usize = 500;

#[derive(Clone)]
pub struct Followed {
    pub history: History,
    /// The codes that have approved something in this plan.
    pub redeemed: BTreeSet<String>,
    happenings: Vec<(Happening, Rollout)>,
}

pub struct Conclusion {
    pub history: History,
    pub unrecorded: Vec<Change>,
    pub remarks: Remarks,
    /// When a deadline passes or a soak ends.
    pub next_look: Option<Timestamp>,
}

pub fn follow(input: PlanInput, fleet: &Fleet) -> Followed {
    let history = input.record.history.clone();
    let mut followed = Followed { history, redeemed: BTreeSet::new(), happenings: Vec::new() };
    // An empty source is taken for an accident.
    if input.desired.is_hollow() {
        return followed;
    }

    let stages = input.desired.config.rollouts.stages.iter();
    followed.history.stages =
        stages.map(|it| (it.name.clone(), it.selector.clone().unwrap_or_default())).collect();
    mirror::restore(input, &mut followed.history.open);

    queue::confirm(input, fleet, &mut followed);
    advance(input, fleet, &mut followed);
    queue::refresh(input, fleet, &mut followed);
    followed.redeemed = approval::redeem(input, fleet, &mut followed.history.open);
    retire(input, fleet, &mut followed.history);
    followed
}

fn advance(input: PlanInput, fleet: &Fleet, followed: &mut Followed) {
    let Followed { history, happenings, .. } = followed;
    let busy = history.open.iter().filter(|it| it.is_under_way());
    let busy: Vec<Key> = busy.map(|it| it.subject.clone()).collect();

    for rollout in &mut history.open {
        if fleet.standing(&rollout.cluster) == Standing::Arriving {
            continue;
        }
        let was_stalled = rollout.stall.is_some();
        let was_under_way = rollout.is_under_way();
        if was_under_way {
            progress::advance(input, fleet, rollout);
        }
        if rollout.state == State::Finished && is_soaked(input, rollout) {
            let is_disturbed = !was_under_way && busy.contains(&rollout.subject);
            soak::advance(input, fleet.stage_of(&rollout.cluster), rollout, is_disturbed);
        }

        let has_moved = rollout.state == State::Finished || rollout.progress.replaced > 0;
        if rollout.stall.is_some() && !was_stalled {
            rollout.mends_a_stall = false;
            happenings.push((Happening::Stalled, rollout.clone()));
        } else if rollout.stall.is_none() && (was_stalled || rollout.mends_a_stall && has_moved) {
            rollout.mends_a_stall = false;
            happenings.push((Happening::Recovered, rollout.clone()));
        }
        if was_under_way && rollout.state == State::Finished {
            happenings.push((Happening::Finished, rollout.clone()));
        }
    }
}

fn is_soaked(input: PlanInput, rollout: &Rollout) -> bool {
    rollout.is_staged() && input.desired.config.rollouts.is_staged()
}

/// Whether a change in a later stage waits for `rollout`.
fn has_dependents(
    fleet: &Fleet,
    waiting: &BTreeSet<(usize, Timestamp)>,
    rollout: &Rollout,
) -> bool {
    let place = fleet.place_of(&rollout.cluster);
    let depends = |seen: Timestamp| {
        rollout.owes <= seen && (rollout.state != State::Reverted || seen <= rollout.seen)
    };
    waiting.iter().any(|(later, seen)| *later > place && depends(*seen))
}

/// The place of each one's stage, and when it was first seen.
fn waiting_changes(fleet: &Fleet, open: &[Rollout]) -> BTreeSet<(usize, Timestamp)> {
    let waiting = open.iter().filter(|it| it.is_staged() && it.is_pending());
    waiting.map(|it| (fleet.place_of(&it.cluster), it.seen)).collect()
}

fn retire(input: PlanInput, fleet: &Fleet, history: &mut History) {
    let waiting = waiting_changes(fleet, &history.open);
    let is_over = |rollout: &mut Rollout| match rollout.state {
        State::Queued | State::Starting | State::Rolling => false,
        State::Superseded => true,
        _ if !is_soaked(input, rollout) || !fleet.has(&rollout.cluster) => true,
        _ => !rollout.is_on_trial() && !has_dependents(fleet, &waiting, rollout),
    };

    history.closed.drain(..history.closed.len().saturating_sub(MOST_CLOSED));
    let over: Vec<Rollout> = history.open.extract_if(.., is_over).collect();
    history.closed.extend(over.into_iter().map(|it| Rollout { soak: None, ..it }));
}

/// `is_dirty` says which clusters were drafted.
pub fn conclude(
    input: PlanInput,
    mut followed: Followed,
    admission: &Admission,
    is_dirty: impl Fn(&Key) -> bool,
) -> Conclusion {
    let fleet = admission.fleet;
    beginning::note(input, admission, &mut followed);
    let mut remarks = news::tell(input, admission, &mut followed);
    let history = followed.history;

    let waiting = waiting_changes(fleet, &history.open);
    for rollout in history.open.iter().filter(|it| is_dirty(&it.cluster)) {
        let cluster = &rollout.cluster;
        if let Some(stall) = &rollout.stall {
            remarks.warnings.push(Problem::about(cluster, stall.to_string()));
        }
        if rollout.state == State::Rolling && fleet.is_paused(cluster) {
            let reason =
                HoldReason::Turn { pool: rollout.subject.clone(), obstacle: Obstacle::Paused };
            remarks.held.push(Hold { cluster: Some(cluster.clone()), reason });
        } else if rollout.is_on_trial()
            && fleet.standing(&rollout.subject) == Standing::Sound
            && has_dependents(fleet, &waiting, rollout)
        {
            remarks.waiting.push(Waiting { key: cluster.clone(), reason: SyncWait::Stage });
        }
    }

    let looks = history.open.iter().filter_map(|rollout| {
        progress::next_look(input, rollout)
            .or_else(|| soak::next_look(input, fleet.stage_of(&rollout.cluster), rollout))
    });
    Conclusion {
        next_look: looks.min(),
        unrecorded: mirror::changes(input, fleet, &history.open),
        remarks,
        history,
    }
}

impl History {
    /// Takes back the starts whose writes an error stops.
    pub(super) fn withhold(&mut self, is_withheld: impl Fn(&Key) -> bool) {
        let is_stopped = |it: &Rollout| it.state == State::Starting && is_withheld(&it.subject);
        self.open.retain(|rollout| rollout.is_staged() || !is_stopped(rollout));
        self.open.iter_mut().filter(|it| is_stopped(it)).for_each(beginning::take_back);
    }
}
