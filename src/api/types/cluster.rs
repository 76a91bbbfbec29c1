//! The Cluster kind. Doc comments on fields become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::machine::ObjectRef;
use crate::object::condition::Condition;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterSpec {
    /// Stops every reconciler for this cluster, deletion included.
    pub paused: Option<bool>,
    /// Address ranges and names, for the providers to read.
    pub cluster_network: Option<Network>,
    /// Where the API server answers. Left out, it is filled from the provider.
    pub control_plane_endpoint: Option<Endpoint>,
    pub control_plane_ref: Option<ObjectRef>,
    pub infrastructure_ref: Option<ObjectRef>,
    /// Conditions of your own that the Cluster needs to be Available.
    pub availability_gates: Option<Vec<super::machine::ReadinessGate>>,
    /// Has everything made from a ClusterClass, the two references too.
    pub topology: Option<super::topology::Topology>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Network {
    pub api_server_port: Option<u16>,
    pub pods: Option<Ranges>,
    pub services: Option<Ranges>,
    pub service_domain: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ranges {
    pub cidr_blocks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Endpoint {
    pub host: Option<String>,
    pub port: Option<u16>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    pub phase: String,
    pub initialization: ClusterInitialization,
    pub workers: Workers,
    pub control_plane: Option<Workers>,
    pub failure_domains: Option<Vec<FailureDomain>>,
    pub conditions: Vec<Condition>,
    pub observed_generation: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailureDomain {
    #[serde(default)]
    pub name: String,
    pub control_plane: Option<bool>,
    pub attributes: Option<std::collections::BTreeMap<String, String>>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterInitialization {
    pub infrastructure_provisioned: bool,
    pub control_plane_initialized: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workers {
    pub desired_replicas: u32,
    #[serde(flatten)]
    pub counts: super::pool::Counts,
}
