//! What a workload cluster has said of its Nodes.

use std::collections::{BTreeMap, BTreeSet};

use crate::object::Key;

/// By the Node's name.
pub type Survey = BTreeMap<String, Occupancy>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Occupancy {
    pub evictions: u32,
    /// The disruption budgets that would refuse an eviction now.
    pub blockers: BTreeSet<Key>,
    pub is_marked: bool,
    pub is_protected: bool,
}
