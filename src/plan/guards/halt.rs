//! Leaves alone what a person has paused, suspended or deleted, and what is not yet this agent's to
//! touch.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::hand_over::{self, Rival};
use crate::api::view::ClusterView;
use crate::object::json::child;
use crate::object::managed_fields::FieldOwners;
use crate::object::{Key, Object, kinds, names};
use crate::plan::dependencies::membership::Membership;
use crate::plan::finish::Proposal;
use crate::plan::remarks::Remarks;
use crate::plan::unit::Unit;
use crate::plan::{Action, Cause, Change, Guard, Hold, HoldReason, PlanInput, SyncWait, Waiting};

/// Why an object is left alone.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    /// Under --adopt-only, a Cluster that is not live.
    NotArrived,
    /// Under --adopt-only, one that is.
    NotResumed,
    Vanished,
    Terminating,
    Paused,
    Suspended,
    HandOver(Rival),
}

/// By the object on which each was found.
pub type Halts = BTreeMap<Key, Halt>;

/// The objects that are left alone, and the Clusters that are with all that is their own.
pub struct Halted<'a> {
    membership: &'a Membership,
    halts: Halts,
}

/// Looks at whatever of the unit is in Git, is this agent's, or is about to change.
pub fn find(input: PlanInput, unit: &Unit, changes: &[Change]) -> Halts {
    let mut keys: BTreeSet<&Key> = unit.manifests.iter().map(|it| it.object.identity()).collect();
    keys.extend(unit.dropped.iter().map(|object| object.identity()));
    keys.extend(unit.cluster().filter(|cluster| input.live.get(cluster).is_some()));
    keys.extend(
        unit.targets
            .keys()
            .filter(|key| input.live.get(key).is_some_and(|live| input.agent.owns(live))),
    );
    keys.extend(changes.iter().map(|change| &change.key));

    keys.into_iter().filter_map(|key| Some((key.clone(), Halt::of(input, key)?))).collect()
}

impl Halt {
    fn of(input: PlanInput, key: &Key) -> Option<Self> {
        let declared = input.desired.get(key);
        let live = input.live.get(key);
        if key.kind == kinds::CLUSTER && input.live.needs_resume(key) {
            return Some(if live.is_some() { Self::NotResumed } else { Self::NotArrived });
        }
        let Some(live) = live else {
            let has_existed = declared.is_some() && input.record.clusters.contains(key);
            return if has_existed { Some(Self::Vanished) } else { None };
        };

        // What Git itself set, Git can lift.
        let is_by_hand = |pointer: &str| {
            input.world.observed(key).is_some_and(|live| {
                let entries = live.managed_fields();
                let owners = FieldOwners::of(&entries, &input.agent.field_manager());
                !owners.at(live.tree(), pointer).is_ours_by_name()
            })
        };
        let is_suspended = |object: &Object| object.is_switched_on(names::SUSPEND);
        let is_paused =
            |object: &Object| object.is(&kinds::CLUSTER) && ClusterView(object).is_paused();

        if live.is_terminating() {
            Some(Self::Terminating)
        } else if is_suspended(live)
            && (declared.is_some_and(is_suspended)
                || is_by_hand(&child("/metadata/annotations", names::SUSPEND)))
        {
            Some(Self::Suspended)
        } else if is_paused(live)
            && !declared.is_some_and(is_paused)
            && is_by_hand(ClusterView::PAUSED)
        {
            Some(Self::Paused)
        } else {
            hand_over::rival(input, key).map(Self::HandOver)
        }
    }

    pub fn guard(&self) -> Guard {
        match self {
            Self::NotArrived | Self::NotResumed => Guard::AdoptOnly,
            Self::Vanished => Guard::Vanished,
            Self::Terminating => Guard::Terminating,
            Self::Paused => Guard::Paused,
            Self::Suspended => Guard::Suspended,
            Self::HandOver(_) => Guard::HandOver,
        }
    }

    /// Whether it is said of an object in Git even while it holds no change back.
    fn is_always_said(&self) -> bool {
        matches!(self, Self::Terminating | Self::NotArrived | Self::NotResumed | Self::HandOver(_))
    }

    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::HandOver(rival) => rival.texts_mut(),
            _ => Vec::new(),
        }
    }

    pub fn explain(&self, key: &Key, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let resume = format!("`remuda resume {}`", key.path());
        let rebuild = format!("remove it from Git, or run {resume}");
        match self {
            Self::NotArrived => {
                write!(out, "{key} has not arrived, and --adopt-only creates no Cluster")
            }
            Self::NotResumed => write!(
                out,
                "{key} is left alone by --adopt-only; once all its objects have arrived, run \
                 {resume}"
            ),
            Self::Vanished => write!(
                out,
                "{key} was deleted or moved away, and is not built again unasked; {rebuild}"
            ),
            Self::Terminating => {
                write!(
                    out,
                    "{key} is being deleted, but Git still has it; {rebuild} once it is gone"
                )
            }
            Self::Paused => write!(
                out,
                "{key} was paused by hand, so changes to it wait; set spec.paused to false"
            ),
            Self::Suspended => write!(
                out,
                "{key} is suspended, so changes to it wait; remove its annotation {}",
                names::SUSPEND
            ),
            Self::HandOver(rival) => out.write_str(&hand_over::steps(key, rival)),
        }
    }
}

impl<'a> Halted<'a> {
    pub fn of<'b>(membership: &'a Membership, found: impl Iterator<Item = &'b Halts>) -> Self {
        let found: BTreeMap<&Key, &Halt> = found.flatten().collect();
        let mut halts = Halts::new();

        for (key, halt) in found {
            let clusters = membership.clusters(key);
            // A rival that has one object of a cluster keeps the whole, unless more is wrong there.
            if matches!(halt, Halt::HandOver(_)) && !clusters.is_empty() {
                for cluster in clusters {
                    halts.entry(cluster.clone()).or_insert_with(|| halt.clone());
                }
            } else {
                halts.insert(key.clone(), halt.clone());
            }
        }
        Self { membership, halts }
    }

    pub fn covers(&self, key: &Key) -> bool {
        self.halts.contains_key(key) || self.halted_cluster(key).is_some()
    }

    /// Its own halt, and its cluster's.
    pub fn on(&self, key: &Key) -> impl Iterator<Item = (&Key, &Halt)> {
        let own = self.halts.get_key_value(key);
        own.into_iter().chain(self.halted_cluster(key).and_then(|it| self.halts.get_key_value(it)))
    }

    /// The first of the object's clusters, if every one is halted.
    fn halted_cluster(&self, key: &Key) -> Option<&'a Key> {
        let clusters = self.membership.clusters(key);
        if clusters.iter().all(|cluster| self.halts.contains_key(cluster)) {
            clusters.first()
        } else {
            None
        }
    }

    /// Takes out the changes that it covers, and says why.
    pub fn enforce(&self, input: PlanInput, unit: &Unit, changes: Vec<Change>) -> Proposal {
        let mut said = Halts::new();
        for key in unit.manifests.iter().map(|manifest| manifest.object.identity()) {
            if let Some(halt) = self.halts.get(key)
                && halt.is_always_said()
            {
                said.insert(key.clone(), halt.clone());
            }
        }

        let mut allowed = Vec::new();
        for change in changes.into_iter().filter(|change| !self.is_early(change)) {
            match self.culprit(input, &change) {
                Some((key, halt)) => drop(said.insert(key, halt)),
                None => allowed.push(change),
            }
        }

        let remarks = said.into_iter().map(|(key, halt)| self.remark(input, key, halt)).collect();
        Proposal { changes: allowed, remarks }
    }

    /// A restore skips what exists, so an SshHost made from Git meanwhile would never get its claim
    /// back.
    fn is_early(&self, change: &Change) -> bool {
        change.action == Action::Create
            && self.membership.clusters(&change.declared).is_empty()
            && self.halts.values().any(|halt| halt.guard() == Guard::AdoptOnly)
    }

    fn culprit(&self, input: PlanInput, change: &Change) -> Option<(Key, Halt)> {
        let known = |key: &Key| Some((key.clone(), self.halts.get(key)?.clone()));
        if let Some(found) = known(self.halted_cluster(&change.declared).unwrap_or(&change.key)) {
            return Some(found);
        }

        // No draft looks at machines.
        if matches!(change.cause, Cause::InPlace | Cause::Victim)
            && let Some(halt) = Halt::of(input, &change.key)
        {
            return Some((change.key.clone(), halt));
        }

        // Git's name for a template may also be the name of an older, live one.
        if change.declared.kind.is_template() { None } else { known(&change.declared) }
    }

    fn remark(&self, input: PlanInput, key: Key, halt: Halt) -> Remarks {
        // Git brings anything else back by itself.
        let needs_a_person = key.kind == kinds::CLUSTER && input.desired.get(&key).is_some();
        if halt == Halt::Terminating && !needs_a_person {
            return Remarks::waiting([Waiting { key, reason: SyncWait::Deletion }]);
        }

        let cluster = self.membership.clusters(&key).first().cloned();
        Remarks::held([Hold { cluster, reason: HoldReason::Halt { object: key, halt } }])
    }
}
