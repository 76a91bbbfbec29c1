//! The ClusterResourceSet kind. Doc comments become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pool::Selector;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceSetSpec {
    /// An empty selector matches no Cluster.
    pub cluster_selector: Selector,
    pub resources: Option<Vec<Resource>>,
    /// Reconcile applies a resource again whenever it changes. Default ApplyOnce.
    pub strategy: Option<ApplyStrategy>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    #[schemars(regex(pattern = "^(Secret|ConfigMap)$"))]
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum ApplyStrategy {
    ApplyOnce,
    Reconcile,
}
