//! The MachineHealthCheck kind. Doc comments on fields become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pool::{Selector, Share};
use crate::object::condition::{Condition, ConditionStatus};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": 
        "has(self.selector.matchLabels) && size(self.selector.matchLabels) > 0 || \
         has(self.selector.matchExpressions) && size(self.selector.matchExpressions) > 0",
    "message": "the selector must not be empty"
}]))]
pub struct HealthCheckSpec {
    pub cluster_name: String,
    pub selector: Selector,
    pub checks: Option<Checks>,
    pub remediation: Option<Remediation>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Checks {
    /// How long a machine may go without a Node. Default 600; 0 means for ever.
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == 0 || self >= 30", "message": "give 0, or at least 30"}]))]
    pub node_startup_timeout_seconds: Option<u32>,
    pub unhealthy_node_conditions: Option<Vec<UnhealthyCondition>>,
    pub unhealthy_machine_conditions: Option<Vec<UnhealthyCondition>>,
}

/// A machine is unhealthy once the condition has had this status for this long.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UnhealthyCondition {
    pub r#type: String,
    pub status: ConditionStatus,
    pub timeout_seconds: u32,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Remediation {
    pub trigger_if: Option<Trigger>,
    /// An object is made from it for each unhealthy machine, whose controller then mends that.
    pub template_ref: Option<super::machine::TemplateRef>,
}

/// With more machines amiss than this, the fault is likely elsewhere, and none is replaced.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trigger {
    /// A number, or a percentage rounded down. Default 100%.
    pub unhealthy_less_than_or_equal_to: Option<Share>,
    /// Such as `[1-3]`. Takes precedence.
    #[schemars(regex(pattern = r"^\[[0-9]+-[0-9]+\]$"))]
    pub unhealthy_in_range: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HealthCheckStatus {
    pub expected_machines: u32,
    pub current_healthy: u32,
    pub remediations_allowed: u32,
    pub targets: Vec<String>,
    pub conditions: Vec<Condition>,
    pub observed_generation: Option<i64>,
}
