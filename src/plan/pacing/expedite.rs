//! Lets one cluster skip windows and pacing, once.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::object::event::event;
use crate::object::json::child;
use crate::object::{Json, Key, Object, Write, names};
use crate::plan::diff::changes::DELETION_STAGE;
use crate::plan::{Action, Cause, Change, FieldChange, Plan, PlanInput};

/// What `remuda expedite` writes on a Cluster.
#[derive(Deserialize)]
pub struct Override {
    until: Timestamp,
    reason: String,
}

pub struct Consent<'a> {
    cluster: &'a Object,
    /// The ID in `remuda.yaml`, or else the consent is the annotation that `remuda expedite` made.
    id: Option<&'a str>,
    reason: String,
}

pub fn consent<'a>(input: PlanInput<'a>, cluster: &Key) -> Option<Consent<'a>> {
    let live = input.live.get(cluster)?;
    let in_git = input.desired.config.rollouts.expedite.as_ref();
    if let Some(entry) = in_git.filter(|it| {
        it.clusters.contains(&cluster.path()) && live.annotation(names::EXPEDITED) != Some(&it.id)
    }) {
        return Some(Consent {
            cluster: live,
            id: Some(&entry.id),
            reason: format!("`expedite` {} in remuda.yaml", entry.id),
        });
    }
    let Override { until, reason } =
        serde_json::from_str(live.annotation(names::EXPEDITE)?).ok()?;
    (input.now < until).then(|| Consent {
        cluster: live,
        id: None,
        reason: format!("`remuda expedite`: {reason}"),
    })
}

impl Consent<'_> {
    /// The command may come before the commit that it is for, so it lasts until it has started
    /// something.
    pub fn spend(self, input: PlanInput, started: Vec<&Key>, is_over: bool, plan: &mut Plan) {
        for change in plan.changes.iter_mut().filter(|change| started.contains(&&change.key)) {
            let message = format!("{} skips windows and pacing, by {}", change.key, self.reason);
            change.event = Some(event(self.cluster, true, "Expedited", &message, input.now));
        }
        if !is_over || started.is_empty() && self.id.is_none() {
            return;
        }
        let (name, value) =
            self.id.map_or((names::EXPEDITE, None), |id| (names::EXPEDITED, Some(json!(id))));
        let (key, pointer) = (self.cluster.key(), child("/metadata/annotations", name));
        plan.changes.push(Change {
            action: Action::Update,
            cause: Cause::Expedite,
            declared: key.clone(),
            replaces: None,
            writes: vec![Write::Patch(
                key.clone(),
                json!({"metadata": {"annotations": {name: value}}}),
            )],
            fields: vec![FieldChange {
                from: self.cluster.at(&pointer).cloned(),
                to: value,
                pointer,
            }],
            place: None,
            stage: DELETION_STAGE,
            event: None,
            key,
        });
    }
}
