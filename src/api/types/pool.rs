//! The MachineDeployment and MachineSet kinds.
//! Doc comments on fields become the CRDs' descriptions.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::machine::MachineSpec;
use crate::object::condition::Condition;

/// The most machines in one pool, which is also the most Nodes that Kubernetes supports in a cluster.
pub const MAX_REPLICAS: u32 = 5000;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeploymentSpec {
    #[serde(flatten)]
    pub set: SetSpec,
    pub rollout: Option<Rollout>,
    pub remediation: Option<PoolRemediation>,
    /// Stops rollouts. Scaling goes on while only one revision has machines.
    pub paused: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetSpec {
    pub cluster_name: String,
    #[schemars(range(max = MAX_REPLICAS), extend("default" = 1))]
    pub replicas: Option<u32>,
    /// Left out or empty, it selects by the names of the cluster and the pool.
    pub selector: Option<Selector>,
    pub template: MachineTemplate,
    pub deletion: Option<PoolDeletion>,
    pub machine_naming: Option<Naming>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Naming {
    /// A Go template, such as `{{ .cluster.name }}-{{ .random }}`. It renames nothing that exists.
    pub template: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct Selector {
    pub match_labels: Option<BTreeMap<String, String>>,
    pub match_expressions: Option<Vec<Requirement>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    pub key: String,
    pub operator: Operator,
    pub values: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PoolRemediation {
    /// How many unhealthy machines are replaced at once: a number, or a percentage rounded up. Default all.
    pub max_in_flight: Option<Share>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MachineTemplate {
    pub metadata: Option<TemplateMetadata>,
    pub spec: MachineSpec,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TemplateMetadata {
    pub labels: Option<BTreeMap<String, String>>,
    pub annotations: Option<BTreeMap<String, String>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PoolDeletion {
    /// Which machines go, after the marked and the unhealthy ones. Random goes by name.
    pub order: Option<Order>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Order {
    #[default]
    Random,
    Newest,
    Oldest,
    // These two come only from an annotation, since upstream's schema has no place for them.
    #[serde(skip)]
    Balanced,
    #[serde(skip)]
    LeastLoaded,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Rollout {
    /// Once this time has passed, machines of sets made before it are replaced.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub after: Option<Timestamp>,
    pub strategy: Option<Strategy>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Strategy {
    pub r#type: Option<StrategyType>,
    pub rolling_update: Option<RollingUpdate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum StrategyType {
    RollingUpdate,
    OnDelete,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": 
        "!has(self.maxSurge) || self.maxSurge != 0 || has(self.maxUnavailable) && \
         self.maxUnavailable != 0",
    "message": "maxSurge and maxUnavailable cannot both be 0"
}]))]
pub struct RollingUpdate {
    /// Machines beyond `replicas` during a rollout: a number, or a percentage rounded up. Default 1.
    pub max_surge: Option<Share>,
    /// Machines below `replicas` during a rollout: a number, or a percentage rounded down. Default 0.
    pub max_unavailable: Option<Share>,
}

/// A number of machines, or a percentage of a pool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Share {
    Machines(u32),
    Percent(String),
}

impl Share {
    /// In hundredths of a machine, so that each use can round its own way.
    pub fn hundredths(&self, whole: u32) -> Option<u64> {
        match self {
            Self::Machines(count) => Some(u64::from(*count) * 100),
            Self::Percent(text) => {
                Some(u64::from(text.strip_suffix('%')?.parse::<u32>().ok()?) * u64::from(whole))
            }
        }
    }
}

impl JsonSchema for Share {
    fn schema_name() -> Cow<'static, str> {
        "Share".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true, "pattern": "^[0-9]+%$", "minimum": 0})
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    /// All machines, those being deleted included.
    pub replicas: u32,
    pub ready_replicas: u32,
    pub available_replicas: u32,
    pub up_to_date_replicas: u32,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetStatus {
    #[serde(flatten)]
    pub counts: Counts,
    pub selector: String,
    pub conditions: Vec<Condition>,
    pub observed_generation: Option<i64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct DeploymentStatus {
    pub phase: String,
    #[serde(flatten)]
    pub set: SetStatus,
}
