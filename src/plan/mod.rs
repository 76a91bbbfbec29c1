//! Desired + Live → [`Plan`]. `plan` prints the result, and `sync` and `run` carry it out.
//!
//! The fleet is divided into [units](unit): each cluster, and each object that several clusters or
//! none use. What a commit [takes away](removal) is judged first.
//! Each unit is then [drafted](draft) alone. What else needs the whole fleet is
//! [arbitrated](arbitration) over small summaries. Each unit is then [finished](finish) with what
//! it was granted, and its machines are [forecast]. Every step returns what it found, and changes
//! nothing that another has made.

mod arbitration;
mod change;
pub mod dependencies;
mod diff;
mod dirty;
mod draft;
mod finish;
mod forecast;
pub mod guards;
mod hold;
mod input;
mod masking;
mod model;
mod offline;
mod pacing;
mod pool;
mod prune;
pub mod records;
mod remarks;
mod removal;
pub mod revision;
mod topology;
mod unit;
mod wait;
mod world;

use rayon::prelude::*;

pub use self::change::{Action, Cause, Change, Stage};
pub use self::dependencies::watched_kinds::{kinds_of_classes, resources_to_follow};
pub use self::diff::fields::FieldChange;
pub use self::dirty::Dirty;
use self::draft::{Draft, Predictions};
use self::finish::Finished;
pub use self::forecast::model::{Certainty, Drain, PoolForecast, Removal};
pub use self::hold::{Guard, Hold, HoldReason};
pub use self::input::{PlanInput, Restrictions};
pub use self::model::Plan;
pub use self::offline::{fresh_install, imagine, offline, topologies};
pub use self::records::agent::Record;
use self::records::ledger::Ledger;
pub use self::records::owner::Agent;
use self::remarks::Remarks;
use self::topology::Classes;
use self::unit::Unit;
pub use self::wait::{SyncWait, Waiting};
use crate::text::Problem;

/// The repair of one cluster is over before another thread would wake.
const FEWEST_UNITS_FOR_A_CORE: usize = 8;

/// Plans the `dirty` part of the fleet.
pub fn plan(input: PlanInput, dirty: &Dirty) -> Plan {
    let (binding, membership) =
        rayon::join(|| revision::bind(input, |key| dirty.covers(key)), || dirty.membership(input));
    let mut targets = binding.targets;
    let classes = Classes::bind(input, &mut targets);
    let units = Unit::divide(input, &membership, targets, dirty);
    let checked = guards::check_fleet(input, &units).and(Remarks::warnings(binding.warnings));
    let removals = removal::judge(input, &units);

    let drafts: Vec<Draft> = units
        .into_par_iter()
        .with_min_len(FEWEST_UNITS_FOR_A_CORE)
        .map(|unit| Draft::of(input, unit, &removals, &classes))
        .collect();

    let summaries = dirty.summaries(&drafts);
    let errors: Vec<Problem> = drafts
        .iter()
        .flat_map(|draft| &draft.remarks.errors)
        .chain(&checked.errors)
        .cloned()
        .collect();
    let grants = arbitration::arbitrate(input, &membership, &summaries, &errors);

    let predictions = Predictions::of(input, &drafts);
    let finished: Vec<Finished> = drafts
        .par_iter()
        .with_min_len(FEWEST_UNITS_FOR_A_CORE)
        .map(|draft| finish::finish(input, draft, &grants, &predictions))
        .collect();

    let forecast =
        forecast::forecast(input, &drafts, &finished, &grants.halted, &predictions, &classes);

    let remarks = checked.and(grants.remarks).and(removals.remarks.clone());
    let ledger = Ledger { turns: grants.clocks, ..removals.ledger.clone() };
    let record = Record { ledger, ..input.record.next(input) };
    Plan::assemble(record, membership.clone(), summaries, remarks, finished, forecast)
}

#[cfg(test)]
mod tests;
