//! The GitSync kind, in which an agent shows how it stands.
//! Doc comments on fields become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::condition::Condition;

/// Written by the agent; editing it changes nothing.
#[derive(Debug, Serialize, JsonSchema)]
pub struct GitSyncSpec {
    pub source: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct GitSyncStatus {
    /// The latest commit that was fetched.
    pub commit: Option<String>,
    pub author: Option<String>,
    pub subject: Option<String>,
    pub errors: Vec<String>,
    pub held: Vec<Held>,
    /// The rollouts that have passed their deadline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stalled: Vec<Stalled>,
    /// Newest first.
    pub history: Vec<Entry>,
    /// Synced: the commit was applied without errors. Ready: nothing is held either, and all is rolled out. Stalled: a rollout is.
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Held {
    pub guard: String,
    /// As namespace/name.
    pub cluster: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub commit: String,
    pub subject: String,
    pub first_seen: String,
    /// The reason that the condition Ready last had for it.
    pub result: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stalled {
    /// As namespace/name.
    pub cluster: String,
    pub pool: String,
    /// The one that is stuck, if one is.
    pub machine: Option<String>,
    /// NotJoined, NotAvailable, NotDeleted, NoProgress or Unhealthy.
    pub reason: String,
    pub message: String,
}
