//! Desired + Live → [`Plan`]. Pure: `plan` prints the result, `sync` and `run` carry it out.

pub mod dependencies;
mod diff;
mod forecast;
pub mod guards;
mod masking;
mod model;
mod pacing;
mod prune;
pub mod records;
pub mod revision;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use self::dependencies::membership::Membership;
pub use self::dependencies::watched_kinds::resources_to_follow;
pub use self::diff::fields::FieldChange;
use self::diff::{changes, in_place};
use self::forecast::{control_plane, host_shortage, progress, victim_marks};
use self::guards::{drift, halt, hand_over, live_checks, lost_variables, sharing, shrink};
pub use self::model::{
    Action, Cause, Certainty, Change, Drain, Guard, Hold, Plan, PoolForecast, Removal, SyncWait,
    Waiting,
};
use self::records::admitted::Admitted;
pub use self::records::agent::Record;
pub use self::records::owner::Agent;
use self::revision::bootstrap_inputs;
use crate::desired::Desired;
use crate::fleet::Dialect;
use crate::live::Live;
use crate::object::{Key, Object};
use crate::text::Problem;

/// Everything that a plan depends on.
#[derive(Clone, Copy)]
pub struct PlanInput<'a> {
    pub desired: &'a Desired,
    pub live: &'a Live,
    pub agent: &'a Agent,
    pub record: &'a Record,
    pub restrictions: &'a Restrictions,
    pub now: Timestamp,
    /// `live` is imagined: it holds what an earlier commit would have made, and no machines.
    pub is_offline: bool,
}

/// What the agent has learnt, or was told, not to write.
#[derive(Clone, Default)]
pub struct Restrictions {
    pub only_reports_drift: bool,
    /// Objects whose drift another writer keeps bringing back.
    pub contested: BTreeSet<Key>,
    /// What the server said to an earlier plan of the same pass.
    pub refusals: Vec<Problem>,
}

static UNRESTRICTED: Restrictions =
    Restrictions { only_reports_drift: false, contested: BTreeSet::new(), refusals: Vec::new() };

impl<'a> PlanInput<'a> {
    pub fn offline(
        desired: &'a Desired,
        live: &'a Live,
        agent: &'a Agent,
        record: &'a Record,
        now: Timestamp,
    ) -> Self {
        Self { desired, live, agent, record, restrictions: &UNRESTRICTED, now, is_offline: true }
    }
}

/// An object as it should be on the server: under its live name, and with its references bound.
pub struct Target {
    /// What Git calls it.
    declared: Key,
    object: Object,
    admitted: Admitted,
    revision: Option<revision::Revision>,
    /// The revision that its user has today.
    replaces: Option<Key>,
}

type Targets = BTreeMap<Key, Target>;

pub fn plan(input: PlanInput) -> Plan {
    let errors = [&input.desired.errors[..], &input.restrictions.refusals].concat();
    let mut warnings = input.desired.warnings.clone();
    let (mut targets, membership) =
        rayon::join(|| revision::bind(input, &mut warnings), || Membership::of(input));
    let mut plan = Plan { errors, warnings, membership, ..Plan::default() };
    live_checks::against_live(input, &targets, &mut plan);
    plan.errors.extend(records::unreadable(input, &targets));
    sharing::check(input, &mut plan);
    lost_variables::check(input, &targets, &mut plan);
    hand_over::remind(input, &mut plan);
    let spared = shrink::guard(input, &mut targets, &mut plan);
    pacing::record(&mut targets);
    let eventual = changes::compare(input, &targets, &mut plan);
    plan.differing = plan.changes.iter().map(|change| change.declared.clone()).collect();
    let halted = halt::Halted::of(input, &plan);
    let mut outcomes = eventual.clone();
    outcomes.append(&mut pacing::pace(input, &mut targets, &eventual, &halted, &mut plan));
    in_place::propagate(input, &targets, &outcomes, &mut plan);
    let marks = victim_marks::steer(input, &outcomes, &mut plan);
    prune::prune(input, &targets, &spared, &mut plan);
    // Machines that are patched, and objects that are pruned, may be suspended too.
    let halted = halt::Halted::of(input, &plan);
    halted.enforce(input, &mut plan);
    drift::attend(input, &mut plan);
    bootstrap_inputs::warn_of_old_content(input, &mut plan);
    forecast::forecast(input, &eventual, &marks, &halted, &mut plan);
    control_plane::warn_of_dns(input, &eventual, &mut plan);
    host_shortage::warn_of_shortage(input, &eventual, &mut plan);
    progress::observe(input, &targets, &halted, &mut plan);
    plan.record = input.record.next(input);
    plan.checked = plan.eventual_changes().map(|change| change.declared.clone()).collect();
    plan.add_errors_and_withhold(Vec::new());
    plan
}

/// The objects as a server that has none of them would get them, without Remuda's own records.
pub fn fresh_install(desired: &Desired) -> Vec<Object> {
    let (live, agent, record) = (Live::default(), Agent::default(), Record::default());
    let input = PlanInput::offline(desired, &live, &agent, &record, Timestamp::MIN);
    let mut targets: Vec<Target> =
        revision::bind(input, &mut Vec::<Problem>::new()).into_values().collect();
    targets.sort_by_cached_key(|target| changes::stage(desired, &target.declared));
    targets.into_iter().map(|target| target.object).collect()
}

/// The objects, Remuda's records included, that a sync would leave on an empty server.
pub fn imagine(desired: &Desired, agent: &Agent, now: Timestamp) -> Vec<Object> {
    let (live, record) = (Live::default(), Record::default());
    let input = PlanInput::offline(desired, &live, agent, &record, now);
    // Errors are no reason to imagine that objects are missing.
    let (mut targets, mut plan) = (revision::bind(input, &mut Vec::new()), Plan::default());
    shrink::guard(input, &mut targets, &mut plan);
    pacing::record(&mut targets);
    changes::compare(input, &targets, &mut plan).into_values().collect()
}

/// What merging `desired` would do to a server that holds exactly `base`.
pub fn offline(
    desired: &Desired,
    base: Option<&Desired>,
    dialect: Dialect,
    now: Timestamp,
) -> Plan {
    let (agent, record) =
        (Agent::default(), Record { dialect: Some(dialect), ..Record::default() });
    let live: Live = base.into_iter().flat_map(|base| imagine(base, &agent, now)).collect();
    let mut plan = plan(PlanInput::offline(desired, &live, &agent, &record, now));
    plan.warnings.extend(crate::desired::misspellings(desired));
    if let Some(base) = base {
        plan.mark_unknown_consents(desired, base, &live);
        plan.mark_unknown_ciphertext(desired, base);
    }
    plan
}

#[cfg(test)]
mod tests;
