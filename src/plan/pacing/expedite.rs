//! Lets one cluster skip windows and pacing, once.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::turns::{Obstacle, Ruling};
use crate::object::event::event;
use crate::object::json::child;
use crate::object::{Json, Key, Object, Write, names};
use crate::plan::records::rollout;
use crate::plan::{Cause, Change, FieldChange, PlanInput, Stage};

/// What `remuda expedite` writes on a Cluster.
#[derive(Deserialize)]
pub struct Override {
    until: Timestamp,
    reason: String,
    by: Option<String>,
}

pub struct Consent<'a> {
    cluster: &'a Object,
    /// The ID in `remuda.yaml`, or else the consent is the annotation that `remuda expedite` made.
    id: Option<&'a str>,
    by: Option<String>,
    reason: String,
}

pub fn consent<'a>(input: PlanInput<'a>, cluster: &Key) -> Option<Consent<'a>> {
    let live = input.live.get(cluster)?;

    if let Some(entry) = &input.desired.config.rollouts.expedite
        && entry.clusters.contains(&cluster.path())
        && live.annotation(names::EXPEDITED) != Some(&entry.id)
    {
        let reason = format!("`expedite` {} in remuda.yaml", entry.id);
        return Some(Consent { cluster: live, id: Some(&entry.id), by: None, reason });
    }

    let Override { until, reason, by } =
        serde_json::from_str(live.annotation(names::EXPEDITE)?).ok()?;
    if until <= input.now {
        return None;
    }
    Some(Consent { cluster: live, id: None, by, reason: format!("`remuda expedite`: {reason}") })
}

/// For the history.
pub fn expedited_by(input: PlanInput, cluster: &Key) -> Option<rollout::Consent> {
    let Consent { id, by, reason, .. } = consent(input, cluster)?;
    Some(match id {
        Some(id) => rollout::Consent::in_git(input.desired, &format!("expedite {id}")),
        None => rollout::Consent { what: reason, by: by.unwrap_or_else(|| "someone".to_owned()) },
    })
}

impl Consent<'_> {
    /// Returns the cluster's changes, with news of each rollout that it starts, and with the write
    /// that uses it up once nothing more waits.
    pub fn spend(
        self,
        input: PlanInput,
        rulings: &[Ruling],
        mut changes: Vec<Change>,
    ) -> Vec<Change> {
        let started: Vec<&Key> =
            rulings.iter().filter(|it| it.obstacle.is_none()).map(|it| &it.pool).collect();
        for change in changes.iter_mut().filter(|change| started.contains(&&change.key)) {
            let message = format!("{} skips windows and pacing, by {}", change.key, self.reason);
            change.event = Some(event(self.cluster, true, "Expedited", &message, input.now));
        }

        let is_over =
            rulings.iter().all(|it| matches!(it.obstacle, None | Some(Obstacle::Leap(_))));
        // The command may come before the commit that it is for, so it lasts until it has started
        // something.
        let is_early = started.is_empty() && self.id.is_none();
        if is_over && !is_early {
            changes.push(self.used_up());
        }
        changes
    }

    fn used_up(&self) -> Change {
        let name = if self.id.is_some() { names::EXPEDITED } else { names::EXPEDITE };
        let value = self.id.map(|id| json!(id));
        let patch = json!({"metadata": {"annotations": {name: value}}});
        let write = Write::Patch(self.cluster.key(), patch);

        let pointer = child("/metadata/annotations", name);
        let from = self.cluster.at(&pointer).cloned();
        Change {
            fields: vec![FieldChange { from, to: value, pointer }],
            ..Change::patch(Cause::Expedite, self.cluster.key(), Stage::Last, write)
        }
    }
}
