//! Plans that need no server.

use jiff::Timestamp;
use rayon::prelude::*;

use super::dependencies::membership::Membership;
use super::diff::changes;
use super::guards::shrink;
use super::revision::{self, Target};
use super::unit::Unit;
use super::world::Imagined;
use super::{Agent, Dirty, Plan, PlanInput, Record, Stage, draft, plan};
use crate::desired::{Desired, misspellings};
use crate::fleet::Dialect;
use crate::object::Object;

/// The objects as a server that has none of them would get them, without Remuda's own records.
pub fn fresh_install(desired: &Desired) -> Vec<Object> {
    let world = Imagined::default();
    let agent = Agent::default();
    let record = Record::default();
    let input = PlanInput::new(desired, &world, &agent, &record, Timestamp::MIN);

    let mut targets: Vec<Target> = revision::bind(input, |_| true).targets.into_values().collect();
    targets.sort_by_cached_key(|target| Stage::of(desired, &target.declared));
    targets.into_iter().map(|target| target.object).collect()
}

/// The objects, Remuda's records included, that a sync would leave on an empty server.
/// Errors are no reason to imagine that objects are missing, so nothing is checked.
pub fn imagine(desired: &Desired, agent: &Agent, now: Timestamp) -> Vec<Object> {
    let world = Imagined::default();
    let record = Record::default();
    let input = PlanInput::new(desired, &world, agent, &record, now);
    let membership = Membership::of(desired, input.live, agent);
    let targets = revision::bind(input, |_| true).targets;

    let outcomes = |unit: Unit| {
        let sizes = shrink::check(input, &unit);
        changes::compare(input, &draft::admit(unit, &sizes).targets).outcomes.into_values()
    };
    let units = Unit::divide(input, &membership, targets, &Dirty::All);
    units.into_par_iter().flat_map_iter(outcomes).collect()
}

/// What merging `desired` would do to a server that holds exactly `base`.
pub fn offline(
    desired: &Desired,
    base: Option<&Desired>,
    dialect: Dialect,
    now: Timestamp,
) -> Plan {
    let agent = Agent::default();
    let record = Record { dialect: Some(dialect), ..Record::default() };
    let world: Imagined = base.into_iter().flat_map(|base| imagine(base, &agent, now)).collect();
    let input = PlanInput::new(desired, &world, &agent, &record, now);

    let mut plan = plan(input, &Dirty::All);
    plan.warnings.extend(misspellings(desired));
    if let Some(base) = base {
        plan.mark_unknown_consents(desired, base, input.live);
        plan.mark_unknown_ciphertext(desired, base);
    }
    plan
}
