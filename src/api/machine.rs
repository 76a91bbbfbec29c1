//! The Machine kind. Doc comments on fields become the CRD's descriptions.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::{Key, Kind};

/// An object in the same namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRef {
    pub api_group: String,
    pub kind: String,
    pub name: String,
}

impl ObjectRef {
    pub fn key(&self, namespace: &str) -> Key {
        Kind::new(&self.api_group, &self.kind).key(namespace, &self.name)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachineSpec {
    pub cluster_name: String,
    pub bootstrap: Bootstrap,
    pub infrastructure_ref: ObjectRef,
    /// The Kubernetes version, such as v1.34.3.
    pub version: Option<String>,
    /// Copied from the infrastructure machine; the Node has the same.
    #[serde(rename = "providerID")]
    pub provider_id: Option<String>,
    pub failure_domain: Option<String>,
    /// How long a machine has to be ready before it counts as available.
    pub min_ready_seconds: Option<u32>,
    pub deletion: Option<MachineDeletion>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.configRef) || has(self.dataSecretName)", "message": "give configRef or dataSecretName"
}]))]
pub struct Bootstrap {
    pub config_ref: Option<ObjectRef>,
    /// A Secret whose `value` is the machine's user data.
    pub data_secret_name: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachineDeletion {
    /// How long to try to drain the Node. Absent or 0 means for ever.
    pub node_drain_timeout_seconds: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachineStatus {
    pub phase: String,
    pub initialization: MachineInitialization,
    pub node_ref: Option<NodeRef>,
    pub node_marks: Option<NodeMarks>,
    pub addresses: Option<Vec<Address>>,
    pub deletion: Option<DeletionProgress>,
    pub conditions: Vec<Condition>,
    pub observed_generation: Option<i64>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachineInitialization {
    pub bootstrap_data_secret_created: bool,
    pub infrastructure_provisioned: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct NodeRef {
    pub name: String,
}

/// The Node's annotations that bear on a scale-down, so that a preview needs no access to the workload cluster.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct NodeMarks {
    pub delete: bool,
    pub protect: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Address {
    pub r#type: String,
    pub address: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeletionProgress {
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub node_drain_start_time: Option<Timestamp>,
}
