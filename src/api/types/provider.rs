//! The statuses that the provider contract asks of every built-in provider's kinds.

use schemars::JsonSchema;
use serde::Serialize;

use super::cluster::FailureDomain;
use super::machine::Address;
use crate::object::condition::Condition;

/// The status that the provider contract asks of an infrastructure cluster or machine.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InfrastructureStatus {
    pub initialization: Provisioned,
    pub addresses: Option<Vec<Address>>,
    pub failure_domain: Option<String>,
    pub failure_domains: Option<Vec<FailureDomain>>,
    pub conditions: Vec<Condition>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Provisioned {
    pub provisioned: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Initialized {
    pub control_plane_initialized: bool,
}
