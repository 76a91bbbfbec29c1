//! The decisions that need the whole fleet: what is left alone, whose turn it is, and whether
//! anything may be deleted.
//!
//! It reads summaries and no objects, so a unit that has not changed need not be drafted again.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::PlanInput;
use super::guards::halt::{Halted, Halts};
use super::pacing::{self, Fleet, Rollouts, Turns};
use super::prune::{Permit, Stake};
use super::records::ledger::Turn;
use super::remarks::Remarks;
use super::stages::Gates;
use super::unit::UnitId;
use crate::object::Key;

/// All that the other units need to know of one.
#[derive(PartialEq)]
pub struct Summary {
    pub halts: Halts,
    /// `None` for a unit with nothing that is paced.
    pub rollouts: Option<Rollouts>,
    pub deletions: Stake,
}

pub type Summaries = BTreeMap<UnitId, Arc<Summary>>;

pub struct Grants<'a> {
    pub halted: &'a Halted<'a>,
    pub turns: Turns,
    pub refused_bookings: BTreeMap<Key, Timestamp>,
    /// For the ledger.
    pub clocks: BTreeMap<String, Turn>,
    pub deletions: Permit,
    pub remarks: Remarks,
}

pub fn arbitrate<'a>(
    input: PlanInput,
    summaries: &Summaries,
    halted: &'a Halted<'a>,
    fleet: &Fleet,
    gates: &Gates,
) -> Grants<'a> {
    let turns = pacing::grant(fleet, gates, input.now);
    let refused_bookings = pacing::bookings::refused(fleet);
    let clocks = pacing::clocks(input, fleet.all(), &turns);

    let stakes = summaries.values().map(|summary| &summary.deletions);
    let deletions = Permit::of(stakes, input.desired.is_hollow());

    Grants { halted, turns, refused_bookings, clocks, remarks: deletions.remarks(), deletions }
}
