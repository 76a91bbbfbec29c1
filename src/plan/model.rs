//! What a plan says.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::dependencies::membership::Membership;
use super::{FieldChange, Record};
use crate::api::crd;
use crate::fleet::rollout;
use crate::object::{Key, Object, Write, kinds};
use crate::text::Problem;
use crate::text::problem::Place;

#[derive(Default)]
pub struct Plan {
    /// In the order of their stages.
    pub changes: Vec<Change>,
    pub pools: Vec<PoolForecast>,
    pub held: Vec<Hold>,
    pub waiting: Vec<Waiting>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
    pub record: Record,
    /// The objects in Git that would be written, had there been no errors.
    pub checked: BTreeSet<Key>,
    /// The objects in Git that differ from the live ones, whether or not a guard holds them.
    pub differing: BTreeSet<Key>,
    /// The Clusters that lose machines, and whether the choice of those depends on what runs in them.
    pub draining: BTreeMap<Key, bool>,
    /// The namespaces that would go, if lists of every kind showed them vacant.
    pub vacating: BTreeSet<String>,
    /// Changes to pools that are waiting their turn. A later plan makes them.
    pub deferred: Vec<Change>,
    /// Changes that are no news: a sync makes them, and nothing shows or waits for them.
    pub unrecorded: Vec<Change>,
    /// News that goes with no change.
    pub events: Vec<Object>,
    /// When the plan becomes another one, although nothing has changed.
    pub wake_at: Option<jiff::Timestamp>,
    pub baseline: super::forecast::baseline::Baseline,
    pub(super) membership: Membership,
}

/// Holds real values in `writes`, so it has no `Debug`.
#[derive(Clone)]
pub struct Change {
    pub action: Action,
    pub cause: Cause,
    pub key: Key,
    /// The object in Git that the change comes from, or for a deletion the object itself.
    pub declared: Key,
    /// For a rotation, the revision that this one succeeds.
    pub replaces: Option<Key>,
    /// Fit to be shown.
    pub fields: Vec<FieldChange>,
    pub place: Option<Place>,
    /// A stage starts once the one before it is done.
    pub stage: usize,
    pub writes: Vec<Write>,
    /// Sent once the writes are made.
    pub event: Option<Object>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Rotate,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Git,
    /// Someone else changed the object.
    Drift,
    /// The object exists, and is not yet this agent's.
    Adoption,
    /// A template's field is carried to a machine that runs.
    InPlace,
    /// A revision that nothing uses any more.
    Superseded,
    /// A machine is marked for upstream to remove, or no longer.
    Victim,
    /// An override of pacing is used up.
    Expedite,
    /// Only what Git said of the object has to be noted on it.
    Record,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Certainty {
    #[default]
    Exact,
    AtMost,
    Unknown,
}

/// What becomes of one pool's machines.
#[derive(Clone, Debug, PartialEq)]
pub struct PoolForecast {
    pub key: Key,
    pub cluster: String,
    pub certainty: Certainty,
    pub create: u32,
    pub remove: u32,
    pub removals: Vec<Removal>,
    pub update_in_place: u32,
    /// Outdated machines that stay.
    pub left_behind: u32,
    pub min_available: u32,
    pub max_total: u32,
    /// What draining the removed machines takes, if their cluster could be asked.
    pub drain: Option<Drain>,
    /// Machines in all and available ones, as the forecast goes.
    pub course: Vec<(u32, u32)>,
    /// The edits that bring this about.
    pub causes: Vec<Trigger>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Drain {
    pub pods: u32,
    /// As `namespace/name`.
    pub blocking_budgets: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trigger {
    pub kind: String,
    pub field: String,
    pub place: Option<Place>,
}

impl PoolForecast {
    pub(super) fn new(key: &Key, cluster: &str) -> Self {
        Self {
            key: key.clone(),
            cluster: cluster.to_owned(),
            certainty: Certainty::Exact,
            create: 0,
            remove: 0,
            removals: Vec::new(),
            update_in_place: 0,
            left_behind: 0,
            min_available: 0,
            max_total: 0,
            drain: None,
            course: Vec::new(),
            causes: Vec::new(),
            notes: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Removal {
    pub machine: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hold {
    pub guard: Guard,
    pub cluster: Option<Key>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Guard {
    AllowDelete,
    MaxShrink,
    EmptySource,
    SharedPart,
    Vanished,
    Terminating,
    Paused,
    Suspended,
    MaxRemoved,
    AdoptOnly,
    HandOver,
    Drift,
    Contested,
    VersionSkew,
    Window,
    ControlPlaneFirst,
    MaxPoolsPerCluster,
    MaxClusters,
}

impl Guard {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    /// Whether the hold ends in time, with nobody's help.
    pub fn is_pacing(self) -> bool {
        matches!(
            self,
            Self::Window | Self::ControlPlaneFirst | Self::MaxPoolsPerCluster | Self::MaxClusters
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Waiting {
    pub key: Key,
    pub reason: SyncWait,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SyncWait {
    Reconciler,
    Rollout(rollout::RolloutWait),
    Provisioning,
    Upgrade,
    Deletion,
    /// The remaining ones say why an object that Git has dropped is still there.
    UsedBy(Key),
    Teardown(Key),
    Successor(Key),
    Occupied(Key),
    /// As `Occupied`, by an object of a kind that is not followed.
    Foreign(Key),
    /// Why nobody can tell whether a namespace is vacant.
    Unseen(String),
}

impl SyncWait {
    /// Whether it ends without anyone's help. What waits on another object leaves the answer to that one.
    pub fn is_progress(&self) -> bool {
        use rollout::RolloutWait::{Outdated, Paused};
        !self.is_postponed_deletion() && !matches!(self, Self::Rollout(Outdated(_) | Paused))
    }

    pub fn is_postponed_deletion(&self) -> bool {
        matches!(
            self,
            Self::UsedBy(_)
                | Self::Teardown(_)
                | Self::Successor(_)
                | Self::Occupied(_)
                | Self::Foreign(_)
                | Self::Unseen(_)
        )
    }
}

impl fmt::Display for SyncWait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reconciler => write!(out, "waiting for its reconciler to act"),
            Self::Rollout(wait) => write!(out, "{wait}"),
            Self::Provisioning => write!(out, "being provisioned"),
            Self::Upgrade => write!(out, "not yet at its version and size"),
            Self::Deletion => write!(out, "being deleted"),
            Self::UsedBy(user) => write!(out, "deleted once {user} no longer uses it"),
            Self::Teardown(cluster) => write!(out, "deleted once {cluster} is gone"),
            Self::Successor(pool) => write!(out, "deleted once {pool} is available"),
            Self::Occupied(object) | Self::Foreign(object) => {
                write!(out, "deleted once it no longer holds {object}")
            }
            Self::Unseen(cause) => {
                write!(out, "kept, since it may hold others' objects ({cause}); delete it by hand")
            }
        }
    }
}

impl Plan {
    /// Adds errors, and takes out what they hold back: their clusters whole, and every deletion.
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
        self.unrecorded.clear();
        let withheld = self.membership.withheld(&self.errors);
        let is_withheld = |key: &Key| withheld.covers(key);
        let doomed: Vec<Key> = self.deletions().map(|change| change.key.clone()).collect();
        self.pools.retain(|pool| {
            !is_withheld(&pool.key) && !self.membership.goes_with(&pool.key, &doomed)
        });
        self.changes
            .retain(|change| change.action != Action::Delete && !is_withheld(&change.declared));
        self.deferred.retain(|change| !is_withheld(&change.declared));
        let needed: Vec<Key> = self.changes.iter().map(|change| change.key.clone()).collect();
        let is_needed = |change: &Change| match change.writes.last() {
            _ if change.key.kind == kinds::NAMESPACE => {
                needed.iter().any(|key| key.namespace == change.key.name)
            }
            Some(Write::Apply(object)) if object.is(&kinds::CRD) => {
                needed.iter().any(|key| Some(&key.kind) == crd::defined_kind(object).as_ref())
            }
            _ => !self.membership.clusters(&change.declared).is_empty(),
        };
        self.changes.retain(|change| !change.key.namespace.is_empty() || is_needed(change));
    }

    pub fn eventual_changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().chain(&self.deferred)
    }

    pub fn cluster_of(&self, change: &Change) -> Option<&Key> {
        self.membership.clusters(&change.declared).first()
    }

    pub fn deletions(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.action == Action::Delete)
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
