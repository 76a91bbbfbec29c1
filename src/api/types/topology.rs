//! The ClusterClass kind, and a Cluster's topology.
//! Doc comments on fields become the CRDs' descriptions.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::health_check::{Checks, Remediation};
use super::machine::{MachineDeletion, ReadinessGate, Taint, TemplateRef};
use super::pool::{Naming, PoolDeletion, PoolRemediation, Rollout, TemplateMetadata};

fn any_value(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Topology {
    class_ref: ClassRef,
    /// The Kubernetes version. The control plane gets it first, then one pool after another.
    version: String,
    control_plane: Option<Entry>,
    workers: Option<Workers>,
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    variables: Option<Vec<Variable>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct ClassRef {
    name: String,
    /// Default the Cluster's.
    namespace: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Variable {
    name: String,
    #[schemars(schema_with = "any_value")]
    value: Value,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Workers {
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    machine_deployments: Option<Vec<WorkerEntry>>,
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    machine_pools: Option<Vec<WorkerEntry>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct WorkerEntry {
    name: String,
    /// One of the ClusterClass's worker classes.
    class: String,
    #[serde(flatten)]
    entry: Entry,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Entry {
    /// Left out, the count is the autoscaler's or the provider's.
    #[schemars(range(max = super::pool::MAX_REPLICAS))]
    replicas: Option<u32>,
    variables: Option<Overrides>,
    #[serde(flatten)]
    settings: Settings,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Overrides {
    /// Each takes the place of the Cluster's whole value.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    overrides: Option<Vec<Variable>>,
}

/// What both a class and a Cluster may say of a pool. The Cluster's word counts.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Settings {
    metadata: Option<TemplateMetadata>,
    failure_domain: Option<String>,
    failure_domains: Option<Vec<String>>,
    min_ready_seconds: Option<u32>,
    readiness_gates: Option<Vec<ReadinessGate>>,
    taints: Option<Vec<Taint>>,
    rollout: Option<Rollout>,
    deletion: Option<Deletion>,
    health_check: Option<HealthCheck>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Deletion {
    #[serde(flatten)]
    of_pool: PoolDeletion,
    #[serde(flatten)]
    of_machines: MachineDeletion,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct HealthCheck {
    enabled: Option<bool>,
    checks: Option<Checks>,
    remediation: Option<Remedies>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Remedies {
    #[serde(flatten)]
    of_check: Remediation,
    #[serde(flatten)]
    of_pool: PoolRemediation,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClassSpec {
    /// For the Clusters that name none of their own.
    availability_gates: Option<Vec<super::machine::ReadinessGate>>,
    infrastructure: Option<InfrastructureClass>,
    control_plane: Option<PlaneClass>,
    workers: Option<WorkerClasses>,
    variables: Option<Vec<Definition>>,
    /// Applied in their order.
    patches: Option<Vec<Patch>>,
    /// The versions that Clusters may have. An upgrade passes through the last of each minor.
    kubernetes_versions: Option<Vec<String>>,
    /// It can only name an extension, which Remuda's reconcilers refuse.
    #[schemars(schema_with = "super::actuated::any_map")]
    #[serde(default)]
    upgrade: Map<String, Value>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Source {
    template_ref: TemplateRef,
}

#[derive(Serialize, JsonSchema)]
struct InfrastructureClass {
    #[serde(flatten)]
    source: Source,
    naming: Option<Naming>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PlaneClass {
    #[serde(flatten)]
    source: Source,
    machine_infrastructure: Option<Source>,
    naming: Option<Naming>,
    #[serde(flatten)]
    settings: Settings,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WorkerClasses {
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["class"]))]
    machine_deployments: Option<Vec<WorkerClass>>,
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["class"]))]
    machine_pools: Option<Vec<WorkerClass>>,
}

#[derive(Serialize, JsonSchema)]
struct WorkerClass {
    class: String,
    bootstrap: Option<Source>,
    infrastructure: Option<Source>,
    naming: Option<Naming>,
    #[serde(flatten)]
    settings: Settings,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Definition {
    name: String,
    required: Option<bool>,
    /// Has `openAPIV3Schema`, with the variable's type, default and CEL rules.
    #[schemars(schema_with = "super::actuated::any_map")]
    schema: Map<String, Value>,
    #[serde(rename = "deprecatedV1Beta1Metadata")]
    metadata: Option<TemplateMetadata>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Patch {
    name: String,
    description: Option<String>,
    /// A Go template. The patch applies if it gives `true`.
    enabled_if: Option<String>,
    definitions: Option<Vec<PatchDefinition>>,
    /// Names extensions, which Remuda's reconcilers refuse.
    #[schemars(schema_with = "super::actuated::any_map")]
    #[serde(default)]
    external: Map<String, Value>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PatchDefinition {
    selector: PatchSelector,
    json_patches: Vec<Operation>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PatchSelector {
    api_version: String,
    kind: String,
    match_resources: Resources,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Resources {
    infrastructure_cluster: Option<bool>,
    control_plane: Option<bool>,
    machine_deployment_class: Option<Names>,
    machine_pool_class: Option<Names>,
}

#[derive(Serialize, JsonSchema)]
struct Names {
    /// Worker classes. A name may start or end with `*`.
    names: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Operation {
    #[schemars(extend("enum" = ["add", "replace", "remove"]))]
    op: String,
    path: String,
    #[schemars(schema_with = "any_value")]
    #[serde(default, skip_serializing_if = "Value::is_null")]
    value: Value,
    value_from: Option<ValueSource>,
}

#[derive(Serialize, JsonSchema)]
struct ValueSource {
    variable: Option<String>,
    /// A Go template, whose output is read as YAML.
    template: Option<String>,
}
