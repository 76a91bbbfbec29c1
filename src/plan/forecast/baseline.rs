//! Tells what a pull request brings from what would happen without it.

use std::collections::{BTreeMap, BTreeSet};

use crate::object::{Json, Key, Write};
use crate::plan::{Certainty, Change, FieldChange, Hold, HoldReason, Plan, PoolForecast};

/// What a plan of the base alone has too.
#[derive(Default)]
pub struct Baseline {
    changes: BTreeMap<Key, Change>,
    pools: BTreeSet<Key>,
}

impl Baseline {
    pub fn has(&self, change: &Change) -> bool {
        self.changes.get(&change.key).is_some_and(|before| before.writes == change.writes)
    }

    pub fn has_field(&self, change: &Change, field: &FieldChange) -> bool {
        // Two masked values look the same, so the writes decide.
        let written = |change: &Change| match change.writes.last() {
            Some(Write::Apply(object)) => object.at(&field.pointer).cloned(),
            _ => None,
        };
        self.changes.get(&change.key).is_some_and(|before| {
            before.fields.contains(field) && written(before) == written(change)
        })
    }

    pub fn changes_mut(&mut self) -> impl Iterator<Item = &mut Change> {
        self.changes.values_mut()
    }

    /// Follows a change to the keys of the plan.
    pub fn rekey(&mut self, edit: impl Fn(&mut Key)) {
        let edited = |mut key: Key| {
            edit(&mut key);
            key
        };
        self.changes = std::mem::take(&mut self.changes)
            .into_iter()
            .map(|(key, change)| (edited(key), change))
            .collect();
        self.pools = std::mem::take(&mut self.pools).into_iter().map(edited).collect();
    }

    pub fn note_pool(&mut self, pool: &Key, is_due_anyway: bool) {
        self.pools.remove(pool);
        self.pools.extend(is_due_anyway.then(|| pool.clone()));
    }

    pub fn has_pool(&self, pool: &PoolForecast) -> bool {
        self.pools.contains(&pool.key)
    }
}

impl Plan {
    /// `base` is the plan of the base against the same live objects.
    pub fn compare_with_base(&mut self, base: Plan) {
        self.baseline.changes =
            base.eventual_changes().map(|change| (change.key.clone(), change.clone())).collect();
        let touched: BTreeSet<&Key> =
            self.eventual_changes().filter(|it| !self.baseline.has(it)).map(|it| &it.key).collect();
        let before: BTreeMap<&Key, &PoolForecast> =
            base.pools.iter().map(|pool| (&pool.key, pool)).collect();

        let is_due_anyway = |pool: &&PoolForecast| {
            let is_known = pool.certainty != Certainty::Unknown || touched.is_empty();
            is_known
                && !touched.contains(&pool.key)
                && before.get(&pool.key).is_some_and(|before| has_same_fate(before, pool))
        };
        self.baseline.pools =
            self.pools.iter().filter(is_due_anyway).map(|pool| pool.key.clone()).collect();
    }

    /// Returns whether the change surely stays within the limit.
    pub fn limit_removals(&mut self, most: u32) -> bool {
        let own = || self.pools.iter().filter(|pool| !self.baseline.has_pool(pool));
        let count: u64 = own().map(|pool| u64::from(pool.remove)).sum();

        let reason = if count > most.into() {
            HoldReason::TooManyRemoved { count, most }
        } else if let Some(pool) = own().find(|pool| pool.certainty == Certainty::Unknown) {
            HoldReason::UnknownRemoved { pool: pool.key.clone(), most }
        } else {
            return true;
        };
        self.held.insert(0, Hold { cluster: None, reason });
        false
    }
}

fn has_same_fate(one: &PoolForecast, other: &PoolForecast) -> bool {
    let counts = |it: &PoolForecast| [it.create, it.remove, it.update_in_place, it.left_behind];
    counts(one) == counts(other) && one.removals == other.removals
}
