//! The MachineDrainRule kind. Doc comments on fields become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pool::Selector;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DrainRuleSpec {
    pub drain: Drain,
    /// It applies to a Machine of its namespace that any of these selects. Default all.
    pub machines: Option<Vec<MachineSelector>>,
    /// It applies to a Pod that any of these selects. Default all.
    pub pods: Option<Vec<PodSelector>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Drain {
    pub behavior: Behavior,
    /// Pods with a higher number are evicted once those with a lower one are gone. Default 0.
    pub order: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Behavior {
    Drain,
    Skip,
    WaitCompleted,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachineSelector {
    pub selector: Option<Selector>,
    pub cluster_selector: Option<Selector>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSelector {
    pub selector: Option<Selector>,
    pub namespace_selector: Option<Selector>,
}
