//! The MachinePool kind. Doc comments on fields become the CRD's descriptions.

use schemars::JsonSchema;
use serde::Serialize;

use super::machine::{MachineInitialization, NodeRef};
use super::pool::{Counts, MAX_REPLICAS, MachineTemplate};
use crate::object::condition::Condition;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachinePoolSpec {
    cluster_name: String,
    #[schemars(range(max = MAX_REPLICAS), extend("default" = 1))]
    replicas: Option<u32>,
    /// Its references name the provider's objects, and no templates.
    template: MachineTemplate,
    failure_domains: Option<Vec<String>>,
    /// Copied from the infrastructure object.
    #[serde(rename = "providerIDList")]
    provider_id_list: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachinePoolStatus {
    pub phase: String,
    pub initialization: MachineInitialization,
    pub node_refs: Vec<NodeRef>,
    #[serde(flatten)]
    pub counts: Counts,
    pub conditions: Vec<Condition>,
    pub observed_generation: Option<i64>,
}
