//! Desired + Live → [`Plan`]. Pure: `plan` prints the result, `sync` and `run` carry it out.

mod admitted;
mod cede;
mod changes;
pub mod check;
mod control_plane;
mod diff;
mod fields;
mod halt;
mod in_place;
mod inputs;
mod interest;
mod marks;
mod membership;
mod model;
mod outlook;
mod owner;
mod progress;
mod prune;
mod record;
mod revision;
mod shrink;

use std::collections::BTreeMap;

use jiff::Timestamp;

pub use diff::FieldChange;
pub use interest::resources_to_follow;
pub use model::{Action, Cause, Certainty, Change, Guard, Hold, Outlook, Plan, Removal, Wait, Waiting};
pub use owner::Agent;
pub use record::Record;

use crate::api::{Key, Object, Problem};
use crate::fleet::Dialect;
use crate::live::{Live, Write};
use crate::render::Desired;
use admitted::Admitted;
use membership::Membership;

/// Everything that a plan depends on.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub desired: &'a Desired,
    pub live: &'a Live,
    pub agent: &'a Agent,
    pub record: &'a Record,
    pub now: Timestamp,
    /// `live` is imagined: it holds what an earlier commit would have made, and no machines.
    pub is_offline: bool,
}

/// An object as it should be on the server: under its live name, and with its references bound.
struct Target {
    /// What Git calls it.
    declared: Key,
    object: Object,
    admitted: Admitted,
    revision: Option<revision::Revision>,
    /// The revision that its user has today.
    replaces: Option<Key>,
}

type Targets = BTreeMap<Key, Target>;

pub fn plan(scene: Scene) -> Plan {
    let mut plan = Plan {
        errors: scene.desired.errors.clone(),
        warnings: scene.desired.warnings.clone(),
        membership: Membership::of(scene),
        ..Plan::default()
    };
    let mut targets = revision::bind(scene, &mut plan.warnings);
    check::against_live(scene, &targets, &mut plan);
    let spared = shrink::guard(scene, &mut targets, &mut plan);
    let outcomes = changes::compare(scene, &targets, &mut plan);
    in_place::propagate(scene, &targets, &outcomes, &mut plan);
    let marks = marks::steer(scene, &outcomes, &mut plan);
    prune::prune(scene, &targets, &spared, &mut plan);
    let halted = halt::halt(scene, &mut plan);
    inputs::warn_of_old_content(scene, &mut plan);
    outlook::forecast(scene, &outcomes, &marks, &halted, &mut plan);
    progress::observe(scene, &targets, &halted, &mut plan);
    plan.record = scene.record.next(scene);
    plan.checked = plan.changes.iter().map(|change| change.declared.clone()).collect();
    plan.refuse(Vec::new());
    plan
}

/// The objects as a server that has none of them would get them, without Remuda's own records.
pub fn fresh_install(desired: &Desired) -> Vec<Object> {
    let (live, agent, record) = (Live::default(), Agent::default(), Record::default());
    let scene = Scene { desired, live: &live, agent: &agent, record: &record, now: Timestamp::MIN, is_offline: true };
    let mut targets: Vec<Target> = revision::bind(scene, &mut Vec::<Problem>::new()).into_values().collect();
    targets.sort_by_cached_key(|target| changes::stage(desired, &target.declared));
    targets.into_iter().map(|target| target.object).collect()
}

/// What merging `desired` would do to a server that holds exactly `base`.
pub fn offline(desired: &Desired, base: Option<&Desired>, dialect: Dialect, now: Timestamp) -> Plan {
    let (agent, record) = (Agent::default(), Record { dialect: Some(dialect), ..Record::default() });
    let scene = Scene { desired, live: &Live::default(), agent: &agent, record: &record, now, is_offline: true };
    let Some(base) = base else { return plan(scene) };
    // The base's own errors are no reason to imagine that its objects are missing.
    let mut before = Plan::default();
    let base = Scene { desired: base, ..scene };
    let mut targets = revision::bind(base, &mut Vec::new());
    shrink::guard(base, &mut targets, &mut before);
    changes::compare(base, &targets, &mut before);
    let applied = before.changes.into_iter().flat_map(|change| change.writes).filter_map(|write| match write {
        Write::Apply(object) => Some(object),
        _ => None,
    });
    plan(Scene { live: &applied.collect(), ..scene })
}

#[cfg(test)]
mod tests;
