//! The Machine kind. Doc comments on fields become the CRD's descriptions.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::condition::Condition;

/// An object in the same namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRef {
    pub api_group: String,
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachineSpec {
    pub cluster_name: String,
    pub bootstrap: Bootstrap,
    pub infrastructure_ref: ObjectRef,
    /// The Kubernetes version, such as v1.34.3.
    #[schemars(regex(pattern = r"^v?[0-9]+\.[0-9]+\.[0-9]+([-+][-+.0-9A-Za-z]+)?$"))]
    pub version: Option<String>,
    /// Copied from the infrastructure machine; the Node has the same.
    #[serde(rename = "providerID")]
    pub provider_id: Option<String>,
    pub failure_domain: Option<String>,
    /// How long a machine has to be ready before it counts as available.
    pub min_ready_seconds: Option<u32>,
    /// Further conditions of the Machine that have to be met before it is ready.
    pub readiness_gates: Option<Vec<ReadinessGate>>,
    pub deletion: Option<MachineDeletion>,
    /// Put on the Node.
    pub taints: Option<Vec<Taint>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Taint {
    pub key: String,
    pub value: Option<String>,
    #[schemars(extend("enum" = ["NoSchedule", "PreferNoSchedule", "NoExecute"]))]
    pub effect: String,
    /// Always keeps it on the Node. OnInitialization puts it there once.
    #[schemars(extend("enum" = ["Always", "OnInitialization"]))]
    pub propagation: String,
}

/// A template in the same namespace.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TemplateRef {
    pub api_version: String,
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadinessGate {
    pub condition_type: String,
    /// Negative if the condition has to be false.
    pub polarity: Option<Polarity>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub enum Polarity {
    Positive,
    Negative,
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
    /// How long to wait for the Node's volumes to detach. Absent or 0 means for ever.
    pub node_volume_detach_timeout_seconds: Option<u32>,
    /// How long to try to delete the Node. Default 10; 0 means for ever.
    pub node_deletion_timeout_seconds: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachineStatus {
    pub phase: String,
    pub initialization: MachineInitialization,
    pub node_ref: Option<NodeRef>,
    pub node_info: Option<NodeInfo>,
    pub failure_domain: Option<String>,
    pub addresses: Option<Vec<Address>>,
    pub deletion: Option<DeletionProgress>,
    /// For a control-plane machine.
    pub certificates_expiry_date: Option<String>,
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

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeInfo {
    pub architecture: String,
    #[serde(rename = "bootID")]
    pub boot_id: String,
    pub container_runtime_version: String,
    pub kernel_version: String,
    pub kube_proxy_version: String,
    pub kubelet_version: String,
    #[serde(rename = "machineID")]
    pub machine_id: String,
    pub operating_system: String,
    pub os_image: String,
    #[serde(rename = "systemUUID")]
    pub system_uuid: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Address {
    pub r#type: String,
    pub address: String,
}

impl Address {
    /// Upstream's schema refuses a Machine's whole status for any other.
    pub fn admissible(all: &[Self]) -> Vec<Self> {
        const TYPES: [&str; 5] =
            ["Hostname", "ExternalIP", "InternalIP", "ExternalDNS", "InternalDNS"];
        let is_admissible =
            |it: &&Self| TYPES.contains(&&*it.r#type) && (1..=256).contains(&it.address.len());
        all.iter().filter(is_admissible).take(256).cloned().collect()
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeletionProgress {
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub wait_for_node_volume_detach_start_time: Option<Timestamp>,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub node_drain_start_time: Option<Timestamp>,
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn addresses_that_upstreams_schema_would_refuse_are_left_out() {
        let address = |kind: &str, address: &str| Address {
            r#type: kind.to_owned(),
            address: address.to_owned(),
        };
        let good = address("InternalIP", "192.0.2.1");
        let all = [
            address("Private", "a"),
            address("Hostname", ""),
            address("Hostname", &"a".repeat(257)),
            good.clone(),
        ];
        assert_eq!(Address::admissible(&all), std::slice::from_ref(&good));
        assert_eq!(Address::admissible(&vec![good; 300]).len(), 256);
    }
}
