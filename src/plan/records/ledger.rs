//! What the guards on removals remember. It is part of the agent's record, since the objects that
//! it is about may be gone.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::desired::config::Config;
use crate::object::Key;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    /// The sizes that pools have lately shrunk from.
    pub shrunk: Vec<FormerSize>,
    /// The sizes that pools have grown from while another of their cluster shrank.
    pub grown: Vec<FormerSize>,
    /// The removals that have consent and are yet to be made.
    pub granted: BTreeSet<String>,
    /// The consents that are used up and still stand in `remuda.yaml`.
    pub spent: BTreeSet<String>,
    /// From `remuda approve`, by code.
    pub approvals: BTreeMap<String, Approval>,
    /// Fingerprints of the files that were already passed over when nothing went missing.
    pub passed_over: BTreeSet<String>,
    /// The path in the repository from which the fleet was applied.
    pub path: Option<String>,
    /// What that repository is known by.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub marks: BTreeSet<String>,
    /// The turns of the pools whose rollouts no status may show.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub turns: BTreeMap<String, Turn>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub start: Timestamp,
    /// It lasts until no machine has come for this long.
    pub quiet: SignedDuration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormerSize {
    pub cluster: String,
    pub pool: String,
    pub size: u32,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub by: String,
    pub until: Timestamp,
}

impl Ledger {
    pub fn has_spent_approval(&self, code: &str) -> bool {
        self.spent.contains(&Self::approval_entry(code))
    }

    /// With these codes used up.
    pub fn spending(mut self, codes: &BTreeSet<String>, config: &Config) -> Self {
        self.approvals.retain(|code, _| !codes.contains(code));
        let in_git = config.approve.iter().filter(|code| codes.contains(*code));
        self.spent.extend(in_git.map(|code| Self::approval_entry(code)));
        self
    }

    pub fn turn_entry(pool: &Key) -> String {
        format!("{} {}", pool.kind, pool.path())
    }

    /// What stands in `spent` for a code.
    pub fn approval_entry(code: &str) -> String {
        format!("approve {code}")
    }
}
