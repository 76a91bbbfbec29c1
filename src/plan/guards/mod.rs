//! What must not be applied, or not yet. Each guard says why, with the mend in its message.
//!
//! A guard that reads and objects is one function in one of the two lists here: an error from it
//! holds back the clusters of the object that it is about.
//! `halt` and `drift` also change what is written, so the steps call them by name.

pub mod drift;
mod endpoint;
pub mod halt;
pub mod hand_over;
pub mod live_checks;
mod lost_variables;
mod needs;
mod republished;
mod restraints;
pub mod sharing;

use super::remarks::Remarks;
use super::unit::Unit;
use super::{PlanInput, records};

/// These look at one unit.
const OF_UNITS: &[fn(PlanInput, &Unit) -> Remarks] = &[
    live_checks::unserved,
    live_checks::out_of_scope,
    live_checks::repointed_cluster,
    live_checks::version_skew,
    live_checks::of_another_agent,
    live_checks::early_consent,
    endpoint::check,
    needs::check,
    records::unreadable,
];

/// These compare units, or are about none.
const OF_THE_FLEET: &[fn(PlanInput, &[Unit]) -> Remarks] = &[
    sharing::check,
    lost_variables::check,
    lost_variables::unread,
    republished::check,
    hand_over::remind,
    restraints::windows,
    restraints::window_selectors,
    restraints::in_place,
];

pub(super) fn check_unit(input: PlanInput, unit: &Unit) -> Remarks {
    OF_UNITS.iter().map(|check| check(input, unit)).collect()
}

pub(super) fn check_fleet(input: PlanInput, units: &[Unit]) -> Remarks {
    let known = Remarks {
        errors: [&input.desired.errors[..], &input.restrictions.refusals].concat(),
        warnings: input.desired.warnings.clone(),
        ..Remarks::default()
    };
    known.and(OF_THE_FLEET.iter().map(|check| check(input, units)).collect())
}
