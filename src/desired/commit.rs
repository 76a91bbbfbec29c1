//! The commit that a repository was read at, and those before it that nobody has read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::object::Key;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    pub author: String,
    /// When it was committed, since 1970.
    pub seconds: i64,
}

/// One that came in the same fetch as a later one. It may be the one that brought a change.
#[derive(Clone, Debug)]
pub struct SkippedCommit {
    pub commit: Commit,
    pub shapes: BTreeMap<Key, Shape>,
}

/// Digests of what Git says of a pool, or of a Cluster and its topology.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// What its machines are made from.
    pub making: String,
    pub size: String,
}
