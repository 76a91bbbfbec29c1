//! The simulator's kinds. Doc comments on fields become the CRDs' descriptions.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cluster::Endpoint;
use super::provider::Initialized;
use crate::object::condition::Condition;

/// The fields of a machine's spec that change on a running instance.
pub const IN_PLACE: &[&str] = &["cpus", "memory"];

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SimClusterSpec {
    /// Filled in by the simulator if left out.
    pub control_plane_endpoint: Option<Endpoint>,
    /// Machines that ask for none are scattered over these.
    pub failure_domains: Option<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SimMachineSpec {
    /// Any name. A machine with the image `broken` starts but never joins.
    pub image: Option<String>,
    /// Changes in place. Default 1.
    #[schemars(range(min = 1))]
    pub cpus: Option<u32>,
    /// A quantity such as 4Gi. Changes in place. Default 1Gi.
    #[schemars(regex(pattern = r"^[0-9]+(\.[0-9]+)?([KMGTPE]i|[kMGTPE])?$"))]
    pub memory: Option<String>,
    /// How long the instance takes to start.
    pub boot_seconds: Option<u32>,
    #[serde(flatten)]
    pub lifecycle: super::actuated::Lifecycle,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SimControlPlaneSpec {
    pub version: String,
    /// How long a change of version takes.
    pub upgrade_seconds: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SimControlPlaneStatus {
    pub initialization: Initialized,
    pub external_managed_control_plane: bool,
    pub version: String,
    pub upgrade: Option<Upgrade>,
    pub conditions: Vec<Condition>,
    pub observed_generation: Option<i64>,
}

/// The change of version that is under way.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Upgrade {
    pub to: String,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub started: Timestamp,
}
