//! A plan: what the units came to, put together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::arbitration::Summaries;
use super::dependencies::membership::Membership;
use super::finish::Finished;
use super::forecast::FleetForecast;
use super::forecast::baseline::Baseline;
use super::pacing::Obstacle;
use super::records::rollout::{Rollout, Stall};
use super::remarks::Remarks;
use super::topology::Patched;
use super::{
    Action, Cause, Change, Hold, HoldReason, Leg, PoolForecast, Record, SyncWait, Waiting,
};
use crate::api::crd;
use crate::object::{Key, Object, Write, kinds};
use crate::text::Problem;
use crate::text::problem::Place;

#[derive(Default)]
pub struct Plan {
    /// In the order of their stages.
    pub changes: Vec<Change>,
    /// Changes to pools that are waiting their turn. A later plan makes them.
    pub deferred: Vec<Change>,
    /// Changes that are no news: a sync makes them, and nothing shows or waits for them.
    pub unrecorded: Vec<Change>,
    pub pools: Vec<PoolForecast>,
    pub held: Vec<Hold>,
    pub waiting: Vec<Waiting>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
    /// News that goes with no change.
    pub events: Vec<Object>,
    pub record: Record,
    /// The objects in Git that would be written, had there been no errors.
    pub checked: BTreeSet<Key>,
    /// The objects in Git that differ from the live ones, whether or not a guard holds them.
    pub differing: BTreeSet<Key>,
    /// The Clusters that lose machines, and whether what runs in them decides which.
    pub draining: BTreeMap<Key, bool>,
    /// The edited Clusters whose topologies render the same objects as before.
    pub unchanged: Vec<Key>,
    /// What edited topologies make of their templates, which is yet to be held against schemas.
    pub patched: Vec<Patched>,
    /// Empty without stages, and while nothing rolls.
    pub stages: Vec<Leg>,
    /// When a rollout's deadline passes, or a soak ends.
    pub next_look: Option<Timestamp>,
    pub baseline: Baseline,
    /// The clusters that were planned, unless that is all of them.
    pub only: Option<BTreeSet<Key>>,
    pub(super) membership: Arc<Membership>,
    pub(super) summaries: Summaries,
}

impl Plan {
    /// Adds the units' parts to what is the whole fleet's.
    pub(super) fn assemble(
        self,
        mut remarks: Remarks,
        units: Vec<Finished>,
        forecast: FleetForecast,
    ) -> Self {
        let mut plan = Self {
            pools: forecast.pools,
            draining: forecast.draining,
            unchanged: forecast.unchanged,
            patched: forecast.patched,
            ..self
        };
        for unit in units {
            plan.changes.extend(unit.changes);
            plan.deferred.extend(unit.deferred);
            plan.unrecorded.extend(unit.unrecorded);
            plan.differing.extend(unit.differing);
            remarks = remarks.and(unit.remarks);
        }
        plan.deferred.sort_by(|one, other| one.key.cmp(&other.key));
        plan.checked = plan.eventual_changes().map(|change| change.declared.clone()).collect();

        // Several units may give the same reason, such as one Cluster's pause.
        let Remarks { errors, warnings, mut held, mut waiting, events } =
            remarks.and(forecast.remarks);
        held.sort_by(|one, other| one.rank().cmp(&other.rank()));
        held.dedup();
        waiting.sort_by(|one, other| one.rank().cmp(&other.rank()));
        waiting.dedup();

        let mut plan = Self { held, waiting, warnings, events, ..plan };
        plan.add_errors_and_withhold(errors);
        plan
    }

    /// Adds errors, and takes out what they hold back: their clusters whole, and the deletions
    /// that they could affect.
    pub fn add_errors_and_withhold(&mut self, errors: Vec<Problem>) {
        self.errors.extend(errors);
        for problems in [&mut self.errors, &mut self.warnings] {
            problems.sort();
            problems.dedup();
        }
        self.changes.sort_by(|one, other| (one.stage, &one.key).cmp(&(other.stage, &other.key)));
        if self.errors.is_empty() {
            return;
        }

        let withheld = self.membership.withheld(&self.errors);
        let stopped: Vec<&Change> =
            self.deletions().filter(|change| withheld.may_concern(&change.key)).collect();
        let doomed: Vec<Key> = stopped.iter().map(|change| change.key.clone()).collect();
        let hold = |change: &Change| Hold {
            cluster: self.cluster_of(change).cloned(),
            reason: HoldReason::Error { doomed: change.key.clone() },
        };
        let held: Vec<Hold> =
            stopped.into_iter().filter(|change| change.cause == Cause::Git).map(hold).collect();
        self.held.extend(held);

        self.pools.retain(|pool| {
            !withheld.covers(&pool.key) && !self.membership.goes_with(&pool.key, &doomed)
        });
        self.changes
            .retain(|change| !doomed.contains(&change.key) && !withheld.covers(&change.declared));
        self.deferred.retain(|change| !withheld.covers(&change.declared));
        self.unrecorded
            .retain(|change| change.key.kind == kinds::CLUSTER && !withheld.covers(&change.key));
        self.record
            .history
            .withhold(|subject| doomed.contains(subject) || withheld.covers(subject));

        let remaining: Vec<Key> = self.changes.iter().map(|change| change.key.clone()).collect();
        self.changes.retain(|change| is_still_needed(change, &remaining, &self.membership));
    }

    /// Cites each changed object at the place that `elsewhere` gives for it, if it gives one.
    pub fn cite(&mut self, elsewhere: impl Fn(&Key) -> Option<Place>) {
        let mut places = BTreeMap::new();
        for change in self.changes.iter_mut().chain(&mut self.deferred) {
            if change.cause == Cause::Git
                && let Some(place) = elsewhere(&change.declared)
            {
                places.insert(change.declared.clone(), place.clone());
                change.place = Some(place);
            }
        }

        for cause in self.pools.iter_mut().flat_map(|pool| &mut pool.causes) {
            cause.place = places.get(&cause.declared).cloned().or(cause.place.take());
        }
    }

    pub fn eventual_changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().chain(&self.deferred)
    }

    /// Those that the object serves.
    pub fn clusters_of(&self, key: &Key) -> &BTreeSet<Key> {
        self.membership.clusters(key)
    }

    pub fn cluster_of(&self, change: &Change) -> Option<&Key> {
        self.membership.clusters(&change.declared).first()
    }

    /// The change's own edits to the objects that Clusters' networks and load balancers come from.
    pub fn infrastructure_edits(&self) -> impl Iterator<Item = &Change> {
        self.eventual_changes().filter(|change| {
            let kind = &change.key.kind;
            kind.group == kinds::INFRASTRUCTURE_GROUP
                && kind.name.ends_with("Cluster")
                && change.action == Action::Update
                && change.touches("/spec")
                && !self.baseline.has(change)
        })
    }

    pub fn deletions(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.action == Action::Delete)
    }

    /// The namespaces that would go, if lists of every kind showed them vacant.
    pub fn vacating(&self) -> Vec<&str> {
        let is_unproven =
            |it: &&Waiting| matches!(it.reason, SyncWait::Foreign(_) | SyncWait::Unseen(_));
        self.waiting.iter().filter(is_unproven).map(|it| it.key.name.as_str()).collect()
    }

    /// When the first window opens, or the first time comes, that a pool waits for.
    pub fn next_opening(&self) -> Option<Timestamp> {
        let opening = |hold: &Hold| match hold.reason {
            HoldReason::Turn { obstacle: Obstacle::Window { opens_at }, .. } => Some(opens_at),
            HoldReason::Turn { obstacle: Obstacle::Later(time), .. } => Some(time),
            _ => None,
        };
        self.held.iter().filter_map(opening).min()
    }

    pub fn stalls(&self) -> impl Iterator<Item = (&Rollout, &Stall)> {
        self.record.history.open.iter().filter_map(|it| Some((it, it.stall.as_ref()?)))
    }

    /// Whether the change itself asks for something that will never be admitted.
    pub fn asks_the_impossible(&self) -> bool {
        self.held.iter().any(|hold| match &hold.reason {
            HoldReason::Turn { pool, obstacle: Obstacle::Leap(_) } => {
                self.deferred.iter().any(|it| it.key == *pool && !self.baseline.has(it))
            }
            _ => false,
        })
    }

    /// Whether making the changes may leave a template or another object without a user.
    pub fn may_free_more(&self) -> bool {
        self.waiting.iter().any(|waiting| waiting.reason.is_postponed_deletion())
            || self.changes.iter().any(|change| change.action != Action::Create)
    }

    /// Whether all is applied, rolled out and collected, as far as it will be.
    pub fn is_settled(&self) -> bool {
        self.changes.is_empty() && !self.waiting.iter().any(|waiting| waiting.reason.is_progress())
    }
}

/// While there are errors, what has no namespace is written only for the sake of what remains.
fn is_still_needed(change: &Change, remaining: &[Key], membership: &Membership) -> bool {
    if !change.key.namespace.is_empty() {
        return true;
    }
    if change.key.kind == kinds::NAMESPACE {
        return remaining.iter().any(|key| key.namespace == change.key.name);
    }
    if let Some(Write::Apply(object)) = change.writes.last()
        && object.is(&kinds::CRD)
    {
        let defined = crd::defined_kind(object);
        return remaining.iter().any(|key| Some(&key.kind) == defined.as_ref());
    }
    !membership.clusters(&change.declared).is_empty()
}
