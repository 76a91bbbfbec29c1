//! Names who changed what outside Git, and holds back the corrections that are not to be made.

use std::collections::BTreeSet;
use std::fmt;

use crate::object::event::event;
use crate::object::json::dotted;
use crate::object::managed_fields::FieldOwners;
use crate::object::{Key, Object, Write};
use crate::plan::dependencies::membership::Membership;
use crate::plan::finish::Proposal;
use crate::plan::{Action, Cause, Change, FieldChange, Guard, Hold, HoldReason, PlanInput};

/// What someone did to an object.
#[derive(Clone, Debug, PartialEq)]
enum Drift {
    Deleted,
    /// Empty where only Remuda's own records differ.
    Fields(Vec<FieldDrift>),
}

#[derive(Clone, Debug, PartialEq)]
struct FieldDrift {
    path: String,
    edit: Edit,
    /// Kubernetes keeps no record of who removed something.
    writers: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Edit {
    Added,
    Changed,
    Removed,
}

/// Drift that is left as it is.
#[derive(Clone, Debug, PartialEq)]
pub struct HeldDrift {
    drift: Drift,
    /// Otherwise the agent only reports drift.
    is_contested: bool,
}

pub fn attend(input: PlanInput, membership: &Membership, changes: Vec<Change>) -> Proposal {
    let restrictions = input.restrictions;
    let mut attended = Proposal::default();

    for mut change in changes {
        let clusters = membership.clusters(&change.declared);
        if change.action == Action::Create && was_applied(input, clusters) {
            change.cause = Cause::Drift;
        }
        let Some(mut subject) = subject(input, &change) else {
            attended.changes.push(change);
            continue;
        };
        let drift = Drift::of(input, &change);

        if restrictions.only_reports_drift || restrictions.contested.contains(&change.key) {
            let is_contested = !restrictions.only_reports_drift;
            let drift = HeldDrift { drift, is_contested };
            let reason = if is_contested { "DriftContested" } else { "DriftDetected" };
            let news = event(&subject, true, reason, &drift.to_string(), input.now);

            let reason = HoldReason::Drift { object: change.key, drift };
            attended.remarks.events.push(news);
            attended.remarks.held.push(Hold { cluster: clusters.first().cloned(), reason });
        } else {
            // Each correction is news, even where it is the same as the last.
            subject.put("/metadata/generation", input.now.as_millisecond());
            let message = format!("Put back: {drift}");
            change.event = Some(event(&subject, false, "DriftCorrected", &message, input.now));
            attended.changes.push(change);
        }
    }
    attended
}

/// Whether all that Git has for these clusters has been on the server.
fn was_applied(input: PlanInput, clusters: &BTreeSet<Key>) -> bool {
    let record = input.record;
    let is_finished =
        |cluster: &Key| !record.unfinished.contains(cluster) && input.live.get(cluster).is_some();
    !record.content.is_empty()
        && record.content == input.desired.digest
        && clusters.iter().all(is_finished)
}

/// What an Event about the drift refers to. `None` for a change with another cause.
fn subject(input: PlanInput, change: &Change) -> Option<Object> {
    if change.cause != Cause::Drift {
        return None;
    }
    match (input.live.get(&change.key), change.writes.last()?) {
        (Some(live), _) => Some(Object::clone(live)),
        (None, Write::Apply(wanted)) => Some(wanted.clone()),
        (None, _) => None,
    }
}

impl Drift {
    fn of(input: PlanInput, correction: &Change) -> Self {
        let version = input.desired.get(&correction.declared).map_or("", Object::version);
        let Some(live) = input.live.get_as(&correction.key, version) else { return Self::Deleted };
        let entries = live.managed_fields();
        let owners = FieldOwners::of(&entries, &input.agent.field_manager());

        let undone = |field: &FieldChange| {
            let writers: BTreeSet<&str> =
                owners.at(live.tree(), &field.pointer).writers().collect();
            FieldDrift {
                path: dotted(&field.pointer),
                edit: match (&field.from, &field.to) {
                    (None, _) => Edit::Removed,
                    (_, None) => Edit::Added,
                    _ => Edit::Changed,
                },
                writers: writers.into_iter().map(str::to_owned).collect(),
            }
        };
        Self::Fields(correction.fields.iter().map(undone).collect())
    }
}

impl HeldDrift {
    pub fn guard(&self) -> Guard {
        if self.is_contested { Guard::Contested } else { Guard::Drift }
    }

    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        let Drift::Fields(fields) = &mut self.drift else { return Vec::new() };
        fields.iter_mut().flat_map(|it| it.writers.iter_mut().chain([&mut it.path])).collect()
    }
}

impl fmt::Display for HeldDrift {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mend = if self.is_contested {
            "it keeps coming back, so Remuda leaves it for a while; stop that writer, or list the \
             field under `ignore`"
        } else {
            "--drift report leaves it so"
        };
        write!(out, "{}; {mend}", self.drift)
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deleted => write!(out, "the object was deleted"),
            Self::Fields(fields) if fields.is_empty() => {
                write!(out, "Remuda's annotations were changed")
            }
            Self::Fields(fields) => {
                let facts: Vec<String> = fields.iter().map(FieldDrift::to_string).collect();
                write!(out, "{}", facts.join(", "))
            }
        }
    }
}

impl fmt::Display for FieldDrift {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.edit {
            Edit::Added => "added",
            Edit::Changed => "changed",
            Edit::Removed => "removed",
        };
        write!(out, "{} was {verb}", self.path)?;

        if self.edit != Edit::Removed && !self.writers.is_empty() {
            write!(out, " by {}", self.writers.join(" and "))?;
        }
        Ok(())
    }
}
