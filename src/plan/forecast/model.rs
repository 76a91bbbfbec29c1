//! What becomes of one pool's machines.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::Key;
use crate::text::problem::Place;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Certainty {
    #[default]
    Exact,
    AtMost,
    Unknown,
}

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
    pub causes: Vec<CausingEdit>,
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
pub struct CausingEdit {
    /// The object in Git.
    pub declared: Key,
    pub kind: String,
    pub field: String,
    pub place: Option<Place>,
}

impl PoolForecast {
    pub fn new(key: &Key, cluster: &str) -> Self {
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

    /// Weakens the promise, and says why.
    pub fn doubt(&mut self, certainty: Certainty, note: impl Into<String>) {
        if self.certainty != Certainty::Unknown {
            self.certainty = certainty;
        }
        self.notes.push(note.into());
    }

    /// Adds a bound: `count` more of a pool's `size` machines may be replaced, at any pace.
    pub fn may_replace(&mut self, count: u32, size: u32, note: String) {
        if count == 0 {
            return;
        }
        self.create = self.create.saturating_add(count);
        self.remove = self.remove.saturating_add(count);
        self.min_available = self.min_available.min(size.saturating_sub(count));
        self.max_total = self.max_total.max(size.saturating_add(count));
        self.doubt(Certainty::AtMost, note);
    }

    pub fn may_touch_machines(&self) -> bool {
        let counts = [self.create, self.remove, self.update_in_place, self.left_behind];
        self.certainty == Certainty::Unknown || counts.iter().any(|count| *count > 0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Removal {
    pub machine: String,
    pub reason: String,
}
