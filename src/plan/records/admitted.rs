//! What was last let through for an object, recorded on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::object::{Object, names};
use crate::plan::records;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Admitted {
    /// Absent where the count is someone else's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<u32>,
    /// By the pointer of each reference.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub templates: BTreeMap<String, Pin>,
    /// A digest of what bootstrap reads, for a pool that rolls when that changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    /// The fields that start a rollout, by pointer. Absent where they are too large to record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triggers: Option<BTreeMap<String, serde_json::Value>>,
    /// Git has other triggers, which wait.
    /// Whatever rolls meanwhile was started by hand, and admits nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub held: bool,
    /// Digests of the paths of the fields that kubectl had set before the object was adopted.
    /// They are no drift.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
}

/// A live template, and the digest of the content that it stood for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub name: String,
    pub digest: String,
}

impl Admitted {
    pub fn of(object: &Object) -> Self {
        records::read(object, names::ADMITTED).and_then(Result::ok).unwrap_or_default()
    }
}
