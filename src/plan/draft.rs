//! The first step for one unit: what it would write if no other unit mattered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::PlanInput;
use super::arbitration::Summary;
use super::diff::changes::{self, Diff};
use super::guards::{self, halt};
use super::pacing::{self, Rollouts};
use super::prune::{self, Usage};
use super::remarks::Remarks;
use super::removal::{Removals, Sizes};
use super::revision::{Target, Targets};
use super::topology::{self, Classes, Outlook, Sight};
use super::unit::Unit;
use crate::object::{Key, Object};

pub struct Draft<'a> {
    /// Its targets carry their records, and the sizes that were admitted.
    pub unit: Unit<'a>,
    /// As it will be once every pool has had its turn.
    pub diff: Diff,
    /// The pools that want a turn, as they are applied while they have none.
    pub pinned: BTreeMap<Key, Targets>,
    pub sizes: &'a Sizes,
    pub classes: &'a Classes,
    /// For a Cluster that is made from a class which can be rendered.
    pub outlook: Option<Box<Outlook>>,
    /// The dropped objects that may go.
    pub prunable: Vec<&'a Object>,
    pub remarks: Remarks,
    pub summary: Arc<Summary>,
}

impl<'a> Draft<'a> {
    pub fn of(
        input: PlanInput<'a>,
        unit: Unit<'a>,
        removals: &'a Removals,
        classes: &'a Classes,
    ) -> Self {
        let checked = guards::check_unit(input, &unit);
        let sizes = removals.sizes(&unit.id);
        let unit = admit(input, unit, sizes);

        let mut prunable = prune::prunable(input, &unit);
        let deletions = prune::Stake::of(input, &unit, &prunable);
        prunable.retain(|object| !removals.spares(object.identity()));

        let diff = changes::compare(input, &unit.targets);
        let (outlook, stalls) = look_ahead(input, &unit, &diff, classes);
        let rollouts = Rollouts::of(input, &unit, &diff.outcomes, sizes, outlook.as_deref());
        let pinned = pacing::pinned(input, &unit.targets, rollouts.as_ref(), sizes, classes);

        let summary =
            Summary { halts: halt::find(input, &unit, &diff.changes), rollouts, deletions };
        let remarks = checked.and(stalls).and(Remarks::warnings(diff.warnings.clone()));
        Self {
            unit,
            diff,
            pinned,
            sizes,
            classes,
            outlook,
            prunable,
            remarks,
            summary: Arc::new(summary),
        }
    }

    /// The objects in Git that differ from the live ones, whether or not a guard holds them.
    pub fn differing(&self) -> BTreeSet<Key> {
        self.diff.changes.iter().map(|change| change.declared.clone()).collect()
    }
}

fn look_ahead(
    input: PlanInput,
    unit: &Unit,
    diff: &Diff,
    classes: &Classes,
) -> (Option<Box<Outlook>>, Remarks) {
    let Some(cluster) = unit.cluster().and_then(|key| diff.outcomes.get(key)) else {
        return Default::default();
    };
    match Outlook::of(input, classes.blueprint(input, cluster), cluster) {
        Sight::Seen(outlook) => (Some(outlook), Remarks::default()),
        Sight::Unseen => Default::default(),
        Sight::Stalls { stall, is_news } => {
            let problem = [topology::forecast::problem(input, cluster, &stall)];
            (None, if is_news { Remarks::errors(problem) } else { Remarks::warnings(problem) })
        }
    }
}

/// Gives each pool the size that it may have, and notes on it what starts its rollouts.
pub fn admit<'a>(input: PlanInput, unit: Unit<'a>, sizes: &Sizes) -> Unit<'a> {
    let admitted =
        |(key, target): (Key, Target)| (key, pacing::recorded(sizes.admitted(input, target)));
    Unit { targets: unit.targets.into_iter().map(admitted).collect(), ..unit }
}

/// What the drafts of other units say, for the steps that follow a reference out of their own.
pub struct Predictions<'a> {
    pub targets: BTreeMap<&'a Key, &'a Target>,
    /// Each target as it will be live, once every pool has had its turn.
    pub outcomes: BTreeMap<&'a Key, &'a Object>,
    pub usage: Usage,
}

impl<'a> Predictions<'a> {
    pub fn of(input: PlanInput, drafts: &'a [Draft]) -> Self {
        let targets: BTreeMap<&Key, &Target> =
            drafts.iter().flat_map(|draft| &draft.unit.targets).collect();
        let outcomes = drafts.iter().flat_map(|draft| &draft.diff.outcomes).collect();

        // Only pruning asks, and the answer takes a walk over the whole fleet.
        let usage = if drafts.iter().all(|draft| draft.prunable.is_empty()) {
            Usage::default()
        } else {
            let pinned = drafts.iter().flat_map(|draft| draft.pinned.values());
            Usage::of(input, &targets, pinned.flat_map(Targets::values))
        };
        Self { targets, outcomes, usage }
    }

    pub fn outcome(&self, key: &Key) -> Option<&'a Object> {
        self.outcomes.get(key).copied()
    }
}
