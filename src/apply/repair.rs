//! Puts drift right from a plan of only the clusters that were edited.

use std::collections::BTreeSet;

use super::Syncer;
use crate::desired::Desired;
use crate::object::Key;
use crate::plan::{Cause, Change, Plan};

pub struct Repair {
    pub applied: Vec<Change>,
    /// There is more to do or to say, which only a plan of the whole fleet may decide.
    pub needs_pass: bool,
}

impl Syncer {
    /// `last` is the latest plan of the whole of `desired`.
    pub async fn repair(&self, desired: &Desired, last: &Plan, edited: &BTreeSet<Key>) -> Repair {
        let mut repair = Repair { applied: Vec::new(), needs_pass: true };
        // Errors may hold a cluster back for reasons that its own objects do not show.
        let part = self
            .cache
            .read(|live| last.neighbourhood(edited, desired, live))
            .filter(|_| last.errors.is_empty());
        let Some((desired, live)) = part else { return repair };
        let plan = self.decide(&desired, &live, &last.record, &[]);
        if !plan.errors.is_empty() || plan.changes.iter().any(|change| change.cause != Cause::Drift)
        {
            return repair;
        }
        for mut change in plan.changes {
            if self.make(&change).await.is_err() {
                return repair;
            }
            change.conceal(&desired.confidential);
            repair.applied.push(change);
        }
        let was_waiting = last
            .waiting
            .iter()
            .filter(|it| live.get(&it.key).is_some() || edited.contains(&it.key));
        repair.needs_pass = !(plan.held.is_empty()
            && last.held.is_empty()
            && last.deferred.is_empty()
            && plan.waiting.iter().eq(was_waiting));
        repair
    }
}
