//! Deletes what this agent applied and Git no longer has.
//!
//! A Cluster goes only with consent, and anything else only once nothing can need it.

mod postponement;
mod usage;

use self::postponement::postponement;
pub use self::usage::Usage;
use super::draft::{Draft, Predictions};
use super::finish::Proposal;
use super::guards::sharing;
use super::remarks::Remarks;
use super::revision::Revision;
use super::unit::Unit;
use super::{Cause, Change, Hold, HoldReason, PlanInput, Record, SyncWait, Waiting};
use crate::desired::Desired;
use crate::fleet::Dialect;
use crate::object::{Key, Object, exemption, kinds, names};
use crate::text::Problem;

/// What one unit means for the deletions of all.
#[derive(PartialEq)]
pub struct Stake {
    has_prunable: bool,
    /// Its Cluster is being moved here.
    is_arriving: bool,
    /// Its Cluster, if Git has dropped that. One that is exempt from pruning counts too, or its
    /// pools would go without it.
    leaving: Option<Key>,
}

/// What may be deleted in this pass.
pub struct Permit {
    is_source_empty: bool,
    /// While objects are still arriving, whatever seems unused may have a user on its way.
    is_any_arriving: bool,
    leaving: Vec<Key>,
}

impl Stake {
    pub fn of(input: PlanInput, unit: &Unit, prunable: &[&Object]) -> Self {
        let is_arriving = |cluster: &Key| {
            input.desired.get(cluster).is_some() && input.live.needs_resume(cluster)
        };
        let leaving = unit.dropped.iter().find(|object| object.is(&kinds::CLUSTER));
        Self {
            has_prunable: !prunable.is_empty(),
            is_arriving: unit.cluster().is_some_and(is_arriving),
            leaving: leaving.map(|cluster| cluster.key()),
        }
    }
}

impl Permit {
    pub fn of<'a>(stakes: impl Iterator<Item = &'a Stake> + Clone, is_hollow: bool) -> Self {
        Self {
            is_source_empty: is_hollow && stakes.clone().any(|stake| stake.has_prunable),
            is_any_arriving: stakes.clone().any(|stake| stake.is_arriving),
            leaving: stakes.filter_map(|stake| stake.leaving.clone()).collect(),
        }
    }

    pub fn remarks(&self) -> Remarks {
        if self.is_source_empty {
            Remarks::held([Hold { cluster: None, reason: HoldReason::EmptySource }])
        } else {
            Remarks::default()
        }
    }
}

pub fn prunable<'a>(input: PlanInput, unit: &Unit<'a>) -> Vec<&'a Object> {
    let may_go = |object: &&Object| {
        input.live.scope.violation(object.identity()).is_none() && !is_exempt(input.desired, object)
    };
    unit.dropped.iter().copied().filter(may_go).collect()
}

pub fn is_exempt(desired: &Desired, live: &Object) -> bool {
    let maker = live.annotation(names::OUTLIVES).map(|path| {
        let (namespace, name) = path.split_once('/').unwrap_or_default();
        kinds::FLUX_KUSTOMIZATION.key(namespace, name)
    });
    exemption::is_never_deleted(live)
        || maker.is_some_and(|maker| !desired.carried_out.contains(&maker))
        // Git still has it. Its controller would answer a deletion by deleting all that it made.
        || desired.carried_out.contains(live.identity())
}

pub fn prune(
    input: PlanInput,
    draft: &Draft,
    permit: &Permit,
    without_a_turn: &[Key],
    predictions: &Predictions,
) -> Proposal {
    let mut changes = Vec::new();
    let mut remarks = Remarks::default();

    for object in &draft.prunable {
        let key = object.key();
        if object.is_terminating() {
            remarks.waiting.push(Waiting { key, reason: SyncWait::Deletion });
        } else if let Some(reason) = objection(input, object) {
            remarks.held.push(Hold { cluster: Some(key), reason });
        } else if is_permanent(&key) {
            let message = "it is no longer in Git, and Remuda never deletes it; do that by hand";
            remarks.warnings.push(Problem::about(&key, message));
        } else if permit.is_source_empty || permit.is_any_arriving {
            continue;
        } else if let Some(successor) = draft.sizes.successor_of(&key) {
            remarks.waiting.push(Waiting { key, reason: SyncWait::Successor(successor.clone()) });
        } else if let Some(reason) =
            postponement(input, &draft.unit, object, &permit.leaving, predictions)
        {
            if matches!(reason, SyncWait::Foreign(_) | SyncWait::Unseen(_)) {
                let message = format!("it is no longer in Git, and is {reason}");
                remarks.warnings.push(Problem::about(&key, message));
            }
            remarks.waiting.push(Waiting { key, reason });
        } else if without_a_turn.contains(&key) {
            remarks.waiting.push(Waiting { key, reason: SyncWait::Turn });
        } else {
            let is_superseded = Revision::of(object)
                .is_some_and(|record| input.desired.get(&key.renamed(&record.template)).is_some());
            let cause = if is_superseded { Cause::Superseded } else { Cause::Git };
            changes.push(Change::deletion(cause, object));
        }
    }
    Proposal { changes, remarks }
}

/// Why a Cluster has to stay, although it has consent.
fn objection(input: PlanInput, object: &Object) -> Option<HoldReason> {
    if !object.is(&kinds::CLUSTER) {
        return None;
    }
    let cluster = object.key();

    // Remuda's own reconciler leaves what another Cluster is built on. Upstream's does not look.
    if input.dialect() == Dialect::Upstream
        && let Some((part, other)) = sharing::shared_part(input.live, object)
    {
        return Some(HoldReason::SharedPart { cluster, part, other });
    }
    None
}

pub fn is_permanent(key: &Key) -> bool {
    let is_system =
        key.name == "default" || key.name == Record::NAMESPACE || key.name.starts_with("kube-");
    key.kind == kinds::CRD || key.kind == kinds::NAMESPACE && is_system
}
