//! How much of the fleet is planned.
//!
//! An edit to a live object makes only its cluster dirty. The others take part by the summaries of
//! the last plan. Those may be out of date, so such a plan is trusted only to put drift right.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::arbitration::Summaries;
use super::dependencies::membership::Membership;
use super::draft::Draft;
use super::{Cause, Hold, Plan, PlanInput, Waiting};
use crate::object::Key;

pub enum Dirty<'a> {
    All,
    Clusters {
        clusters: BTreeSet<&'a Key>,
        /// Of the whole fleet, at the same commit.
        last: &'a Plan,
    },
}

impl<'a> Dirty<'a> {
    /// The clusters of the `edited` objects, if planning those alone will do.
    pub fn clusters_of(edited: &BTreeSet<Key>, last: &'a Plan) -> Option<Self> {
        // Errors may hold a cluster back for reasons that its own objects do not show.
        if !last.errors.is_empty() {
            return None;
        }

        let mut clusters = BTreeSet::new();
        for key in edited {
            let served = last.membership.clusters(key);
            if served.is_empty() {
                return None;
            }
            clusters.extend(served);
        }
        Some(Self::Clusters { clusters, last })
    }

    pub fn is_all(&self) -> bool {
        matches!(self, Self::All)
    }

    /// Whether `plan` may be carried out. Turns and deletions need a look at the whole fleet.
    pub fn may_apply(&self, plan: &Plan) -> bool {
        self.is_all()
            || plan.errors.is_empty()
                && plan.changes.iter().all(|change| change.cause == Cause::Drift)
    }

    /// Whether, once `plan` is carried out, the last plan of the whole fleet still tells the truth.
    pub fn is_settled_by(&self, plan: &Plan) -> bool {
        let Self::Clusters { last, .. } = self else { return true };
        let is_dirty_hold =
            |hold: &&Hold| hold.cluster.as_ref().is_none_or(|cluster| self.covers(cluster));
        let is_dirty_wait = |waiting: &&Waiting| self.covers(&waiting.key);

        self.may_apply(plan)
            && plan.summaries == last.summaries
            && plan.held.iter().eq(last.held.iter().filter(is_dirty_hold))
            && plan.waiting.iter().eq(last.waiting.iter().filter(is_dirty_wait))
    }

    pub(super) fn covers(&self, key: &Key) -> bool {
        let Self::Clusters { clusters, last } = self else { return true };
        let served = last.membership.clusters(key);
        clusters.iter().any(|cluster| served.contains(cluster))
    }

    pub(super) fn membership(&self, input: PlanInput) -> Arc<Membership> {
        match self {
            Self::All => Arc::new(Membership::of(input.desired, input.live, input.agent)),
            Self::Clusters { last, .. } => last.membership.clone(),
        }
    }

    /// Those of the `drafts`, and for every other unit the last one.
    pub(super) fn summaries(&self, drafts: &[Draft]) -> Summaries {
        let mut summaries = match self {
            Self::All => Summaries::new(),
            Self::Clusters { last, .. } => last.summaries.clone(),
        };
        for draft in drafts {
            summaries.insert(draft.unit.id.clone(), draft.summary.clone());
        }
        summaries
    }
}
