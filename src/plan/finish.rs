//! The last step for one unit: the writes that it makes now, given what it was granted.

use std::collections::BTreeSet;

use super::arbitration::Grants;
use super::diff::changes::Outcomes;
use super::diff::in_place;
use super::draft::{Draft, Predictions};
use super::forecast::victim_marks::{self, Marks};
use super::guards::drift;
use super::remarks::Remarks;
use super::{Cause, Change, Guard, PlanInput, SyncWait, pacing, prune, replacements};
use crate::object::{Key, Write};
use crate::text::Problem;

pub struct Finished {
    pub changes: Vec<Change>,
    /// Changes to pools that wait their turn.
    pub deferred: Vec<Change>,
    /// Changes to Remuda's records alone.
    pub unrecorded: Vec<Change>,
    pub differing: BTreeSet<Key>,
    /// The pools whose deferred change will never be made, as they stay.
    pub refused: Outcomes,
    pub marks: Marks,
    pub remarks: Remarks,
}

pub fn finish(
    input: PlanInput,
    draft: &Draft,
    grants: &Grants,
    predictions: &Predictions,
) -> Finished {
    let unit = &draft.unit;
    let paced = pacing::enforce(input, draft, grants);

    // These two act on machines, so they go by the pools as they are applied now.
    let in_place = in_place::propagate(input, &paced.outcomes, predictions);
    let victims = victim_marks::steer(input, &paced.outcomes);
    let pruning = prune::prune(input, draft, &grants.deletions, &paced.without_a_turn, predictions);

    let replaced = replacements::finish(input, unit);

    // Whatever a step above asks for may be suspended, and drift is told of only where it is not.
    let mut changes =
        [paced.changes, in_place.changes, victims.changes, pruning.changes, replaced.changes]
            .concat();
    // An override has to last until a replaced pool can go.
    if paced.remarks.held.iter().any(|hold| hold.guard() == Guard::Successor)
        || pruning.remarks.waiting.iter().any(|it| matches!(it.reason, SyncWait::Successor(_)))
    {
        changes.retain(|change| change.cause != Cause::Expedite);
    }
    let allowed = grants.halted.enforce(input, unit, changes);
    let attended = drift::attend(input, unit.membership, allowed.changes);

    let mut unrecorded = paced.unrecorded;
    unrecorded.retain(|change| !grants.halted.covers(&change.key));

    let remarks = Remarks::from_iter([
        draft.remarks.clone(),
        paced.remarks,
        in_place.remarks,
        victims.remarks,
        pruning.remarks,
        replaced.remarks,
        allowed.remarks,
        attended.remarks,
        Remarks::errors(attended.changes.iter().filter_map(misfit)),
    ]);
    Finished {
        changes: attended.changes,
        deferred: paced.deferred,
        unrecorded,
        differing: draft.differing(),
        refused: paced.refused,
        marks: victims.marks,
        remarks,
    }
}

/// A preview must not show a write that the client would refuse.
fn misfit(change: &Change) -> Option<Problem> {
    let misfit = change.writes.iter().find_map(Write::misfit)?;
    Some(Problem {
        place: change.place.clone(),
        ..Problem::about(&change.declared, misfit.to_string())
    })
}

/// The changes that a step asks for or lets through, and what it has to say.
#[derive(Default)]
pub struct Proposal {
    pub changes: Vec<Change>,
    pub remarks: Remarks,
}
